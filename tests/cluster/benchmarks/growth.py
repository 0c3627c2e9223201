"""What ten times as much of one thing costs, in time and in the server's memory."""

from __future__ import annotations

import os
import shutil
import subprocess
import time
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.crowds import wake_watchers
from benchmarks.fleet import Fleet, cycle_volumes, light_job, submit_mixed_jobs
from benchmarks.probes import Figures, cpu_seconds, peak_mib, proc_of
from jobspec import IDLE, block, task
from rig import Cluster, wait_for


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mib: float  # By how much the peak rose.


def cost_of(cluster: Cluster, action: Callable[[], object]) -> Cost:
    server = cluster.servers[0]
    began, cpu, peak = time.monotonic(), cpu_seconds(proc_of(server)), peak_mib(server)
    action()
    return Cost(time.monotonic() - began, cpu_seconds(proc_of(server)) - cpu, peak_mib(server) - peak)


def on_fleet(cluster: Cluster, nodes: int, action: Callable[[Fleet], object]) -> Cost:
    fleet = Fleet(cluster, nodes)
    fleet.wait_until("Connected", nodes)
    cost = cost_of(cluster, lambda: action(fleet))
    fleet.stop()
    return cost


def nodes(cluster: Cluster, count: int) -> Cost:
    """They join, get their vouchers, and run a system job."""
    cluster.api("/v1/jobs", light_job("everywhere", "system"))
    fleet = Fleet(cluster, count)
    cost = cost_of(cluster, lambda: fleet.wait_until("Assigned", count))
    fleet.stop()
    return cost


def allocations(cluster: Cluster, count: int) -> Cost:
    return on_fleet(cluster, 10_000, lambda fleet: (submit_mixed_jobs(cluster, count), fleet.wait_until("Assigned", count)))


def volumes(cluster: Cluster, count: int) -> Cost:
    return on_fleet(cluster, 1_000, lambda fleet: cycle_volumes(cluster, fleet, count))


def watchers(cluster: Cluster, count: int) -> Cost:
    return cost_of(cluster, lambda: wake_watchers(cluster, count))


def groups_in_a_job_file(cluster: Cluster, count: int) -> Cost:
    """From the start of `job run` until all are running. The command's processor time and peak are added."""
    one = task(IDLE, block("env", ROLE="worker", PEERS="${NOMAD_ADDR_http}"), block("resources", cpu=20, memory=20))
    groups = (block(f'group "g{n}"', block("network", block('port "http"')), one) for n in range(count))
    (file := cluster.home / "large.nomad.hcl").write_text(block('job "large"', *groups))
    used = []

    def run(fleet: Fleet) -> None:
        argv = [cluster.cli, "job", "run", "-detach", f"-address={cluster.servers[0].address}", file]
        _, status, usage = os.wait4(subprocess.Popen(argv, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        used.append(usage)
        fleet.wait_until("Assigned", count)

    cost = on_fleet(cluster, 100, run)
    return Cost(cost.seconds, cost.cpu_seconds + used[0].ru_utime + used[0].ru_stime, cost.mib + used[0].ru_maxrss / 1024)


def on_fresh_server(cluster: Cluster, trial: Callable[[Cluster, int], Cost], count: int) -> Cost:
    server = cluster.servers[0]
    server.stop()
    shutil.rmtree(server.home / "data")
    (server.home / "agent.log").unlink()
    server.start()
    wait_for("the server", lambda: server.api("/v1/var/warm", {"Items": {"a": "b"}}, "PUT"))
    return trial(cluster, count)


TRIALS = {nodes: 1_000, allocations: 100_000, volumes: 1_000, watchers: 500, groups_in_a_job_file: 300}


def growth(cluster: Cluster) -> Figures:
    cluster.start_servers()
    for trial, count in TRIALS.items():
        small, large = (on_fresh_server(cluster, trial, size) for size in (count, count * 10))
        for unit, few, many in zip(("s", "processor s", "MiB"), small, large):
            what = trial.__name__.replace("_", " ")
            yield f"{count} {what}, {unit}", few
            yield f"{count * 10} {what}, {unit}", many
            yield f"  {what}: ratio of {unit}", many / few
