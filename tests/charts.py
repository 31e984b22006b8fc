"""Writes the tests' Helm charts. They are not files of the checkout, because the linters would read them as YAML."""

from pathlib import Path

# Each value adds or changes one object. The Secret has a key that is new at every rendering.
_SHOP = {
    "settings": """
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Values.name | default .Release.Name }}}
data: {greeting: {{ .Values.greeting | quote }}, version: {{ .Chart.Version | quote }}}
""",
    "secret": """
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
stringData: {key: {{ randAlphaNum 24 | quote }}, password: {{ .Values.password | default "" | quote }}}
""",
    "more": """
{{- range .Values.objects }}
---
{{ toJson . }}
{{- end }}
{{- if .Values.refuse }}{{ fail (printf "the chart refuses %q, or %s" .Values.password (b64enc .Values.password)) }}
{{- end }}
""",
    "web": """
{{- if .Values.image }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: web, image: {{ .Values.image | quote }}}]
{{- end }}
""",
}
# It keeps the values that it was given, and with `standIn.cni` it puts a CNI config on each node, as Cilium does.
_CILIUM = {
    "config": """
apiVersion: v1
kind: ConfigMap
metadata: {name: cilium-config}
data: {values: {{ toJson .Values | quote }}}
""",
    "agent": """
{{- with .Values.standIn }}
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: cilium}
spec:
  selector: {matchLabels: {app: cilium}}
  template:
    metadata: {labels: {app: cilium}}
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      tolerations: [{operator: Exists}]
      containers:
        - name: agent
          image: busybox:1.37
          command: [sh, -c, 'echo "$0" >/net.d/new && mv /net.d/new /net.d/05-cilium.conflist && exec sleep 9999']
          args: [{{ toJson .cni | quote }}]
          securityContext: {privileged: true}
          volumeMounts: [{name: config, mountPath: /net.d}]
      volumes: [{name: config, hostPath: {path: /etc/cni/net.d, type: DirectoryOrCreate}}]
{{- end }}
""",
}


def _write(parent: Path, name: str, version: str, defaults: str, templates: dict) -> str:
    folder = parent / f"{name}-{version}"
    (folder / "templates").mkdir(parents=True, exist_ok=True)
    (folder / "Chart.yaml").write_text(f"apiVersion: v2\nname: {name}\nversion: {version}\n")
    (folder / "values.yaml").write_text(defaults)
    for file, text in templates.items():
        (folder / "templates" / f"{file}.yaml").write_text(text)
    return str(folder)


def shop(parent: Path, version: str = "1.0.0") -> str:
    return _write(parent, "shop", version, "greeting: hello\nlimits: {cpu: 1, memory: 2}\n", _SHOP)


def cilium_stand_in(parent: Path) -> str:
    return _write(parent, "cilium", "1.20.0", "", _CILIUM)
