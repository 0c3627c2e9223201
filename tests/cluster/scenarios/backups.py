"""Snapshots of the cluster's state: by hand and on a schedule, and volumes after a restore."""

from __future__ import annotations

import json
import shutil
import socket
import time
from pathlib import Path

from jobspec import IDLE, boot, holds, http, job, lines, put_variable, task
from rig import Cluster, wait_for
from storage import Storage, job_spec
from witness.cloud import Habits

SHORT_SETTLING = 'restore_settling_time = "3s"'


def save(c: Cluster, *flags: str) -> Path:
    file = c.home / f"backup{''.join(flags)}.snap"
    c.run("operator", "snapshot", "save", *flags, str(file))
    return file


def restore(c: Cluster, file: Path) -> None:
    assert "Snapshot Restored" in c.run("operator", "snapshot", "restore", str(file)).stdout


def start_again(c: Cluster, wipe: bool) -> None:
    for server in c.servers:
        server.stop()
    for server in c.servers:
        if wipe:
            shutil.rmtree(server.home / "data")
        server.start()
    wait_for("leader", lambda: c.api("/v1/status/leader"))


def come_back_on_fresh_servers(c: Cluster) -> None:
    runs = c.home / "runs"
    c.submit(job("site", task(f"echo site >> {runs}; {IDLE}")))
    c.submit(job("once", task(f"echo once >> {runs}; until [ -e {c.home}/go ]; do sleep 0.1; done"), kind="batch"))
    put_variable(c, "db", password="hunter2")
    (site,) = c.wait_running("site")
    c.wait_running("once")
    file = save(c)
    (c.home / "go").touch()
    wait_for("finished batch work", lambda: c.allocs("once", "complete"))
    c.submit(job("later", task(IDLE)))
    c.wait_running("later")

    start_again(c, wipe=True)
    assert c.api("/v1/jobs") == []
    restore(c, file)
    wait_for("the end reported again", lambda: c.allocs("once", "complete"))
    c.submit(job("new", task(IDLE)))
    c.wait_running("new")

    start_again(c, wipe=False)
    assert {j["ID"] for j in c.api("/v1/jobs")} == {"site", "once", "new"}
    assert c.api("/v1/var/db")["Items"] == {"password": "hunter2"}
    assert [a["ID"] for a in c.wait_running("site")] == [site["ID"]]
    assert sorted(lines(runs)) == ["once", "site"]


def scenario_fresh_server_takes_over_the_running_work(c: Cluster) -> None:
    boot(c)
    come_back_on_fresh_servers(c)


def scenario_three_fresh_servers_take_over_the_running_work(c: Cluster) -> None:
    c.start_servers(3, server_hcl='snapshots { interval = "1s" }')
    c.add_client()
    come_back_on_fresh_servers(c)

    def shows_jobs(file: Path) -> bool:
        shown = c.own.run("operator", "snapshot", "inspect", "-json", str(file), check=False)
        return shown.returncode == 0 and any(s["Name"] == "jobs" and s["Count"] == 3 for s in json.loads(shown.stdout)["Stats"])

    for server in c.servers:
        files = server.home / "data/snapshots"
        wait_for(f"a snapshot on {server.name}", lambda files=files: any(map(shows_jobs, sorted(files.glob("*.snap"))[-1:])))
    for server in c.servers[1:]:
        server.stop()
    wait_for("no leader", lambda: http(f"{c.servers[0].address}/v1/jobs").status != 200)
    assert shows_jobs(save(c, "-stale"))


def scenario_bad_files_change_nothing(c: Cluster) -> None:
    client = boot(c)
    file = c.home / "own.snap"
    assert "secret" in c.own.run("operator", "snapshot", "save", f"-address={client.address}", str(file)).stdout
    assert file.stat().st_mode & 0o777 == 0o600
    assert "nodes" in c.own.run("operator", "snapshot", "inspect", str(file)).stdout
    put_variable(c, "later", kept="yes")

    good, bad = file.read_bytes(), c.home / "bad.snap"
    for content, reason in (b"", "empty"), (good[:-20], "cut short"), (good[:-8] + bytes(8), "damaged"), (b"job {}", "other file"):
        bad.write_bytes(content)
        for cli, command in (c, "restore"), (c.own, "inspect"):
            refused = cli.run("operator", "snapshot", command, str(bad), check=False)
            assert refused.returncode == 1 and reason in refused.stderr, refused
    assert "server's address" in c.run("operator", "snapshot", "restore", f"-address={client.address}", str(file), check=False).stderr

    bad.write_bytes(bytes(40 << 20))  # more than any other request may have
    assert "other file" in c.run("operator", "snapshot", "restore", str(bad), check=False).stderr
    with socket.create_connection((c.servers[0].ip, 4646), timeout=10) as connection:
        connection.sendall(f"PUT /v1/operator/snapshot HTTP/1.1\r\nHost: {c.servers[0].ip}\r\nContent-Length: {513 << 20}\r\n\r\n".encode())
        assert b" 413 " in connection.recv(100)
    assert c.api("/v1/var/later")["Items"] == {"kept": "yes"}

    failed = c.own.run("operator", "snapshot", "save", f"-address=http://{c.servers[0].ip}:1", f"{c.home}/none.snap", check=False)
    assert failed.returncode == 1 and not list(c.home.glob("none.snap*"))
    assert "exists" in c.run("operator", "snapshot", "save", str(file), check=False).stderr and file.read_bytes() == good


def scenario_schedule_keeps_its_interval_and_the_newest_files(c: Cluster) -> None:
    shelf = c.home / "shelf"
    shelf.write_text("in the way")
    c.start_servers(server_hcl=f'snapshots {{\n interval = "1s"\n retain = 2\n directory = "{shelf}"\n}}')
    server = c.servers[0]

    def names() -> list[str]:
        return sorted(file.name for file in shelf.glob(f"berth-{server.name}-*.snap"))

    def age() -> float:
        return float(next(g["Value"] for g in server.api("/v1/metrics")["Gauges"] if g["Name"] == "berth.snapshots.age_seconds"))

    wait_for("a logged failure", lambda: "scheduled snapshot failed" in (server.home / "agent.log").read_text())
    wait_for("a growing age", lambda: age() > 3)
    shelf.unlink()
    first = wait_for("a snapshot", names)[0]
    (shelf / "notes.snap").write_text("mine")
    wait_for("the oldest to go", lambda: first not in names() and len(names()) == 2)
    wait_for("a small age", lambda: age() < 2)
    assert (shelf / "notes.snap").exists()

    server.stop()
    kept, config = names(), server.home / "agent.hcl"
    config.write_text(config.read_text().replace(' interval = "1s"', ' interval = "1h"'))
    time.sleep(1)
    server.start()
    wait_for("leader", lambda: server.api("/v1/status/leader"))
    holds("no snapshot before its time", lambda: names() == kept, 2)
    restore(c, shelf / kept[-1])


def volume_status(c: Cluster) -> str:
    return " ".join(c.own.run("volume", "status", "data").stdout.split())


def wait_out_a_moved_writer(c: Cluster, habits: Habits) -> None:
    store = Storage(c, clients=2, server_hcl=SHORT_SETTLING, habits=habits).deploy()
    disk, (first, second) = store.create(), c.clients
    c.submit(job_spec(node=first))
    old = store.wait_writing(disk)
    file = save(c)
    c.submit(job_spec(node=second))
    moved = store.wait_writing(disk, besides=[old])

    second.partition()
    start_again(c, wipe=True)
    restore(c, file)
    wait_for("a replacement that waits", lambda: c.allocs("writer", "pending"))
    holds("one writer", lambda: len(store.stints(disk)) == 2, 6)
    assert f"berth node fence {c.node(second)['ID'][:8]}" in volume_status(c)
    assert store.wait_writing(disk).alloc == moved.alloc

    second.heal()
    assert store.wait_writing(disk, besides=[old, moved]).node == first.name
    store.stop()
    store.check_released()


def scenario_volume_that_moved_to_a_cut_off_node_gets_no_second_writer(c: Cluster) -> None:
    wait_out_a_moved_writer(c, Habits())


def scenario_nor_does_one_without_an_attach_step(c: Cluster) -> None:
    wait_out_a_moved_writer(c, Habits(attaches=False))


def scenario_database_that_never_moved_keeps_writing(c: Cluster) -> None:
    store = Storage(c, server_hcl='restore_settling_time = "1h"').deploy()
    disk = store.create()
    c.submit(job_spec())
    writer = store.wait_writing(disk)
    file = save(c)
    start_again(c, wipe=True)
    restore(c, file)
    store.demand_secrets()
    wait_for("only the settling time to be left", lambda: "settling time" in volume_status(c))
    c.own.run("operator", "snapshot", "settle")
    wait_for("a confirmed claim", lambda: "Waits For" not in volume_status(c))
    assert store.wait_writing(disk).alloc == writer.alloc and len(store.stints(disk)) == 1
    store.stop()
    store.check_released()
