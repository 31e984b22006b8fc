"""The examples of the modules and roles as playbooks, and the order in which a test runs them on one cluster."""

import ast

import yaml

from tests import lab

ROLE, NODE, CONTROLLER = "role", "cp1", "localhost"
# A role's example has a run of its own. The others are plays of one run, on the host that is named first.
ORDER = [
    (ROLE, "reset"),
    (ROLE, "preflight host pki etcd apiserver controller_manager scheduler joining"),
    (ROLE, "balancer containerd kubelet proxy network addons renewal"),
    (NODE, "host_state choose_versions preflight dry_run steps cluster_summary"),
    (NODE, "artifacts host_setup etcd_member component component_refresh joining"),
    (NODE, "manifests nodes ready_nodes addons node_check bootstrap_token save_kubeconfig userdata_issue"),
    (NODE, "encapsulation pod_traffic network_warnings token_issuers virtual_address"),
    (NODE, "node_removal"),
    (NODE, "etcd_defragment"),
    (ROLE, "defragment"),
    (NODE, "inspect_host status_report upgrade_check upgrade_snapshot upgrade_node prune_releases"),
    (NODE, "reboot_host reboot_check reboot_node"),
    (ROLE, "reboot"),
    (NODE, "adopt_host adopt_plan"),
    (ROLE, "adopt"),
    (NODE, "pki_authority pki_request pki_sign pki_install pki_info pki_report pki_summary kubeconfig cfssl_keys"),
    (ROLE, "status upgrade certificates userdata userdata_plugins cfssl kubelet_auth credential_provider"),
    (ROLE, "download"),
    (CONTROLLER, "download download_info"),
    (ROLE, "export_images copy_exports restore_images preload_images reconcile_exports"),
    (CONTROLLER, "boolean hosts_for members preflight_fact controller_variables store_setting"),
    (CONTROLLER, "kubelet_spec userdata userdata_plugins"),
    (CONTROLLER, "image_export image_export_reconcile"),
    (NODE, "containerd_export containerd_images image_pack image_load"),
    (CONTROLLER, "image_export_info image_copy image_restore image_prune"),
    (NODE, "kubelet_auth kubelet_auth_rights kubelet_auth_node credential_provider"),
    (ROLE, "rotate_encryption_key"),
    (NODE, "key_rotation restore_keys"),
    (NODE, "pki_rotation pod_tokens"),
    (ROLE, "rotate_ca remove_node backup"),
    (CONTROLLER, "backup backup_fetch backup_info"),
    (NODE, "backup_source member_snapshots host_reset restore_step restore_plan"),
    (ROLE, "restore"),
]
# These need the certificates that an adoption has issued.
HALF_ADOPTED = "adopt_cluster"
ON_KUBEADM = "kubeadm_prepare kubeadm_sign kubeadm_renew kubeadm_restart"


def of_role(name):
    spec = yaml.safe_load((lab.CHECKOUT / "roles" / name / "meta/argument_specs.yml").read_text())
    return yaml.safe_load(spec["argument_specs"]["main"]["examples"])


def of_plugins(host, names, **keywords):
    """Returns a play for each example, and clears the facts between them."""
    plays = []
    for name in names.split():
        example = yaml.safe_load(_examples(name))
        if "hosts" not in example[0]:
            example = [{"name": name, "hosts": host, "become": host != CONTROLLER, "tasks": example, **keywords}]
        plays += [*example, {"hosts": "all", "gather_facts": False, "tasks": [{"meta": "clear_facts"}]}]
    return plays


def _examples(name):
    (path,) = (
        path for kind in ("modules/**", "filter", "lookup") for path in lab.CHECKOUT.glob(f"plugins/{kind}/{name}.py")
    )
    assigned = (node for node in ast.parse(path.read_text()).body if isinstance(node, ast.Assign))
    return next(node.value.value for node in assigned if node.targets[0].id == "EXAMPLES")
