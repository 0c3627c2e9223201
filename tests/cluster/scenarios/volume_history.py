"""What the servers remember of each CSI volume."""

from __future__ import annotations

from jobspec import Json, boot, http, leader, wait_voters
from rig import Cluster, wait_for
from scenarios import local_volumes
from silence import QUICK, power_off, start_covered
from storage import Storage
from witness.faults import Fault


def history(c: Cluster) -> list[Json]:
    return c.api("/v1/volume/csi/data/history")


def scenario_failover_is_told_and_outlasts_the_leader(c: Cluster) -> None:
    store = Storage(c, clients=2, servers=3, server_hcl=QUICK).deploy()
    wait_voters(c)
    store.faults.add(Fault("NodePublishVolume", times=2, error="INTERNAL"))
    disk, old = start_covered(store, c.clients[1])
    power_off(store, c.clients[1])
    store.wait_writing(disk, besides=[old])
    told = wait_for("the second mount", lambda: [e["Kind"] for e in history(c)].count("mounted") == 2 and history(c))

    def on(node: str) -> list[str]:
        return [event["Kind"] for event in told if event["NodeName"] == node]

    assert on("") == ["registered"], told
    assert on("c2") == ["claimed", "attached", "failed", "mounted", "node-silent", "withdrawn", "fenced", "detached"], told
    assert on("c1") == ["claimed", "attached", "moved", "mounted"], told
    by_kind = {event["Kind"]: event for event in told}
    assert (by_kind["failed"]["Step"], by_kind["failed"]["Repeats"], by_kind["failed"]["AllocID"]) == ("mount", 1, old.alloc)
    assert (by_kind["fenced"]["Detail"], by_kind["moved"]["FromNode"]) == ("time", "c2")

    assert '"c2" is down' in by_kind["claimed"]["Detail"] and "node fence" not in by_kind["claimed"]["Detail"]

    leader(c).stop()
    assert wait_for("the history from a new leader", lambda: history(c))[:len(told)] == told


def scenario_is_bounded_and_ends_with_its_volume(c: Cluster) -> None:
    boot(c)
    local_volumes.wait_plugin(c)
    local_volumes.create(c)
    for number in range(35):
        c.own.submit(local_volumes.user(f"turn{number}", "true", kind="batch"))
    wait_for("every turn", lambda: all(job["Status"] == "dead" for job in c.api("/v1/jobs")))
    wait_for("the last detach", lambda: not (volume := local_volumes.volume(c))["Claims"] and not volume["Attachments"])
    told = history(c)
    newest = told[-1]["Serial"]
    assert newest > 100 and [event["Serial"] for event in told] == list(range(newest - 99, newest + 1))

    c.servers[0].stop()
    c.servers[0].start()
    assert wait_for("the history after a restart", lambda: history(c)) == told
    wait_for("the deletion", lambda: c.run("volume", "delete", "data", check=False).returncode == 0)
    assert http(f"{c.servers[0].address}/v1/volume/csi/data/history").status == 404
    local_volumes.create(c)
    assert [(event["Serial"], event["Kind"]) for event in history(c)] == [(1, "registered")]
