"""Real servers with the most nodes and allocations that Berth is made for."""

from __future__ import annotations

import signal
import time

from benchmarks.fleet import JOB_SIZE, Fleet, submit_mixed_jobs
from benchmarks.floors import read_seconds, write_seconds
from benchmarks.probes import PATIENCE_S, Figures, nodes_marked_down, peak_mib, percentile_99, seconds_until, timed_requests
from jobspec import leader, wait_voters
from rig import Cluster, wait_for

ALLOCATIONS_PER_NODE = 100


def total(fleets: list[Fleet], count: str) -> int:
    return sum(fleet.counts[count] for fleet in fleets)


def are_in_step(fleets: list[Fleet]) -> bool:
    return all(fleet.is_in_step() for fleet in fleets)


def fill(cluster: Cluster, fleets: list[Fleet]) -> Figures:
    server, allocations = leader(cluster), sum(fleet.size for fleet in fleets) * ALLOCATIONS_PER_NODE
    with timed_requests(server, "/v1/namespace/default") as reads, timed_requests(server, "/v1/namespaces") as listings:
        began = time.monotonic()
        submit_mixed_jobs(cluster, allocations)
        # An assignment leaves the server only when it is durable.
        yield f"place {allocations} allocations, s", seconds_until("placements", lambda: total(fleets, "Assigned") >= allocations, began)
        yield "until all are stored as running, s", seconds_until("the reports", lambda: are_in_step(fleets), began)
    yield "a small read meanwhile, 99th percentile ms", percentile_99(reads)
    yield "one that waits at the output gate, 99th percentile ms", percentile_99(listings)
    yield "the slowest of either, ms", max(reads + listings)
    yield "the slowest heartbeat, ms", max(fleet.counts["SlowestHeartbeat"] for fleet in fleets) / 1e6
    yield "links that nodes gave up", total(fleets, "LinksLost")
    yield "nodes marked down", nodes_marked_down(server)
    yield "the server's peak, MiB", peak_mib(server)


def restart(cluster: Cluster, fleets: list[Fleet]) -> Figures:
    server = cluster.servers[0]
    down = nodes_marked_down(server)
    server.stop()
    wait_for("the nodes to notice", lambda: total(fleets, "Connected") == 0)
    began = time.monotonic()
    server.start()
    yield "serving again after SIGKILL, s", seconds_until("the server", lambda: server.api("/v1/job/j0/summary"), began)
    yield "all nodes back in step, s", seconds_until("the nodes", lambda: are_in_step(fleets), began)
    yield "nodes marked down by the restart", nodes_marked_down(server) - down


def vanish(cluster: Cluster, doomed: Fleet, survivors: Fleet) -> Figures:
    """They fall silent together, but each is marked down a TTL after its own last heartbeat."""
    server = cluster.servers[0]
    down, allocations = nodes_marked_down(server), total([doomed, survivors], "Assigned")
    doomed.process.send_signal(signal.SIGSTOP)
    wait_for("a node to be marked down", lambda: nodes_marked_down(server) > down, PATIENCE_S, 0.05)
    first = time.monotonic()
    wait_for("all to be marked down", lambda: nodes_marked_down(server) >= down + doomed.size, PATIENCE_S, 0.05)
    last = time.monotonic()
    yield f"{doomed.size} nodes are marked down within, s", last - first
    yield "their allocations are replaced after the last, s", seconds_until(
        "replacements", lambda: survivors.counts["Assigned"] >= allocations, last)
    yield "other nodes marked down", nodes_marked_down(server) - down - doomed.size
    yield "the restarted server's peak, MiB", peak_mib(server)


def one_server(cluster: Cluster, nodes: int) -> Figures:
    cluster.start_servers()
    began = time.monotonic()
    # The first node runs the CSI controller.
    survivors = Fleet(cluster, nodes - nodes // 10)
    doomed = Fleet(cluster, nodes // 10, first=survivors.size + 1)
    fleets = [doomed, survivors]
    yield f"register {nodes} nodes, s", seconds_until("the nodes", lambda: are_in_step(fleets), began)
    yield from fill(cluster, fleets)
    yield from restart(cluster, fleets)
    yield from vanish(cluster, doomed, survivors)
    cluster.servers[0].stop()
    files = list((cluster.servers[0].home / "data/server").glob("*.db"))
    size = sum(file.stat().st_size for file in files)
    yield "its database, MiB", size / 2**20
    yield "  floor: to write and sync as much, s", write_seconds(cluster.home, size)
    yield "  floor: to read it, s", read_seconds(files)


def tenth_scale(cluster: Cluster) -> Figures:
    return one_server(cluster, 1_000)


def full_scale(cluster: Cluster) -> Figures:
    return one_server(cluster, 10_000)


def backup_at_scale(cluster: Cluster) -> Figures:
    cluster.start_servers()
    server, file = cluster.servers[0], cluster.home / "full.snap"
    fleet = Fleet(cluster, 10_000)
    fleet.wait_until("Connected", fleet.size)
    allocations = fleet.size * ALLOCATIONS_PER_NODE
    submit_mixed_jobs(cluster, allocations)
    fleet.wait_until("Assigned", allocations)
    with timed_requests(server, "/v1/allocations?per_page=10") as pages:
        time.sleep(2)
    yield "a page of 10 allocations, 99th percentile ms", percentile_99(pages)
    began = time.monotonic()
    cluster.run("operator", "snapshot", "save", str(file), timeout=PATIENCE_S)
    yield "save a snapshot, s", time.monotonic() - began
    yield "its size, MiB", file.stat().st_size / 2**20
    cluster.api("/v1/job/j0?purge=true", method="DELETE")
    fleet.wait_until("Assigned", allocations - JOB_SIZE)
    began = time.monotonic()
    cluster.run("operator", "snapshot", "restore", str(file), timeout=PATIENCE_S)
    yield "restore it, s", time.monotonic() - began
    assert cluster.api("/v1/job/j0")["ID"] == "j0"
    yield "all nodes back in step, s", seconds_until("the nodes", fleet.is_in_step, began)
    yield "nodes marked down", nodes_marked_down(server)
    yield "the server's peak, MiB", peak_mib(server)


def etcd_scale(cluster: Cluster) -> Figures:
    cluster.start_servers(3)
    wait_voters(cluster)
    fleet = Fleet(cluster, 1_000)
    fleet.wait_until("Connected", fleet.size)
    yield from fill(cluster, [fleet])
