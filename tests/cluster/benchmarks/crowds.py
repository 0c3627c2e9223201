"""Whether an agent goes on answering while it takes on a great many of one thing."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from itertools import islice

from benchmarks.basics import job, summary
from benchmarks.fleet import Fleet, cycle_volumes, light_job
from benchmarks.probes import PATIENCE_S, SLEEPER, Figures, nodes_marked_down, peak_mib, percentile_99, timed_requests
from benchmarks.traffic import Connections, register_many, request
from jobspec import http
from rig import Agent, Cluster, wait_for

WAKINGS = 10


def meanwhile(cluster: Cluster, crowd: str, agent: Agent, action: Callable[[], object], read: str = "/v1/namespaces") -> Figures:
    server = cluster.servers[0]
    with timed_requests(agent, read) as reads, timed_requests(server, "/v1/namespace/probe", '{"Name": "probe"}') as writes:
        began = time.monotonic()
        action()
        yield f"{crowd}, s", time.monotonic() - began
    yield f"  {crowd}: a read, 99th percentile ms", percentile_99(reads)
    yield f"  {crowd}: a write, 99th percentile ms", percentile_99(writes)
    yield f"  {crowd}: the slowest of either, ms", max(reads + writes)
    yield f"  {crowd}: the agent's peak, MiB", peak_mib(agent)
    yield f"  {crowd}: nodes marked down", nodes_marked_down(server)


def wake_watchers(cluster: Cluster, count: int) -> None:
    """That many blocking queries wait on one job. It changes ten times, and each time all are answered."""
    server = cluster.servers[0]
    watchers = Connections([server], count)
    answered = watchers.answered()
    cluster.api("/v1/jobs", light_job("watched", Count=0))
    for waking in range(WAKINGS):
        index = http(f"{server.address}/v1/job/watched").headers["X-Nomad-Index"]
        for connection in watchers.all:
            connection.sendall(request("GET", f"/v1/job/watched?index={index}"))
        cluster.api("/v1/jobs", light_job("watched", Count=0, Meta={"waking": str(waking)}))
        assert len(set(islice(answered, count))) == count
    watchers.close()


def crowd_of_volumes(cluster: Cluster) -> Figures:
    cluster.start_servers()
    fleet = Fleet(cluster, 1_000)
    fleet.wait_until("Connected", fleet.size)
    yield from meanwhile(cluster, "10000 volumes", cluster.servers[0], lambda: cycle_volumes(cluster, fleet, 10_000))


def crowd_of_watchers(cluster: Cluster) -> Figures:
    cluster.start_servers()
    yield from meanwhile(cluster, "5000 watchers", cluster.servers[0], lambda: wake_watchers(cluster, 5_000))


def crowd_of_batch_jobs(cluster: Cluster) -> Figures:
    """Ten nodes have room for 1,450. The rest queue, and each time that a hundred are stopped a hundred more start."""
    count, room = 100_000, 1_450
    cluster.start_servers(server_hcl='job_gc_interval = "10s"')
    server, fleet = cluster.servers[0], Fleet(cluster, 10)
    fleet.wait_until("Connected", fleet.size)

    def queue_and_churn() -> None:
        register_many([server], json.dumps(light_job("@ID@", "batch", Count=1)), "b", count, 16)
        fleet.wait_until("Assigned", room)
        for first in range(0, 1_000, 100):
            for number in range(first, first + 100):
                cluster.api(f"/v1/job/b{number}", method="DELETE")
            wait_for("their successors", lambda: summary(cluster, f"b{room + first + 50}", "Running"), PATIENCE_S)
            fleet.wait_until("Assigned", room)

    yield from meanwhile(cluster, f"{count} batch jobs", server, queue_and_churn)


def crowd_of_tasks(cluster: Cluster) -> Figures:
    """Real ones, on a real client: they start, run for ten seconds and are stopped."""
    count = 1_000
    cluster.start_servers()
    client = cluster.add_client(f"gc_max_allocs = {count * 2}")

    def run_and_stop() -> None:
        cluster.api("/v1/jobs", job("many", count, f"exec {SLEEPER} 999", memory_mb=100))
        wait_for("all running", lambda: summary(cluster, "many", "Running") == count, PATIENCE_S)
        time.sleep(10)
        cluster.api("/v1/job/many", method="DELETE")
        wait_for("all complete", lambda: summary(cluster, "many", "Complete") == count, PATIENCE_S)

    yield from meanwhile(cluster, f"{count} tasks", client, run_and_stop, read="/v1/agent/health")
