import json

import pytest
import yaml
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.boatyard.kube.plugins.module_utils._images.cluster.manifest_files import uses_in_files
from ansible_collections.boatyard.kube.plugins.module_utils._images.export.image_list import select

from tests.leaks import assert_hidden


def pod(image, **more):
    return {"kind": "Pod", "spec": {"containers": [{"image": image}]}, **more}


def images_in(path):
    return [use.image for use in uses_in_files(str(path))]


def test_a_real_applications_manifests(shared_data):
    wanted, malformed = select(uses_in_files(str(shared_data / "microservices-demo.yaml")), ())
    assert (len(wanted), malformed) == (13, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_and_shells_join_them(tmp_path, encoding):
    parts = [
        yaml.safe_dump(pod("a:1")),
        "---\n# empty\n---\nkind: ConfigMap\ndata: {a: =, b: 2026-13-45}\n---\n",
        yaml.safe_dump(pod("b:1")),
    ]
    (tmp_path / "all.yaml").write_bytes(b"".join(part.replace("\n", "\r\n").encode(encoding) for part in parts))
    assert images_in(tmp_path / "all.yaml") == ["a:1", "b:1"]


def test_folders_lists_and_custom_kinds(tmp_path):
    files = {
        "a.json": {"kind": "List", "items": [pod("a:1"), {"kind": "PodList", "items": [pod("b:1", kind=None)]}]},
        "deep/er/b.YML": {"kind": "Rollout", "spec": {"template": pod("c:1")}},
        "deep/service.yaml": {"kind": "Service", "spec": {"template": "text"}},
        ".git/c.yaml": pod("hidden:1"),
        "README.md": pod("prose:1"),
    }
    for name, document in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(json.dumps(document, indent="\t"))
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    assert images_in(tmp_path) == ["a:1", "b:1", "c:1"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        (b"", "no workload"),
        (b"a: \xe9", "neither UTF-8"),
        (b"a: b\npassword: hunter2: {{ x }}", "at line 2; render"),
        (b"a:\n\tb: c", "not tabs"),
        (b"---\n---\nkind: Pod\nspec: {containers: [{image: 1.30}]}", "document 2: YAML read this as 1.3.*quote it"),
        (b"---\n---\nkind: Pod\nspec: {containers: web}", "document 2 is not"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_not_quoted(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.yaml").write_bytes(content)
    with pytest.raises(InvalidInput, match=rf"bad\.yaml.*{cause}") as refused:
        images_in(tmp_path / "bad.yaml")
    assert_hidden(str(refused.value), "hunter2")
