"""ephemeral_disk: a replacement takes over its predecessor's data."""

import hashlib
import io
import os
import random
import stat
import tarfile
from pathlib import Path

from jobspec import HTTP, block, boot, events, holds, http, job, task, wait_log
from rig import sh, wait_for

SHORT_HEARTBEATS = 'heartbeat_grace = "1s"\nmin_heartbeat_ttl = "2s"'


def keeper(c, version, node=None, **disk):
    """Adds a line to two files when it starts, and one more while it stops, once `release` exists."""
    files = "local/diary ../alloc/data/diary"
    farewell = f"until [ -e {c.home}/release ]; do sleep 0.1; done; echo stop{version} | tee -a {files}; exit 0"
    script = f"trap '{farewell}' INT; echo start{version} | tee -a {files}; while :; do sleep 0.1; done"
    pinned = block("constraint", attribute="${node.unique.name}", value=node) if node else ""
    return job("db", pinned, block("ephemeral_disk", **disk), block("update", max_parallel=0), task(script, 'kill_timeout = "30s"'))


def started(c, version):
    def running():
        return next((a for a in c.allocs("db", "running") if a["JobVersion"] == version and a["DesiredStatus"] == "run"), None)

    alloc = wait_for(f"version {version}", running)
    wait_log(c, alloc, f"start{version}")
    return alloc


def waiting(c, version, text="Waiting"):
    def found():
        return next((a for a in c.allocs("db", "pending") if a["JobVersion"] == version and text in story(c, a)), None)

    return wait_for(f"{text!r} in an event of version {version}", found)


def story(c, alloc):
    return "\n".join(event["DisplayMessage"] for event in events(c, alloc, "Ephemeral Disk"))


def root(c, alloc):
    return c.home / alloc["NodeName"] / "data/alloc" / alloc["ID"]


def diary(c, alloc):
    own, shared = ((root(c, alloc) / name / "diary").read_text() for name in ("main/local", "alloc/data"))
    assert own == shared
    return own.split()


def survey(top):
    found = {}
    for folder, folders, files in os.walk(top):
        for path in (Path(folder, name) for name in folders + files):
            info = path.lstat()
            content = hashlib.sha256(path.read_bytes()).digest() if stat.S_ISREG(info.st_mode) else path.is_symlink() and os.readlink(path)
            found[path.relative_to(top)] = (info.st_mode, info.st_uid, info.st_gid, int(info.st_mtime), content)
    return found


def scenario_sticky_keeps_the_last_words(c):
    c.start_servers()
    for _ in range(2):
        c.add_client("gc_max_allocs = 1")
    c.submit(keeper(c, 0, sticky=True))
    first = started(c, 0)
    for version in (1, 2):  # The first replacement is itself replaced while it waits.
        c.submit(keeper(c, version, sticky=True))
        waiting(c, version)
    home = next(client for client in c.clients if client.name == first["NodeName"])
    home.stop()
    home.start()
    (c.home / "release").touch()
    last = started(c, 2)
    assert last["NodeID"] == first["NodeID"]
    assert diary(c, last) == ["start0", "stop0", "start2"]

    c.submit(keeper(c, 3, node="c2" if home.name == "c1" else "c1", sticky=True))
    moved = started(c, 3)
    assert diary(c, moved) == ["start3"] and "migrate is off" in story(c, moved)


def scenario_migrate_copies_everything_but_mounts(c):
    home = boot(c, 'gc_disk_usage_threshold = 0.001\ngc_interval = "200ms"')
    c.add_client()
    c.submit(keeper(c, 0, "c1", migrate=True))
    first = started(c, 0)
    tree = root(c, first) / "alloc/data/tree"
    (tree / "empty").mkdir(parents=True)
    (tree / ("long é\n" * 20)).write_bytes(random.Random(1).randbytes(3 << 20))
    (tree / "tool").write_text("#!/bin/sh\n")
    os.chown(tree / "tool", 1234, 5678)
    (tree / "tool").chmod(0o4750)
    (tree / "empty").chmod(0o500)
    (c.home / "outside").mkdir()
    (c.home / "outside/private").write_text("not the task's")
    (tree / "link").symlink_to(c.home / "outside")
    before = survey(tree)
    (mount := root(c, first) / "main/local/mounted").mkdir()
    sh("mount", "--bind", c.home / "outside", mount)

    with HTTP.open(f"{c.servers[0].address}/v1/client/allocation/{first['ID']}/snapshot") as reply:
        archive = tarfile.open(fileobj=io.BytesIO(reply.read()))
    assert archive.extractfile("main/local/diary").read() == b"start0\n"
    assert f"alloc/data/tree/{'long é' + chr(10)}" in "".join(archive.getnames())
    assert not [name for name in archive.getnames() if "private" in name or "secrets" in name or "logs" in name]

    c.submit(keeper(c, 1, "c2", migrate=True))
    waiting(c, 1)
    c.clients[1].stop()
    (c.home / "release").touch()
    wait_for("end of the first", lambda: c.allocs("db", "complete"))
    c.run("system", "gc")
    home.api("/v1/client/gc")
    holds("the data is kept for its heir", (tree / "tool").exists, 1)
    c.clients[1].start()
    second = started(c, 1)
    assert diary(c, second) == ["start0", "stop0", "start1"] and "Took over" in story(c, second)
    assert survey(root(c, second) / "alloc/data/tree") == before
    assert os.listdir(root(c, second) / "main/local") == ["diary"]
    assert sorted(os.listdir(root(c, second))) == ["alloc", "main"]
    sh("umount", mount)
    wait_for("removal of the old directory", lambda: not root(c, first).exists())


def scenario_migrate_survives_crashes_on_both_sides(c):
    home = boot(c)
    heir = c.add_client()
    c.submit(keeper(c, 0, "c1", migrate=True))
    first = started(c, 0)
    data = random.Random(2).randbytes(16 << 20)
    (root(c, first) / "alloc/data/big").write_bytes(data)
    sh("tc", "qdisc", "add", "dev", "v-c2", "root", "tbf", "rate", "8mbit", "burst", "64k", "latency", "100ms")
    (c.home / "release").touch()
    c.submit(keeper(c, 1, "c2", migrate=True))
    second = waiting(c, 1, "Copying")

    def copied():
        return sum(file.stat().st_size for file in root(c, second).glob(".incoming-*/alloc/data/big"))

    for agent in (home, heir, c.servers[0]):
        wait_for("a copy under way", lambda: copied() > 1 << 20)
        agent.stop()
        agent.start()
        wait_for("a fresh copy", lambda: copied() < 1 << 20, step=0.02)
    sh("tc", "qdisc", "del", "dev", "v-c2", "root")
    assert started(c, 1)["ID"] == second["ID"]
    assert (root(c, second) / "alloc/data/big").read_bytes() == data
    assert diary(c, second) == ["start0", "stop0", "start1"]


def scenario_migrate_passes_over_a_lost_heir(c):
    c.start_servers(server_hcl=SHORT_HEARTBEATS)
    for _ in range(3):
        c.add_client()
    c.submit(keeper(c, 0, "c1", migrate=True))
    started(c, 0)
    c.submit(keeper(c, 1, "c2", migrate=True))
    waiting(c, 1)
    c.clients[1].stop()
    (c.home / "release").touch()
    c.submit(keeper(c, 2, "c3", migrate=True))
    assert diary(c, started(c, 2)) == ["start0", "stop0", "start2"]


def scenario_migrate_without_a_source_starts_empty(c):
    c.start_servers(server_hcl=SHORT_HEARTBEATS)
    home = c.add_client()
    other = c.add_client()
    c.submit(keeper(c, 0, "c1", migrate=True))
    started(c, 0)
    c.submit(keeper(c, 1, "c2", migrate=True))
    waiting(c, 1)
    home.stop()
    second = started(c, 1)
    assert diary(c, second) == ["start1"] and "its node is down" in story(c, second)
    assert http(f"{other.address}/v1/client/allocation/{second['ID']}/snapshot?handover=true").status == 409
