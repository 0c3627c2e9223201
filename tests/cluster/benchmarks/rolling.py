"""A rolling update under HTTP load that the catalogue routes."""

from __future__ import annotations

import statistics
import threading
import time
from http.client import HTTPException
from itertools import count, pairwise

from benchmarks.probes import Figures
from jobspec import block, deployment, http, job, task
from rig import Cluster, wait_for

INSTANCES = 50
CALLERS = 4
REQUESTS_PER_SECOND = 100
MIN_HEALTHY_MS = 1000
SHUTDOWN_DELAY_MS = 250


def release(version: str) -> str:
    check = block("check", type="http", path="/", interval="2s", timeout="2s")
    serve = f"echo {version} > local/index.html; exec /bin/busybox httpd -f -p $NOMAD_PORT_http -h local"
    return job(
        "site",
        block("network", block('port "http"')),
        block("service", check, name="site", port="http", provider="nomad"),
        block("update", max_parallel=1, min_healthy_time=f"{MIN_HEALTHY_MS}ms"),
        f'shutdown_delay = "{SHUTDOWN_DELAY_MS}ms"',
        task(serve),
        count=INSTANCES,
    )


class Traffic:
    """Follows the catalogue with a blocking query, and calls its instances in turn. It never retries."""

    def __init__(self, cluster: Cluster) -> None:
        self.catalogue = f"{cluster.servers[0].address}/v1/service/site?healthy=true"  # Nomad ignores the filter.
        self.backends: list[str] = []
        self.pages: list[str | None] = []  # None for a request that failed.
        self.turns = count()
        self.over = threading.Event()
        self.callers = [threading.Thread(target=self.call, daemon=True) for _ in range(CALLERS)]

    def __enter__(self) -> Traffic:
        self.follower = threading.Thread(target=self.follow, daemon=True)
        self.follower.start()
        wait_for("every instance", lambda: len(self.backends) == INSTANCES)
        for caller in self.callers:
            caller.start()
        return self

    def __exit__(self, *_: object) -> None:
        assert self.follower.is_alive(), "the catalogue was not followed to the end"
        self.over.set()
        for caller in self.callers:
            caller.join()

    def follow(self) -> None:
        index = "0"
        while True:
            reply = http(f"{self.catalogue}&index={index}&wait=20s")
            self.backends = [f"{s['Address']}:{s['Port']}" for s in reply.json()]
            index = reply.headers["X-Nomad-Index"]

    def call(self) -> None:
        due = time.monotonic()
        while not self.over.wait(due - time.monotonic()):
            due += CALLERS / REQUESTS_PER_SECOND
            self.pages.append(self.fetch(self.backends))

    def fetch(self, backends: list[str]) -> str | None:
        if not backends:
            return None
        try:
            reply = http(f"http://{backends[next(self.turns) % len(backends)]}/", timeout=5)
        except (OSError, HTTPException):
            return None
        return reply.text.strip() if reply.status == 200 else None


def roll_out(cluster: Cluster, number: int) -> None:
    cluster.submit(release(f"v{number}"))
    wait_for("end of the rollout", lambda: deployment(cluster, "site", number).get("Status") == "successful", 900, 1)


def rolling_update(cluster: Cluster) -> Figures:
    cluster.start_servers()
    for _ in range(2):
        cluster.add_client(f"gc_max_allocs = {INSTANCES * 4}")
    roll_out(cluster, 0)
    with Traffic(cluster) as traffic:
        roll_out(cluster, 1)
    assert {"v0", "v1"} <= set(traffic.pages), "the load did not reach both versions"

    # One step runs from one replacement's placement to the next one's.
    placed = sorted(a["CreateTime"] / 1e6 for a in cluster.allocs("site") if a["JobVersion"] == 1)
    assert len(placed) == INSTANCES, f"{len(placed)} replacements for {INSTANCES} instances"
    extra = [later - earlier - MIN_HEALTHY_MS - SHUTDOWN_DELAY_MS for earlier, later in pairwise(placed)]
    yield f"rolling update of {INSTANCES}: failed requests", traffic.pages.count(None)
    yield "  a step beyond the job's own waits, median ms", statistics.median(extra)
    yield "  the same, at most, ms", max(extra)
