"""Plugins that are built otherwise than a cloud's block store."""

from __future__ import annotations

from jobspec import wait_shown
from rig import Cluster, wait_for
from storage import Storage, hcl_map, job_spec, volume_spec
from witness.cloud import VOLUME_CONTEXT, ZONE_KEY, Habits
from witness.faults import Fault

ON_WORD_ALONE = 'min_heartbeat_ttl = "2s"\nheartbeat_grace = "4s"\nvolume_failover { by_time = false }'
MIB = 1 << 20


def in_zone(zone: str) -> str:
    segments = hcl_map({f'"{ZONE_KEY}"': zone})
    return f"topology_request {{\nrequired {{\ntopology {{\nsegments = {segments}\n}}\n}}\n}}"


def scenario_zone_and_limit_decide_the_placement(c: Cluster) -> None:
    store = Storage(c, clients=2, habits=Habits(zones={"c1": "a", "c2": "b"}, max_volumes=1)).deploy()
    first, second = store.create("first", more=in_zone("b")), store.create("second", more=in_zone("b"))
    c.submit(job_spec("first", "first"))
    assert store.wait_writing(first).node == "c2"
    c.submit(job_spec("second", "second"))
    wait_shown(c, "whose max_volumes the node has reached", "job", "status", "second")
    store.faults.add(Fault("ControllerUnpublishVolume", times=1, delay=2))  # Until then the place is taken.
    store.stop("first")
    assert store.wait_writing(second).node == "c2"
    store.stop("second")
    store.check_released()


def scenario_without_a_controller_a_cut_off_writer_keeps_its_volume(c: Cluster) -> None:
    habits = Habits(controller=False, stages=False, says_ready=False)
    store = Storage(c, clients=2, server_hcl=ON_WORD_ALONE, habits=habits).deploy()
    with store.cloud.edit() as state:
        disk = store.cloud.add_disk(state, "share", MIB).id
    spec = volume_spec("data", external_id=disk, more=f"context {hcl_map(VOLUME_CONTEXT)}")
    c.run("volume", "register", "-", stdin=spec)
    old = store.start_on(c.clients[1], job_spec(), disk)
    c.clients[1].partition()
    wait_shown(c, "berth node fence", "job", "status", "writer")
    assert store.wait_writing(disk).alloc == old.alloc
    c.clients[1].heal()
    store.wait_writing(disk, besides=[old])
    store.stop()
    store.check_released()


def scenario_without_an_attach_step_it_grows_on_the_node_and_moves_with_no_controller(c: Cluster) -> None:
    store = Storage(c, clients=2, habits=Habits(attaches=False, expansion="node")).deploy()
    disk = store.create()
    old = store.start_on(c.clients[1], job_spec(), disk)
    store.create(capacity_min="5MiB")
    wait_for("the larger disk", lambda: store.disk(disk).size == 5 * MIB)
    store.stop("witness-controller", "-purge")
    c.run("node", "drain", "-enable", "-force", "-yes", c.node(c.clients[1])["ID"])
    assert store.wait_writing(disk, besides=[old]).node == "c1"
    store.stop()
    store.check_released()


def scenario_offline_expansion_follows_the_detach(c: Cluster) -> None:
    store = Storage(c, habits=Habits(expansion="offline")).deploy(monolith=True)
    disk = store.create()
    c.submit(job_spec())
    old = store.wait_writing(disk)
    refused = c.run("volume", "create", "-", stdin=volume_spec("data", capacity_min="5MiB"), check=False)
    assert refused.returncode == 1 and "not in use" in refused.stderr, refused
    store.faults.add(Fault("ControllerUnpublishVolume", times=1, delay=2))
    store.stop()
    store.create(capacity_min="5MiB")
    c.submit(job_spec())
    store.wait_writing(disk, besides=[old])
    wait_for("the node's expansion", lambda: [e.detail for e in store.cloud.ledger("expanded")] == [str(5 * MIB)])
    store.stop()
    store.check_released()


def scenario_register_reads_every_page_for_the_context(c: Cluster) -> None:
    store = Storage(c, habits=Habits(page_size=2)).deploy(monolith=True)
    with store.cloud.edit() as state:
        disks = [store.cloud.add_disk(state, f"disk{number}", MIB).id for number in range(5)]
    c.run("volume", "register", "-", stdin=volume_spec("data", external_id=disks[-1]))
    assert store.volume()["Context"] == VOLUME_CONTEXT
    store.check_safe()
