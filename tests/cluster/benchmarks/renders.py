"""How fast a variable reaches the files of many tasks, and what their templates cost."""

from __future__ import annotations

import statistics
import time
from pathlib import Path

from benchmarks.probes import Figures, orchestrator_mib
from jobspec import IDLE, block, job, put_variable, task
from rig import Cluster, wait_for

TASKS = 100
WRITES = 21
TEXT = '{{ with nomadVar "nomad/jobs/many" }}{{ .value }}{{ end }}'


def start(cluster: Cluster, *blocks: str) -> list[Path]:
    """Returns the tasks' directories."""
    cluster.submit(job("many", task(IDLE, block("resources", cpu=20, memory=20), *blocks), block("ephemeral_disk", size=110), count=TASKS))
    allocs = cluster.wait_running("many", TASKS, 300)
    time.sleep(5)
    return [cluster.clients[-1].home / "data/alloc" / alloc["ID"] / "main" for alloc in allocs]


def write_and_wait_ms(cluster: Cluster, files: list[Path], value: str) -> float:
    started = time.perf_counter()
    put_variable(cluster, "nomad/jobs/many", value=value)
    for file in files:
        wait_for("rendered file", lambda file=file: file.read_text() == value, 60, 0.001)
    return (time.perf_counter() - started) * 1000


def templates(cluster: Cluster) -> Figures:
    """Memory is that of a second client whose tasks have a template, less that of the first, whose tasks had none."""
    cluster.start_servers()
    wait_for("keyring", lambda: [put_variable(cluster, "nomad/jobs/many", value="0")])
    plain = cluster.add_client(f"gc_max_allocs = {TASKS * 2}")
    start(cluster)
    without = orchestrator_mib()
    cluster.run("job", "stop", "-purge", "-detach", "many")
    wait_for("end of the tasks", lambda: all(a["ClientStatus"] == "complete" for a in cluster.api("/v1/allocations")), 300)
    cluster.api(f"/v1/node/{cluster.node(plain)['ID']}/eligibility", {"Eligibility": "ineligible"})
    time.sleep(5)
    plain.stop()

    cluster.add_client(f"gc_max_allocs = {TASKS * 2}")
    rendered = block("template", block("wait", min="0s", max="0s"), data=TEXT, destination="local/value", splay="0s", change_mode="noop")
    files = [directory / "local/value" for directory in start(cluster, rendered)]
    times = []
    for round_ in range(WRITES):
        times.append(write_and_wait_ms(cluster, files, f"value {round_}"))
        time.sleep(0.5)
    yield f"variable write to {TASKS} rendered files, median ms", statistics.median(times)
    yield "the same, slowest ms", max(times)
    yield "memory per template, KiB", (orchestrator_mib() - without) * 1024 / TASKS
