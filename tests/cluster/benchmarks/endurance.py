"""What agents use when there is nothing to do, and whether they grow when there is always something."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from benchmarks.probes import Figures, cpu_seconds, proc_of, status_of
from jobspec import IDLE, block, job, put_variable, task, template, wait_deployment, wait_status, web
from rig import Agent, Cluster, wait_for
from storage import volume_spec

IDLE_S = 120
WARM_UP_S = 300
CHURN_S = 1800
BRIEF_MEMORY = "\n".join(f'{kind}_gc_threshold = "10s"' for kind in ("job", "eval", "batch_eval", "deployment")) + '\njob_gc_interval = "5s"'


def idle_shares(label: str, processes: dict[str, list[Path]]) -> Figures:
    time.sleep(15)
    before = {name: sum(map(cpu_seconds, group)) for name, group in processes.items()}
    time.sleep(IDLE_S)
    for name, group in processes.items():
        yield f"{name}, {label}, % of a core", (sum(map(cpu_seconds, group)) - before[name]) / IDLE_S * 100


def idle(cluster: Cluster) -> Figures:
    cluster.start_servers()
    agents = {"server": [proc_of(cluster.servers[0])], "client": [proc_of(cluster.add_client("gc_max_allocs = 200"))]}
    yield from idle_shares("no tasks", agents)
    cluster.submit(job("many", task(IDLE, block("resources", cpu=20, memory=20)), block("ephemeral_disk", size=110), count=100))
    cluster.wait_running("many", 100)
    shims = [file.parent for file in Path("/proc").glob("[0-9]*/comm") if file.read_text() == "berth-shim\n"]
    assert len(shims) == 100
    yield from idle_shares("100 tasks", {**agents, "all shims": shims})


def churn_once(c: Cluster, number: int) -> None:
    """Every name is new, so whatever is kept by name shows."""
    site, batch, broken, disk = (f"{name}{number}" for name in ("site", "batch", "broken", "disk"))
    quick = block("update", min_healthy_time="100ms", max_parallel=3)
    put_variable(c, f"nomad/jobs/{batch}", text=batch)
    c.run("volume", "create", "-", stdin=volume_spec(disk, plugin_id="local", capacity_min="16MiB", capacity_max="64MiB"))
    c.submit(web(site, "old", quick, count=3))
    claim = block('volume "data"', type="csi", source=disk, access_mode="single-node-writer", attachment_mode="file-system")
    uses = [block("volume_mount", volume="data", destination="/data"), template(f'{{{{ (nomadVar "nomad/jobs/{batch}").text }}}}', "local/text")]
    c.submit(job(batch, claim, task("cat /local/text | tee /data/text; seq 10000", *uses, driver="exec"), kind="batch"))
    retries = [block("restart", attempts=1, delay="100ms", mode="fail"), block("reschedule", attempts=0, unlimited=False)]
    c.submit(job(broken, *retries, task("exit 1"), kind="batch", count=5))

    wait_deployment(c, site, 0)
    c.submit(web(site, "new", quick, count=3))
    wait_deployment(c, site, 1)
    c.run("alloc", "exec", "-i=false", "-t=false", c.wait_running(site, 3)[0]["ID"], "/bin/true")
    (done,) = wait_status(c, batch, "complete")
    assert c.run("alloc", "logs", done["ID"]).stdout.startswith(batch)
    wait_status(c, broken, "failed", 5)
    c.run("job", "stop", "-detach", *(["-purge"] if number % 2 else []), site)
    c.run("var", "purge", f"nomad/jobs/{batch}")
    wait_for("the volume's deletion", lambda: c.run("volume", "delete", disk, check=False).returncode == 0)


def holdings(agent: Agent) -> dict[str, float]:
    files = [Path(folder, name) for folder, folders, names in os.walk(agent.home / "data") for name in folders + names]
    gauges = {gauge["Name"]: gauge["Value"] for gauge in agent.api("/v1/metrics")["Gauges"]}
    return {
        "memory, MiB": status_of(agent, "RssAnon") / 1024,
        "heap in use, MiB": gauges["nomad.runtime.alloc_bytes"] / 2**20,
        "descriptors": len(list((proc_of(agent) / "fd").iterdir())),
        "threads": status_of(agent, "Threads"),
        "files": len(files),
        "on disk, MiB": sum(file.lstat().st_blocks for file in files) / 2048,
    }


def churn_and_rest(cluster: Cluster, rounds: Iterator[int], seconds: int) -> None:
    """The rest lets the agents' own collectors take what has ended. Nothing is collected by command."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        churn_once(cluster, next(rounds))
        time.sleep(0.5)
    wait_for("the end of every job", lambda: not cluster.api("/v1/jobs") and not cluster.api("/v1/allocations"), 120)
    time.sleep(15)


def churn(cluster: Cluster) -> Figures:
    cluster.start_servers(server_hcl=BRIEF_MEMORY)
    agents = {"server": cluster.servers[0], "client": cluster.add_client()}
    rounds = count()
    for phase, seconds in (("warm", WARM_UP_S), ("after", CHURN_S)):
        churn_and_rest(cluster, rounds, seconds)
        for name, agent in agents.items():
            yield from ((f"{name}, {phase}: {what}", value) for what, value in holdings(agent).items())
    yield "rounds of 3 jobs, 12 allocations and a volume", next(rounds)
