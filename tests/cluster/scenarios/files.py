"""An allocation's files and logs, through a server and directly at the client."""

from __future__ import annotations

import base64
import json
import os
import subprocess
from pathlib import Path

from jobspec import HTTP, IDLE, NO_RETRY, Json, block, boot, http, job, logs, task, wait_log, wait_status
from rig import Agent, Cluster, wait_for

LINES = 500_000  # About 3.2 MiB, so four files of 1 MiB.


def fs_url(agent: Agent, verb: str, alloc: Json, query: str) -> str:
    return f"{agent.address}/v1/client/fs/{verb}/{alloc['ID']}?{query}"


def numbers(first: int, last: int) -> str:
    return "".join(f"{number}\n" for number in range(first, last + 1))


def frames(text: str) -> list[Json]:
    return [json.loads(part + "}") for part in text.split("}")[:-1]]


def content(text: str) -> str:
    return b"".join(base64.b64decode(frame.get("Data", "")) for frame in frames(text)).decode()


def await_file(file: Path) -> str:
    """A shell command that waits until the scenario creates `file`."""
    return f"until [ -e {file} ]; do sleep 0.1; done"


def start_command(c: Cluster, output: Path, *argv: str) -> subprocess.Popen[bytes]:
    env = {**os.environ, "NOMAD_ADDR": c.servers[0].address, "CHECKPOINT_DISABLE": "1"}
    with output.open("wb") as file:
        return subprocess.Popen([c.cli, *argv], stdin=subprocess.DEVNULL, stdout=file, env=env)


def scenario_logs_across_rotation(c: Cluster) -> None:
    client = boot(c)
    script = f"seq {LINES}; echo problem >&2"
    whole = task(script, block("logs", max_files=10, max_file_size=1))
    pruned = task(script, block("logs", max_files=2, max_file_size=1), name="pruned")
    quiet = task(script, block("logs", disabled=True), name="quiet")
    c.submit(job("chatty", whole, pruned, quiet, kind="batch"))
    (alloc,) = wait_status(c, "chatty", "complete")
    everything = numbers(1, LINES)

    assert logs(c, alloc) == everything
    assert logs(c, alloc, "-stderr") == "problem\n"
    assert logs(c, alloc, "-tail", "-n", "3") == numbers(LINES - 2, LINES)
    assert logs(c, alloc, "-tail", "-c", "1500000") == everything[-1_500_000:]
    left = logs(c, alloc, name="pruned")
    assert 2**20 < len(left) <= 2 * 2**20 and everything.endswith(left), f"{len(left)} bytes are left"

    for agent in (c.servers[0], client):
        url = fs_url(agent, "logs", alloc, "task=main&type=stdout")
        framed = http(url).text
        assert content(framed) == everything
        assert {frame["File"] for frame in frames(framed) if frame} == {f"alloc/logs/main.stdout.{n}" for n in range(4)}
        assert http(f"{url}&plain=true&offset=2500000").text == everything[2_500_000:]
        assert http(f"{url}&plain=true&origin=end&offset=2500000").text == everything[-2_500_000:]
        assert http(fs_url(agent, "logs", alloc, "task=quiet&type=stdout")).status == 404
        assert http(fs_url(agent, "logs", alloc, "task=absent&type=stdout")).status == 400


def scenario_followed_log_ends_with_its_task(c: Cluster) -> None:
    client = boot(c)
    go = c.home / "go"
    script = f"echo 0; {await_file(go)}; seq {LINES}"
    c.submit(job("chatty", NO_RETRY, task(script, block("logs", max_files=10, max_file_size=1)), kind="batch"))
    (alloc,) = c.wait_running("chatty")
    wait_log(c, alloc, "0")

    output = c.home / "followed"
    command = start_command(c, output, "alloc", "logs", "-f", "-stdout", alloc["ID"], "main")
    query = "task=main&type=stdout&follow=true"
    streams = [HTTP.open(fs_url(agent, "logs", alloc, query), timeout=30) for agent in (c.servers[0], client)]
    beginnings = []
    for stream in streams:
        seen = b""
        while b"{}" not in seen:
            piece = stream.read1()
            assert piece, "the stream ended before its first heartbeat"
            seen += piece
        beginnings.append(seen)
    wait_for("first line", lambda: output.read_text() == "0\n")

    go.touch()
    for stream, seen in zip(streams, beginnings):
        assert content((seen + stream.read()).decode()) == numbers(0, LINES)
    assert command.wait(30) == 0
    assert output.read_text() == numbers(0, LINES)


def scenario_followed_log_outlasts_a_restart(c: Cluster) -> None:
    client = boot(c)
    c.submit(job("phoenix", task(f"echo started; {IDLE}")))
    (alloc,) = c.wait_running("phoenix")
    wait_log(c, alloc, "started")

    def open_logs() -> int:
        assert client.process
        return sum("main.stdout" in os.path.realpath(fd) for fd in Path(f"/proc/{client.process.pid}/fd").iterdir())

    query = "task=main&type=stdout&follow=true&plain=true"
    streams = [HTTP.open(fs_url(agent, "logs", alloc, query), timeout=30) for agent in (c.servers[0], client)]
    assert [stream.readline() for stream in streams] == [b"started\n"] * 2
    c.run("alloc", "restart", alloc["ID"])
    assert [stream.readline() for stream in streams] == [b"started\n"] * 2
    output = c.home / "followed"
    command = start_command(c, output, "alloc", "logs", "-f", alloc["ID"])
    wait_for("earlier lines from a plain -f", lambda: output.read_text().split() == ["started"] * 2, 15)
    command.kill()
    assert open_logs() >= 2
    for stream in streams:
        stream.close()
    wait_for("release of the log once its readers have gone", lambda: open_logs() == 0, 15)


def scenario_read_and_follow_files(c: Cluster) -> None:
    client = boot(c)
    grow, remove = c.home / "grow", c.home / "remove"
    script = (
        "seq 100 > local/n; echo '<html><script></script>' > local/page.html; mkfifo local/pipe; echo ready; "
        f"{await_file(grow)}; echo 101 >> local/n; {await_file(remove)}; rm local/n; {IDLE}"
    )
    c.submit(job("writer", task(script)))
    (alloc,) = c.wait_running("writer")
    wait_log(c, alloc, "ready")

    def fs(*flags: str, path: str = "main/local/n") -> str:
        return c.run("alloc", "fs", *flags, alloc["ID"], path).stdout

    assert fs() == numbers(1, 100)
    assert fs("-tail", "-n", "2") == numbers(99, 100)
    assert fs("-tail", "-c", "4") == "100\n"
    assert "-rw-" in fs("-stat")
    assert "page.html" in fs(path="main/local") and "alloc/" in fs(path="/")

    for agent in (c.servers[0], client):
        assert http(fs_url(agent, "readat", alloc, "path=main/local/n&offset=2&limit=4")).text == "2\n3\n"
        page = http(fs_url(agent, "cat", alloc, "path=main/local/page.html"))
        assert (page.headers.get_content_type(), page.headers.get_all("X-Content-Type-Options")) == ("text/plain", ["nosniff"])
        assert http(fs_url(agent, "cat", alloc, "path=main/local/pipe")).status == 400
        assert http(fs_url(agent, "cat", alloc, "path=main/local/absent")).status == 404
        assert http(fs_url(agent, "ls", {"ID": "00000000-0000-0000-0000-000000000000"}, "")).status == 404

    output = c.home / "followed"
    command = start_command(c, output, "alloc", "fs", "-f", "-tail", "-c", "4", alloc["ID"], "main/local/n")
    stream = HTTP.open(fs_url(c.servers[0], "stream", alloc, "path=main/local/n"), timeout=30)
    wait_for("tail of the file", lambda: output.read_text() == "100\n")
    grow.touch()
    wait_for("appended line", lambda: output.read_text() == "100\n101\n")
    remove.touch()
    framed = stream.read().decode()
    assert (content(framed), frames(framed)[-1]["FileEvent"]) == (numbers(1, 101), "file deleted")
    command.wait(30)


def scenario_confinement(c: Cluster) -> None:
    client = boot(c)
    outside = c.home / "outside"
    outside.write_text("hunter2")
    links = {"key": "../secrets/key", "vault": "../secrets", "out": str(outside), "up": "../../..", "near": "plain"}
    linking = "; ".join(f"ln -s {target} local/{name}" for name, target in links.items())
    script = f"echo hunter2 > secrets/key; echo fine > local/plain; {linking}; echo ready; {IDLE}"
    c.submit(job("vaulted", task(script)))
    (alloc,) = c.wait_running("vaulted")
    wait_log(c, alloc, "ready")

    refused = ["main/secrets", "main/secrets/key", "main/secrets/absent", "main/private", "alloc/../main/secrets/key", ".."]
    refused += [f"main/local/{name}" for name in ("key", "vault", "vault/key", "out", "up")]
    for agent in (c.servers[0], client):
        assert http(fs_url(agent, "cat", alloc, "path=main/local/near")).text == "fine\n"
        for path in refused:
            for verb in ("ls", "stat", "cat", "readat", "stream"):
                reply = http(fs_url(agent, verb, alloc, f"offset=0&path={path}"))
                assert reply.status == 403, f"{verb} {path} at {agent.name}: {reply.status} {reply.text}"
    done = c.run("alloc", "fs", alloc["ID"], "main/local/key", check=False)
    assert done.returncode == 1 and "hunter2" not in done.stdout + done.stderr
