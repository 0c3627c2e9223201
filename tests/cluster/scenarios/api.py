"""The server's HTTP API as programs use it, and as they misuse it."""

from __future__ import annotations

import socket
from pathlib import Path
from urllib.parse import quote

from jobspec import IDLE, QUICK_UPDATE, block, boot, http, ids, job, parse, task, wait_deployment, wait_status
from rig import Cluster, sh, wait_for


def raw_exchange(host: str, request: bytes) -> bytes:
    """The status line that these bytes get."""
    with socket.create_connection((host, 4646), timeout=10) as connection:
        connection.sendall(request)
        return connection.makefile("rb").readline()


def scenario_paging_and_filters(c: Cluster) -> None:
    boot(c)
    for number in range(5):
        c.submit(job(f"job{number}", task(IDLE), top=block("meta", parity=str(number % 2))))
        c.wait_running(f"job{number}")
    base = c.servers[0].address

    def pages(path: str) -> list[list[str]]:
        found, token = [], ""
        while True:
            reply = http(f"{base}{path}&next_token={quote(token)}")
            assert reply.status == 200, reply.text
            found.append([item.get("JobID", item["ID"]) for item in reply.json()])
            if not (token := reply.headers["X-Nomad-NextToken"]):
                return found

    assert pages("/v1/jobs?per_page=2") == [["job0", "job1"], ["job2", "job3"], ["job4"]]
    assert pages("/v1/allocations?per_page=3&reverse=true") == [["job4", "job3", "job2"], ["job1", "job0"]]
    assert pages("/v1/jobs?filter=" + quote('Meta.parity == "1"')) == [["job1", "job3"]]
    assert pages("/v1/allocations?filter=" + quote('ClientStatus == "running" and JobID matches "[02]$"')) == [["job0", "job2"]]
    assert pages("/v1/jobs?prefix=job3") == [["job3"]]
    assert http(f"{base}/v1/jobs?filter=" + quote("Status ==")).status == 400

    (alloc,) = c.allocs("job1")
    assert ids(c.api(f"/v1/allocations?prefix={alloc['ID'][:8]}")) == {alloc["ID"]}
    assert c.api("/v1/search", {"Prefix": alloc["ID"][:8], "Context": "all"})["Matches"]["allocs"] == [alloc["ID"]]


def scenario_versions_and_garbage(c: Cluster) -> None:
    client = boot(c)
    for version, word in enumerate(("one", "two")):
        c.submit(job("site", QUICK_UPDATE, task(f"echo {word}; {IDLE}")))
        wait_deployment(c, "site", version)
    assert [(v["Version"], v["Stable"]) for v in c.api("/v1/job/site/versions")["Versions"]] == [(1, True), (0, True)]
    assert "echo one" in c.api("/v1/job/site/submission?version=0")["Source"]

    (old,) = wait_status(c, "site", "complete")
    directory = client.home / "data/alloc" / old["ID"]
    assert directory.exists()
    c.run("system", "gc")
    assert [a["ClientStatus"] for a in c.allocs("site")] == ["running"]
    wait_for("removal of the collected allocation's directory", lambda: not directory.exists())


def scenario_malformed_requests_harm_nothing(c: Cluster) -> None:
    c.start_servers()
    host = c.servers[0].ip

    def put(body: bytes, path: bytes = b"/v1/jobs") -> bytes:
        return b"PUT %s HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s" % (path, len(body), body)

    requests = [
        b"\x16\x03\x01\x02\x00\x01\r\n\r\n",
        b"GET /v1/jobs HTTP/9\r\n\r\n",
        b"GET /v1/job/%zz HTTP/1.1\r\nHost: x\r\n\r\n",
        b"PUT /v1/jobs HTTP/1.1\r\nHost: x\r\nContent-Length: -1\r\n\r\n",
        b"PUT /v1/jobs HTTP/1.1\r\nHost: x\r\nContent-Length: 99999999999\r\n\r\n",
        b"PUT /v1/jobs HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
        put(b'{"Job": '),
        put(b"[" * 200_000),
        put(b'{"Job": {"ID": "a\\u0000b", "TaskGroups": [{"Tasks": [null]}]}}'),
        put(b'{"Job": {"ID": "\xff"}}'),
        put(b'{"Job": {"Priority": 1e99}}'),
        put(b'{"JobHCL": "job \\"a\\" { meta = { x = length(range(1e9)) } }"}', b"/v1/jobs/parse"),
    ]
    for request in requests:
        status = raw_exchange(host, request)
        assert status.startswith(b"HTTP/1.1 4"), f"{request[:70]!r} got {status!r}"
    assert c.api("/v1/jobs") == []


def fill(folder: Path) -> Path:
    filler = folder / "filler"
    with filler.open("wb", buffering=0) as file:
        try:
            while True:
                file.write(b"x" * 4096)
        except OSError:
            return filler


def scenario_full_disk_loses_nothing(c: Cluster) -> None:
    data = c.home / "s1/data"
    small = c.home / "small"
    small.mkdir()
    sh("mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", small)
    boot(c)
    server = c.servers[0]
    server.stop()
    sh("cp", "-a", f"{data}/.", small)
    sh("mount", "--bind", small, data)
    server.start()
    spec = wait_for("server", lambda: parse(c, job("x", task(IDLE), count=0)))["Job"]

    def register(name: str) -> int:
        return http(f"{server.address}/v1/jobs", {"Job": {**spec, "ID": name, "Name": name}}).status

    assert register("before") == 200
    filler = fill(small)
    statuses = {f"job{number}": register(f"job{number}") for number in range(300)}
    assert set(statuses.values()) - {200} == {500}, "the disk never filled up"
    acknowledged = {name for name, status in statuses.items() if status == 200} | {"before"}
    assert ids(c.api("/v1/jobs")) == acknowledged, "a refused job is visible, or an accepted one is not"

    filler.unlink()
    c.submit(job("after", task(IDLE)))
    c.wait_running("after")
    server.stop()
    server.start()
    assert ids(wait_for("job list", lambda: c.api("/v1/jobs"))) == acknowledged | {"after"}
