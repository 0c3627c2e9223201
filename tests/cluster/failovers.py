"""The benchmark's lines about three servers: how fast they take writes, and how soon again after the leader dies."""

from __future__ import annotations

import json
import selectors
import socket
import statistics
import time
from collections.abc import Iterator
from itertools import count

from jobspec import IDLE, job, leader, parse, task, wait_voters
from rig import Agent, ApiError, Cluster, wait_for

CONNECTIONS = 48
REGISTRATIONS = 5000
KILLS = 7


def register_many(servers: list[Agent], body: str, prefix: str, total: int, connections: int) -> float:
    """Seconds until all are acknowledged. One thread and no HTTP library, so that the cores are left to the servers."""
    numbers, selector, answered = count(), selectors.DefaultSelector(), 0

    def send(connection: socket.socket) -> None:
        if (number := next(numbers)) < total:
            payload = body.replace("@ID@", f"{prefix}{number}")
            connection.sendall(f"PUT /v1/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(payload)}\r\n\r\n{payload}".encode())

    started = time.perf_counter()
    for number in range(connections):
        connection = socket.create_connection((servers[number % len(servers)].ip, 4646))
        selector.register(connection, selectors.EVENT_READ, bytearray())
        send(connection)
    while answered < total:
        for key, _ in selector.select():
            assert isinstance(key.fileobj, socket.socket)
            key.data.extend(piece := key.fileobj.recv(65536))
            assert piece, "a server closed the connection"
            head, found, rest = bytes(key.data).partition(b"\r\n\r\n")
            if found and len(rest) >= int(head.lower().split(b"content-length:")[1].split()[0]):
                assert head.startswith(b"HTTP/1.1 200"), rest
                key.data.clear()
                answered += 1
                send(key.fileobj)
    return time.perf_counter() - started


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


def three_servers(c: Cluster) -> Iterator[tuple[str, float]]:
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
