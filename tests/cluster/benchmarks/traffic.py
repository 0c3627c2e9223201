"""Many HTTP requests at once. One thread and no HTTP library, so that the cores are left to the servers."""

from __future__ import annotations

import resource
import selectors
import socket
import time
from collections.abc import Iterable, Iterator

from rig import Agent


def request(method: str, path: str, body: str = "") -> bytes:
    return f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


def is_whole(reply: bytearray) -> bool:
    head, found, rest = reply.partition(b"\r\n\r\n")
    if not found:
        return False
    if b"content-length:" not in head.lower():
        return rest.endswith(b"0\r\n\r\n")
    return len(rest) >= int(head.lower().split(b"content-length:")[1].split()[0])


class Connections:
    """Spread over the agents. Each carries one request at a time."""

    def __init__(self, agents: list[Agent], count: int) -> None:
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self.all = [socket.create_connection((agents[number % len(agents)].ip, 4646)) for number in range(count)]
        self.selector = selectors.DefaultSelector()
        for connection in self.all:
            self.selector.register(connection, selectors.EVENT_READ, bytearray())

    def answered(self) -> Iterator[socket.socket]:
        """Each connection, whenever it has had a whole answer. Every answer must be a success."""
        while True:
            for key, _ in self.selector.select():
                assert isinstance(key.fileobj, socket.socket)
                key.data.extend(piece := key.fileobj.recv(65536))
                assert piece, "an agent closed the connection"
                if is_whole(key.data):
                    assert key.data.startswith(b"HTTP/1.1 200"), key.data
                    key.data.clear()
                    yield key.fileobj

    def close(self) -> None:
        self.selector.close()
        for connection in self.all:
            connection.close()


def send_all(agents: list[Agent], requests: Iterable[bytes], width: int) -> float:
    """Seconds until all are answered, on `width` connections."""
    started = time.perf_counter()
    connections, left, in_flight = Connections(agents, width), iter(requests), 0
    for connection, text in zip(connections.all, left):
        connection.sendall(text)
        in_flight += 1
    answered = connections.answered()
    while in_flight:
        connection = next(answered)
        if text := next(left, b""):
            connection.sendall(text)
        else:
            in_flight -= 1
    connections.close()
    return time.perf_counter() - started


def register_many(servers: list[Agent], body: str, prefix: str, total: int, width: int) -> float:
    """Each job is `body` with a name of its own in place of @ID@."""
    return send_all(servers, (request("PUT", "/v1/jobs", body.replace("@ID@", f"{prefix}{n}")) for n in range(total)), width)
