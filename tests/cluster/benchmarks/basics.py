"""Starting agents and tasks, and placing allocations."""

from __future__ import annotations

import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks.probes import SLEEPER, Figures, elapsed_ms, median_ms, orchestrator_mib
from rig import Cluster, wait_for

TASK_MB = 750  # 266 fit on one of the rig's nodes, near the density of Nomad's published scale tests


def job(name: str, count: int, script: str, driver: str = "raw_exec", memory_mb: int = TASK_MB, **config: Any) -> dict[str, Any]:
    task = {
        "Name": "t", "Driver": driver, "Config": {"command": "/bin/sh", "args": ["-c", script], **config},
        "Resources": {"CPU": 20, "MemoryMB": memory_mb}, "LogConfig": {"MaxFiles": 1, "MaxFileSizeMB": 1},
    }
    group = {"Name": "g", "Count": count, "Tasks": [task], "EphemeralDisk": {"SizeMB": 10}}
    return {"Job": {"ID": name, "Type": "service", "Datacenters": ["*"], "TaskGroups": [group]}}


def summary(cluster: Cluster, name: str, state: str) -> int:
    return int(cluster.api(f"/v1/job/{name}/summary")["Summary"]["g"][state])


def latency(cluster: Cluster) -> Figures:
    yield "cold start to a ready node, ms", elapsed_ms(lambda: (cluster.start_servers(), cluster.add_client()))
    time.sleep(3)
    yield "idle server + client, MiB", orchestrator_mib()
    started, reported = [], []
    for i in range(15):
        stamp = cluster.home / f"stamp{i}"
        submitted = time.time()
        cluster.api("/v1/jobs", job(f"j{i}", 1, f"date +%s.%N > {stamp}; exec {SLEEPER} 999"))
        wait_for("running", lambda: summary(cluster, f"j{i}", "Running"), step=0.005)
        reported.append((time.time() - submitted) * 1000)
        started.append((float(wait_for("stamp", stamp.read_text)) - submitted) * 1000)
        time.sleep(0.3)
    yield "submit to process started, median ms", statistics.median(started)
    yield "submit to reported running, median ms", statistics.median(reported)
    yield "command `job status`, median ms", median_ms(lambda: cluster.run("job", "status", "j0"), 15)


def density(cluster: Cluster) -> Figures:
    count = 100
    cluster.start_servers()
    client = cluster.add_client(f"gc_max_allocs = {count * 2}")
    time.sleep(3)
    idle = orchestrator_mib()

    def start_all() -> None:
        cluster.api("/v1/jobs", job("many", count, f"exec {SLEEPER} 999"))
        wait_for("all running", lambda: summary(cluster, "many", "Running") == count, 300, 0.02)

    yield f"start {count} tasks, ms", elapsed_ms(start_all)
    time.sleep(5)
    yield "overhead per running task, MiB", (orchestrator_mib() - idle) / count
    last = cluster.allocs("many")[-1]["ID"]
    client.stop()

    def takes_signal() -> bool:
        client.api(f"/v1/client/allocation/{last}/signal", {"Task": "t", "Signal": "SIGCONT"})
        return True

    def restore() -> None:
        client.start()
        wait_for("adopted task", takes_signal, 120, 0.01)

    yield f"client restart with {count} tasks, ms", elapsed_ms(restore)


def isolated(cluster: Cluster) -> Figures:
    """The default chroot_env. Each task's directory is deleted before the next starts, as Nomad's are large."""
    cluster.start_servers()
    client = cluster.add_client()
    wait_for("driver", lambda: cluster.node(client)["Drivers"].get("exec", {}).get("Healthy"))
    time.sleep(3)
    started = []
    for i in range(3):
        submitted = time.time()
        cluster.api("/v1/jobs", job(f"j{i}", 1, f"date +%s.%N > /local/stamp; exec {SLEEPER} 999", "exec"))
        wait_for("running", lambda: summary(cluster, f"j{i}", "Running"), 600, 0.05)
        (alloc,) = cluster.allocs(f"j{i}")
        stamp = client.home / "data/alloc" / alloc["ID"] / "t/local/stamp"
        started.append((float(wait_for("stamp", stamp.read_text)) - submitted) * 1000)
        cluster.api(f"/v1/job/j{i}", method="DELETE")
        wait_for("stop", lambda: cluster.allocs(f"j{i}", "complete"))
        wait_for("collection", lambda: client.api(f"/v1/client/allocation/{alloc['ID']}/gc", timeout=600) or True, 600)
    yield "submit to exec task started, median ms", statistics.median(started)


def containers(cluster: Cluster) -> Figures:
    count = 30
    cluster.start_docker()
    cluster.start_servers()
    client = cluster.add_client(on_hub=True)
    wait_for("driver", lambda: cluster.node(client)["Drivers"].get("docker", {}).get("Healthy"))
    time.sleep(3)
    idle = orchestrator_mib()

    def start_all() -> None:
        cluster.api("/v1/jobs", job("many", count, f"echo up; exec {SLEEPER} 999", "docker", image="local/busybox:1"))
        wait_for("all running", lambda: summary(cluster, "many", "Running") == count, 300, 0.05)

    yield f"start {count} containers, ms", elapsed_ms(start_all)
    time.sleep(5)
    yield "overhead per container, MiB", (orchestrator_mib() - idle) / count


def scheduling(cluster: Cluster) -> Figures:
    """Clients register and are then killed, so only the server's work is timed."""
    nodes, jobs, count = 40, 100, 100
    cluster.start_servers(server_hcl='heartbeat_grace = "1h"')
    for _ in range(nodes):
        client = cluster.add_client()
        node_id = cluster.node(client)["ID"]
        wait_for("driver", lambda: cluster.api(f"/v1/node/{node_id}")["Drivers"].get("raw_exec", {}).get("Healthy"))
        client.stop()

    def submit_all(prefix: str, total: int, size: int) -> None:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda i: cluster.api("/v1/jobs", job(f"{prefix}{i}", size, "true")), range(total)))

    def placed() -> bool:
        return sum(j["JobSummary"]["Summary"]["g"]["Starting"] for j in cluster.api("/v1/jobs?prefix=p")) == jobs * count

    yield f"place {jobs * count} allocations on {nodes} nodes, ms", elapsed_ms(
        lambda: (submit_all("p", jobs, count), wait_for("placements", placed, 300, 0.05))
    )
    time.sleep(3)
    yield "server holding them, MiB", orchestrator_mib()
    server = cluster.servers[0]
    listing = ["curl", "-sf", "--noproxy", "*", "-o", "/dev/null", f"{server.address}/v1/allocations"]
    yield "list them, median ms", median_ms(lambda: subprocess.run(listing, check=True), 5)
    server.stop()
    yield "server back after SIGKILL, ms", elapsed_ms(lambda: (server.start(), wait_for("state", placed, 300, 0.02)))
