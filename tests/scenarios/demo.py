"""The middle of `make demo`: runs a workload on the lab's cluster and shows it."""

from .cluster import SERVICE_URL, kubectl, running_pod, start_workload

if __name__ == "__main__":
    answer = start_workload()
    client, server = running_pod("client"), running_pod("web")
    print(kubectl("get", "nodes"))
    print(f"{client['metadata']['name']} on {client['spec']['nodeName']} asks {SERVICE_URL}")
    print(f"{answer} on {server['spec']['nodeName']} answers")
