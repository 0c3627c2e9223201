"""What no orchestrator can avoid on this machine, for each latency of the basic benchmarks. No agent runs here."""

from __future__ import annotations

import os
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.probes import SLEEPER, Figures, elapsed_ms, median_ms
from rig import Cluster

CHUNK = bytes(1 << 20)
LIST_BYTES = 6_700_000  # Of 10,000 allocations: as the API lists them, and as a server stores them.
STORED_BYTES = 7_000_000


def write_seconds(directory: Path, size: int) -> float:
    began = time.perf_counter()
    with (directory / "floor").open("wb", buffering=0) as file:
        for start in range(0, size, len(CHUNK)):
            file.write(CHUNK[: size - start])
        os.fdatasync(file.fileno())
    return time.perf_counter() - began


def read_seconds(files: list[Path]) -> float:
    began = time.perf_counter()
    for path in files:
        with path.open("rb", buffering=0) as file:
            while file.read(len(CHUNK)):
                pass
    return time.perf_counter() - began


def syncer(directory: Path) -> Callable[[], None]:
    """It writes a page that the file has already, which is the cheapest way to make anything durable."""
    file = os.open(directory / "page", os.O_WRONLY | os.O_CREAT)

    def sync() -> None:
        os.pwrite(file, CHUNK[:4096], 0)
        os.fdatasync(file)

    sync()
    return sync


def serve(body: bytes) -> int:
    """Answers every request with it. Returns the port."""
    listener = socket.create_server(("127.0.0.1", 0))
    reply = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)

    def answer() -> None:
        while True:
            with listener.accept()[0] as connection:
                connection.recv(65536)
                connection.sendall(reply)

    threading.Thread(target=answer, daemon=True).start()
    return int(listener.getsockname()[1])


def start_sleepers(count: int) -> float:
    """Milliseconds until that many shells have started and become sleepers."""
    began = time.perf_counter()
    sleepers = [subprocess.Popen(["/bin/sh", "-c", f"exec {SLEEPER} 999"]) for _ in range(count)]
    for sleeper in sleepers:
        while Path(f"/proc/{sleeper.pid}/comm").read_text().strip() != SLEEPER:
            time.sleep(0.001)
    took = (time.perf_counter() - began) * 1000
    for sleeper in sleepers:
        sleeper.kill()
        sleeper.wait()
    return took


def floors(cluster: Cluster) -> Figures:
    small, large = serve(b"{}"), serve(bytes(LIST_BYTES))

    def ask() -> None:
        with socket.create_connection(("127.0.0.1", small)) as connection:
            connection.sendall(b"GET / HTTP/1.1\r\n\r\n")
            connection.recv(65536)

    sync = median_ms(syncer(cluster.home), 101)
    start = median_ms(lambda: subprocess.run(["/bin/true"], check=True), 101)
    task = median_ms(lambda: subprocess.run(["/bin/sh", "-c", "date >/dev/null"], check=True), 101)
    trip = median_ms(ask, 101)
    yield from {"a sync, ms": sync, "a fork and exec, ms": start, "a shell that runs date, ms": task, "a request, ms": trip}.items()

    yield "cold start: 2 starts, 3 syncs, 2 requests, ms", 2 * start + 3 * sync + 2 * trip
    yield "submit to started: 2 syncs, 1 request, the task, ms", 2 * sync + trip + task
    yield "submit to reported: 3 syncs, 2 requests, 1 start, ms", 3 * sync + 2 * trip + start
    yield "job status: 1 start, 1 request, ms", start + trip
    yield "start 100 tasks: 3 syncs, the tasks, ms", 3 * sync + start_sleepers(100)
    yield "client restart: 1 start, 1 request, ms", start + trip
    yield "place 10000: their bytes written and synced, ms", write_seconds(cluster.home, STORED_BYTES) * 1000
    listing = ["curl", "-sf", "--noproxy", "*", "-o", "/dev/null", f"http://127.0.0.1:{large}/"]
    yield "list them: curl of as many bytes, ms", median_ms(lambda: subprocess.run(listing, check=True), 5)
    yield "server back: 1 start, their bytes read, 1 request, ms", start + trip + elapsed_ms(lambda: read_seconds([cluster.home / "floor"]))
