"""What the benchmarks measure with: clocks, memory, and requests whose answers are timed."""

from __future__ import annotations

import os
import re
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

from rig import Agent, wait_for

Figures = Iterator[tuple[str, float]]
SLEEPER = "sleep"
NOT_OURS = (SLEEPER, "dockerd", "containerd", "docker-proxy")
PATIENCE_S = 600


def elapsed_ms(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def median_ms(action: Callable[[], object], times: int) -> float:
    return statistics.median(elapsed_ms(action) for _ in range(times))


def seconds_until(what: str, condition: Callable[[], object], since: float) -> float:
    wait_for(what, condition, PATIENCE_S, 0.01)
    return time.monotonic() - since


def orchestrator_mib() -> float:
    """Proportional set size of every process in the sandbox but the tasks, the engine and this script."""
    total_kib = 0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if int(process.name) in (1, os.getpid()) or (process / "comm").read_text().strip().startswith(NOT_OURS):
                continue
            total_kib += sum(map(int, re.findall(r"^Pss:\s+(\d+)", (process / "smaps_rollup").read_text(), re.M)))
        except OSError:
            continue
    return total_kib / 1024


def proc_of(agent: Agent) -> Path:
    assert agent.process
    return Path(f"/proc/{agent.process.pid}")


def status_of(agent: Agent, field: str) -> int:
    return int(re.findall(rf"^{field}:\s+(\d+)", (proc_of(agent) / "status").read_text(), re.M)[0])


def peak_mib(agent: Agent) -> float:
    return status_of(agent, "VmHWM") / 1024


def cpu_seconds(process: Path) -> float:
    """Of its present threads, to the nanosecond."""
    return sum(int(file.read_text().split()[0]) for file in process.glob("task/*/schedstat")) / 1e9


def nodes_marked_down(server: Agent) -> int:
    return (server.home / "agent.log").read_bytes().count(b"missed its heartbeat")


def percentile_99(samples: list[float]) -> float:
    return statistics.quantiles(samples, n=100, method="inclusive")[-1]


@contextmanager
def timed_requests(agent: Agent, path: str, body: str | None = None) -> Iterator[list[float]]:
    """Repeats a request, a PUT if it has a body, and gathers the milliseconds that each took.

    One is due every 20 ms. Those that a slow answer holds back count from when they were due, so a stall weighs by its length.
    """
    took: list[float] = []
    is_over = threading.Event()
    pace = 0.02

    def repeat() -> None:
        connection = HTTPConnection(agent.ip, 4646, timeout=PATIENCE_S)
        while len(took) < 2 or not is_over.wait(pace):
            began = time.monotonic()
            connection.request("PUT" if body else "GET", path, body)
            reply = connection.getresponse()
            text = reply.read()
            assert reply.status == 200, text
            seconds = time.monotonic() - began
            took.extend((seconds - missed * pace) * 1000 for missed in range(int(seconds / pace) + 1))

    with ThreadPoolExecutor(1) as pool:
        caller = pool.submit(repeat)
        try:
            yield took
        finally:
            is_over.set()
        caller.result()
