"""How fast three servers take writes, and how soon again after the leader dies."""

from __future__ import annotations

import json
import statistics
import time

from benchmarks.probes import Figures
from benchmarks.traffic import register_many
from jobspec import IDLE, job, leader, parse, task, wait_voters
from rig import ApiError, Cluster, wait_for

CONNECTIONS = 48
REGISTRATIONS = 5000
KILLS = 7


def gap_after_kill(c: Cluster, body: str, name: str) -> float:
    old = leader(c)
    survivor = next(s for s in c.servers if s is not old)
    old.stop()
    killed = time.perf_counter()
    while True:
        try:
            survivor.api("/v1/jobs", json.loads(body.replace("@ID@", name)), timeout=10)
            break
        except (OSError, ApiError):
            time.sleep(0.01)
    gap = time.perf_counter() - killed
    old.start()
    wait_for("its return", lambda: old.api(f"/v1/job/{name}?stale"))
    wait_voters(c)
    time.sleep(3)
    return gap * 1000


def three_servers(c: Cluster) -> Figures:
    c.start_servers(3, top_hcl="autopilot { cleanup_dead_servers = false }")
    wait_voters(c)
    spec = parse(c, job("x", task(IDLE), count=0))
    body = json.dumps({"Job": {**spec["Job"], "ID": "@ID@", "Name": "@ID@"}})
    gaps = [gap_after_kill(c, body, f"after{kill}") for kill in range(KILLS)]
    yield "writes resume after the leader's death, median ms", statistics.median(gaps)
    yield "writes resume after the leader's death, most ms", max(gaps)
    yield "one registration at a time, mean ms", register_many([leader(c)], body, "one", 300, 1) / 300 * 1000
    yield f"{REGISTRATIONS} registrations on {CONNECTIONS} connections, ms", register_many(c.servers, body, "many", REGISTRATIONS, CONNECTIONS) * 1000
    assert len(c.api("/v1/jobs?prefix=many")) == REGISTRATIONS
