"""A real server under the light clients of berth-fleet, which start no tasks. Only Berth speaks their protocol."""

from __future__ import annotations

import json
import re
import signal
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rig import Agent, Cluster, wait_for

Figures = Iterator[tuple[str, float]]
ALLOCATIONS_PER_NODE = 100
PATIENCE_S = 1200


class Fleet:
    """It runs on the first server's host, so it reaches that one over loopback."""

    def __init__(self, cluster: Cluster, first: int, size: int) -> None:
        self.size = size
        self.counts: dict[str, int] = {"Connected": 0, "Assigned": 0, "Unacknowledged": 0}
        program = Path(cluster.binary).parents[1] / "bench/berth-fleet"
        enter = ["nsenter", f"--net=/run/netns/{cluster.servers[0].netns}"]
        servers = [f"{host.ip}:4647" for server in cluster.servers for host in server.hosts]
        self.process = subprocess.Popen([*enter, str(program), str(first), str(size), *servers], stdout=subprocess.PIPE)
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        for line in self.process.stdout or ():
            self.counts = json.loads(line)

    def is_in_step(self) -> bool:
        return self.counts["Connected"] == self.size and self.counts["Unacknowledged"] == 0


def mixed_job(number: int, count: int) -> dict[str, Any]:
    """A quarter each: plain, with a port, with constraints, and spread over the racks."""
    task = {"Name": "t", "Driver": "raw_exec", "Config": {"command": "/bin/true"}, "Resources": {"CPU": 100, "MemoryMB": 1800}}
    constraints = [{"LTarget": "${meta.disk}", "Operand": "=", "RTarget": "ssd"},
                   {"LTarget": "${attr.kernel.version}", "Operand": "version", "RTarget": ">= 5.10"}]
    extras: list[dict[str, Any]] = [{}, {"Networks": [{"DynamicPorts": [{"Label": "http"}]}]}, {"Constraints": constraints},
                                    {"Spreads": [{"Attribute": "${meta.rack}", "Weight": 100}]}]
    group = {"Name": "g", "Count": count, "Tasks": [task], **extras[number % 4]}
    return {"Job": {"ID": f"j{number}", "Type": "service", "Datacenters": ["*"], "TaskGroups": [group]}}


def seconds_until(what: str, condition: Callable[[], object], since: float) -> float:
    wait_for(what, condition, PATIENCE_S, 0.05)
    return time.monotonic() - since


def peak_mib(server: Agent) -> float:
    assert server.process
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[0]) / 1024


def nodes_marked_down(server: Agent) -> int:
    return (server.home / "agent.log").read_text().count("missed its heartbeat")


@contextmanager
def timed_reads(server: Agent) -> Iterator[list[float]]:
    """Reads a namespace every 20 ms, and gathers the milliseconds that each took."""
    took: list[float] = []
    is_over = threading.Event()

    def read() -> None:
        while not is_over.wait(0.02):
            began = time.monotonic()
            server.api("/v1/namespace/default", timeout=PATIENCE_S)
            took.append((time.monotonic() - began) * 1000)

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(read)
        try:
            yield took
        finally:
            is_over.set()
        reader.result()


def at_scale(cluster: Cluster, nodes: int, jobs: int) -> Figures:
    """Fills the nodes, kills the server, and then has a tenth of the nodes vanish."""
    total = nodes * ALLOCATIONS_PER_NODE
    cluster.start_servers()
    server = cluster.servers[0]
    began = time.monotonic()
    fleets = doomed, survivors = Fleet(cluster, 1, nodes // 10), Fleet(cluster, 1 + nodes // 10, nodes - nodes // 10)

    def summed(count: str) -> int:
        return sum(fleet.counts[count] for fleet in fleets)

    def are_in_step() -> bool:
        return all(fleet.is_in_step() for fleet in fleets)

    yield f"register {nodes} nodes, s", seconds_until("the nodes", are_in_step, began)

    with timed_reads(server) as reads, ThreadPoolExecutor(4) as pool:
        began = time.monotonic()
        list(pool.map(lambda n: server.api("/v1/jobs", mixed_job(n, total // jobs), timeout=PATIENCE_S), range(jobs)))
        # An assignment leaves the server only when it is durable.
        yield f"place {total} allocations, s", seconds_until("placements", lambda: summed("Assigned") >= total, began)
        yield "until all are stored as running, s", seconds_until("the reports", are_in_step, began)
    yield "a small read meanwhile, 99th percentile ms", statistics.quantiles(reads, n=100, method="inclusive")[-1]
    yield "slowest heartbeat, ms", max(fleet.counts["SlowestHeartbeat"] for fleet in fleets) / 1e6
    yield "links that nodes gave up", summed("LinksLost")
    yield "nodes marked down", (down := nodes_marked_down(server))
    yield "the server's peak, MiB", peak_mib(server)

    server.stop()
    wait_for("the nodes to notice", lambda: summed("Connected") == 0)
    began = time.monotonic()
    server.start()
    yield "serving again after SIGKILL, s", seconds_until("the server", lambda: server.api("/v1/job/j0/summary"), began)
    yield "all nodes back in step, s", seconds_until("the nodes", are_in_step, began)
    yield "nodes marked down by the restart", nodes_marked_down(server) - down

    down = nodes_marked_down(server)
    doomed.process.send_signal(signal.SIGSTOP)
    wait_for("nodes to be marked down", lambda: nodes_marked_down(server) >= down + doomed.size, PATIENCE_S, 0.05)
    began = time.monotonic()
    yield f"replace the work of {doomed.size} nodes, s", seconds_until("replacements", lambda: survivors.counts["Assigned"] >= total, began)
