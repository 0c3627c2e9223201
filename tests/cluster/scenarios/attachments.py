"""Attach, mount and release under faults, judged by the witness and by what was written to the disk."""

from __future__ import annotations

import ctypes
import re
import time

from rig import Agent, Cluster, sh, wait_for
from silence import power_off, volume_mounts
from storage import WRITE, Storage, job_spec
from witness.cloud import SECRETS
from witness.faults import START, Fault

QUICK_TO_NOTICE = 'min_heartbeat_ttl = "2s"\nheartbeat_grace = "4s"'
# As where a node has no vouchers: nothing but its return or a fence moves its volume.
ON_WORD_ALONE = QUICK_TO_NOTICE + "\nvolume_failover { by_time = false }"
SHARED = "multi-node-multi-writer"
IDLE = "trap exit TERM INT; test -d /data/. || exit 1; while sleep 0.2; do :; done"


def status(c: Cluster) -> str:
    return " ".join(c.own.run("volume", "status", "data").stdout.split())


def wait_status(c: Cluster, text: str) -> None:
    wait_for(f"{text!r} in the volume's status", lambda: text in status(c))


def events(c: Cluster, alloc: str) -> str:
    states = c.api(f"/v1/allocation/{alloc}")["TaskStates"] or {}
    return "\n".join(event["DisplayMessage"] for state in states.values() for event in state["Events"])


def target_of(client: Agent) -> str:
    (target,) = [point for point in volume_mounts(client) if "/per-alloc/" in point]
    return target


def scenario_busy_mount_is_never_detached(c: Cluster) -> None:
    store = Storage(c).deploy()
    disk = store.create()
    c.submit(job_spec())
    store.wait_writing(disk)
    with open(f"{target_of(c.clients[0])}/log"):
        store.stop()
        wait_status(c, "busy")
        refused = c.run("volume", "detach", "data", c.node(c.clients[0])["ID"], check=False)
        assert refused.returncode and "busy" in refused.stderr, refused
        time.sleep(3)
        assert store.disk(disk).devices and store.disk(disk).staged["c1"]
    store.check_released()


def scenario_attach_is_undone_though_the_plugin_answers_like_a_broken_connection(c: Cluster) -> None:
    """gRPC makes up these codes too. Taken for no answer, they would have the attach repeated for ever."""
    store = Storage(c).deploy()
    disk = store.create()
    for code in "UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED":
        store.faults.lift()
        store.faults.add(Fault("ControllerPublishVolume", error=code, after_work=True))
        c.submit(job_spec())
        wait_for(f"{code} as the plugin's answer", lambda code=code: f"failed with {code}" in str(store.volume()))
        assert store.disk(disk).holds()
        store.stop()
        store.check_released()


def scenario_cut_off_writer_keeps_its_volume_until_it_has_stopped(c: Cluster) -> None:
    store = Storage(c, clients=2, server_hcl=ON_WORD_ALONE).deploy()
    disk = store.create()
    old = store.start_on(c.clients[1], job_spec(), disk)
    c.clients[1].partition()
    wait_status(c, "berth node fence")
    (waiting,) = c.allocs("writer", "pending")
    wait_for("the reason as an event", lambda: "berth node fence" in events(c, waiting["ID"]))
    assert store.wait_writing(disk).alloc == old.alloc
    c.clients[1].heal()
    assert store.wait_writing(disk, besides=[old]).alloc == waiting["ID"]
    store.stop()
    store.check_released()


def scenario_powered_off_node_is_fenced_and_cleans_up_on_its_return(c: Cluster) -> None:
    store = Storage(c, clients=2, server_hcl=ON_WORD_ALONE).deploy()
    disk, dead = store.create(), c.clients[1]
    old = store.start_on(dead, job_spec(), disk)
    assert "connected" in c.own.run("node", "fence", "-yes", dead.name, check=False).stderr
    power_off(store, dead)
    store.fence(dead)
    wait_status(c, "berth node fence")
    c.own.run("node", "fence", "-yes", dead.name)
    new = store.wait_writing(disk, besides=[old])
    dead.heal()
    dead.start()
    wait_for("a clean node", lambda: not store.disk(disk).staged[dead.name])
    assert store.wait_writing(disk).alloc == new.alloc and len(store.stints(disk)) == 2
    store.stop()
    store.check_released()


def scenario_volume_is_detached_from_a_node_whose_record_is_gone(c: Cluster) -> None:
    store = Storage(c, clients=2, server_hcl=ON_WORD_ALONE).deploy()
    disk, dead = store.create(), c.clients[1]
    old = store.start_on(dead, job_spec(), disk)
    node_id = c.node(dead)["ID"]
    power_off(store, dead)
    store.fence(dead)
    wait_status(c, "berth node fence")
    c.api(f"/v1/node/{node_id}/purge", method="PUT")
    store.demand_secrets()
    fault = store.faults.add(Fault("ControllerUnpublishVolume", error="INTERNAL"))
    c.run("volume", "detach", "data", node_id)
    time.sleep(4)
    assert 2 <= len(store.cloud.ledger("call", "ControllerUnpublishVolume")) <= 7, "the retries do not back off"
    store.faults.lift(fault)
    store.wait_writing(disk, besides=[old])
    store.check_safe()


def scenario_reboot_mounts_again_before_the_task_starts(c: Cluster) -> None:
    store = Storage(c).deploy(monolith=True)
    disk, client = store.create(), c.clients[0]
    c.submit(job_spec(group_hcl='restart { delay = "1s" }'))
    old = store.wait_writing(disk)
    power_off(store, client)
    client.heal()
    client.start()
    assert store.wait_writing(disk).alloc == old.alloc and len(store.stints(disk)) == 2
    store.stop()
    store.check_released()


def scenario_zeroed_client_state_leaves_no_mount_or_writer_behind(c: Cluster) -> None:
    store = Storage(c).deploy(monolith=True)
    disk, client = store.create(), c.clients[0]
    c.submit(job_spec())
    old = store.wait_writing(disk)
    c.wait_running("writer")
    store.kill(client)
    databases = list((client.home / "data/client").glob("*.db*"))
    assert databases
    for file in databases:
        file.write_bytes(bytes(file.stat().st_size))
    client.start()
    store.wait_writing(disk, besides=[old])
    store.stop()
    store.check_released()


def scenario_server_killed_during_a_release_resumes_it(c: Cluster) -> None:
    store = Storage(c).deploy()
    disk, server = store.create(), c.servers[0]
    c.submit(job_spec())
    store.wait_writing(disk)
    fault = store.faults.add(Fault("ControllerUnpublishVolume", times=1, hang=True, error="INTERNAL"))
    store.stop("writer", "-purge")
    store.wait_call("ControllerUnpublishVolume", fault)
    c.run("system", "gc")
    store.kill(server)
    store.faults.lift(fault)
    store.revive(server)
    store.check_released()


def scenario_calls_wait_for_a_plugin_that_comes_back_late(c: Cluster) -> None:
    store = Storage(c).deploy()
    disk, client = store.create(), c.clients[0]
    c.submit(job_spec())
    writer = store.wait_writing(disk)
    fault = store.faults.add(Fault(START))
    wait_for("the plugins' crash", lambda: len(store.cloud.ledger("crashed")) == 2)
    store.kill(client)
    client.start()
    wait_for("unhealthy plugins", lambda: store.healthy() == (0, 0))
    assert store.wait_writing(disk).alloc == writer.alloc and len(store.stints(disk)) == 1
    store.stop()
    wait_status(c, "is not ready on the node")
    store.faults.lift(fault)
    store.check_released()


def scenario_second_job_waits_out_a_slow_stop_and_takes_over(c: Cluster) -> None:
    store = Storage(c, clients=2).deploy()
    disk = store.create()
    store.demand_secrets()
    slow_to_stop = WRITE.replace("LINES=10", "LINES=60")
    c.submit(job_spec(script=slow_to_stop, node=c.clients[0]))
    old = store.wait_writing(disk)
    c.submit(job_spec("second", node=c.clients[1]))
    wait_status(c, 'of job "writer" holds it')
    store.stop("writer", "-purge")
    c.run("system", "gc")
    store.wait_writing(disk, besides=[old])
    assert len(c.allocs("second")) == 1
    store.stop("second")
    store.check_released()
    for agent in c.servers + c.clients:
        log = (agent.home / "agent.log").read_text()
        assert not any(secret in log for secret in SECRETS.values()), f"{agent.name} logged a secret"


def scenario_many_allocations_share_one_staging(c: Cluster) -> None:
    store = Storage(c).deploy(monolith=True)
    store.create(mode=SHARED)
    store.faults.add(Fault("NodePublishVolume", times=2, error="ABORTED"))
    store.faults.add(Fault("NodeStageVolume", delay=0.5))
    c.submit(job_spec(script=IDLE, mode=SHARED, count=6))
    c.wait_running("writer", 6)
    assert len(c.allocs("writer")) == 6 and len(store.cloud.ledger("call", "NodeStageVolume")) == 1
    store.stop()
    store.check_released()


def scenario_dead_mount_is_reported_and_made_afresh(c: Cluster) -> None:
    store = Storage(c).deploy(monolith=True)
    store.create()
    c.submit(job_spec(script=IDLE))
    (alloc,) = c.wait_running("writer")
    target = target_of(c.clients[0])
    sh("umount", target)
    with open("/dev/fuse", "r+b", buffering=0) as server:  # Closing it is the death of the FUSE server.
        options = f"fd={server.fileno()},rootmode=40000,user_id=0,group_id=0".encode()
        assert ctypes.CDLL(None).mount(b"dead", target.encode(), b"fuse", 0, options) == 0
    wait_status(c, "the mount is dead")
    wait_for("the event", lambda: "berth alloc restart" in events(c, alloc["ID"]))
    c.run("alloc", "restart", alloc["ID"])
    wait_for("a sound mount", lambda: "dead" not in status(c) and re.search("Published|published", status(c)))
    c.wait_running("writer")
    assert "/cloud/disks/" in c.run("alloc", "exec", "-t=false", alloc["ID"], "cat", "/proc/self/mountinfo").stdout
    store.stop()
    store.check_released()
