"""One file specifies a CSI volume, and no command takes one volume, name or disk for another."""

from __future__ import annotations

import json
import re
import threading

from rig import Cluster, wait_for
from storage import PLUGIN, Storage, hcl_map, job_spec, volume_spec
from witness.cloud import SECRETS, VOLUME_CONTEXT
from witness.faults import Fault

MIB = 1 << 20
FLAGS = 'mount_options {\n fs_type = "ext4"\n mount_flags = ["noatime"]\n}'


def refusal(cluster: Cluster, *argv: str, stdin: str = "") -> str:
    done = cluster.run("volume", *argv, stdin=stdin, check=False)
    assert done.returncode, f"{argv} succeeded: {done.stdout}"
    return " ".join((done.stdout + done.stderr).split())


def live_disks(store: Storage) -> list[str]:
    return [disk.id for disk in store.cloud.read().disks.values() if not disk.deleted]


def scenario_same_file_again_changes_nothing(cluster: Cluster) -> None:
    """The external ID, the context, the secrets and the mount flags survive each way of submitting again."""
    store = Storage(cluster).deploy()
    store.demand_secrets()
    file = volume_spec("data", more=FLAGS, capacity_min="1MiB")
    disk = store.create(more=FLAGS, capacity_min="1MiB")
    before = store.volume()
    texts = [file]
    if cluster.cli == cluster.binary:
        texts += [cluster.run("volume", "status", flag, "data").stdout for flag in ("-json", "-hcl")]
        assert not any(hidden in text for text in texts[1:] for hidden in (*SECRETS.values(), "noatime"))
    for text in texts:
        for verb in "create", "register":
            cluster.run("volume", verb, "-", stdin=text)
            assert store.volume()["ModifyIndex"] == before["ModifyIndex"], f"{verb} changed the volume: {text}"
    assert (before["ExternalID"], before["Context"]) == (disk, VOLUME_CONTEXT)
    cluster.run("volume", "snapshot", "create", "data", "nightly")
    cluster.run("volume", "delete", "data")
    assert not live_disks(store)
    store.check_safe()


def scenario_register_finds_the_disk_and_its_context(cluster: Cluster) -> None:
    store = Storage(cluster).deploy()
    with store.cloud.edit() as state:
        disk = store.cloud.add_disk(state, "made-elsewhere", 2 * MIB).id
    said = refusal(cluster, "register", "-", stdin=volume_spec("data"))
    assert all(words in said for words in ("external_id", "volume create", disk)), said
    assert "no disk with the external_id" in refusal(cluster, "register", "-", stdin=volume_spec("data", external_id="x"))
    cluster.run("volume", "register", "-", stdin=volume_spec("data", external_id=disk))
    assert (store.volume()["Context"], store.volume()["Capacity"]) == (VOLUME_CONTEXT, 2 * MIB)
    store.check_safe()


def scenario_server_crash_during_create_leaks_no_disk(cluster: Cluster) -> None:
    """The plugin makes the disk while the server is dead, and nobody submits the file again."""
    store = Storage(cluster).deploy()
    fault = store.faults.add(Fault("CreateVolume", hang=True, times=1))
    asking = threading.Thread(
        target=lambda: cluster.run("volume", "create", "-", stdin=volume_spec("data"), check=False))
    asking.start()
    store.wait_call("CreateVolume", fault)
    store.kill(cluster.servers[0])
    asking.join()
    store.faults.lift()
    disks = wait_for("the disk", lambda: live_disks(store))
    store.revive(cluster.servers[0])
    assert [wait_for("the external ID", lambda: store.volume()["ExternalID"])] == disks == live_disks(store)
    store.check_safe()


def scenario_delete_while_creating_leaks_no_disk(cluster: Cluster) -> None:
    store = Storage(cluster).deploy()
    store.faults.add(Fault("CreateVolume", error="INTERNAL", after_work=True))
    assert "The work goes on" in refusal(cluster, "create", "-", stdin=volume_spec("data"))
    assert len(live_disks(store)) == 1 and store.volume()["Intent"] == "creating"
    if cluster.cli == cluster.binary:
        shown = cluster.run("volume", "status", "data").stdout
        assert "creating" in shown and "injected fault" in shown, shown
    store.faults.lift()
    cluster.run("volume", "delete", "data")
    assert not live_disks(store) and not cluster.api("/v1/volumes?type=csi")


def scenario_a_prefix_never_picks_the_wrong_volume(cluster: Cluster) -> None:
    store = Storage(cluster).deploy()
    disks = {volume: store.create(volume) for volume in ("data", "data[0]", "logs")}
    for volume, disk in disks.items():
        assert disk in cluster.run("volume", "status", volume).stdout
    assert disks["logs"] in cluster.run("volume", "status", "lo").stdout
    assert "data[0]" in refusal(cluster, "status", "da")
    cluster.run("volume", "delete", "data")
    if cluster.cli == cluster.binary:
        for command in ["delete"], ["deregister"], ["snapshot", "create"]:
            assert "takes no prefix" in refusal(cluster, *command, "data")
        assert 'the external ID of the volume with the ID "logs"' in refusal(cluster, "delete", disks["logs"])
    assert sorted(live_disks(store)) == sorted([disks["data[0]"], disks["logs"]])


def scenario_any_prefix_deletes_a_host_volume_unless_it_may_mean_a_csi_volume(cluster: Cluster) -> None:
    if cluster.cli != cluster.binary:  # Nomad's needs -type host.
        return
    cluster.start_servers()
    cluster.add_client()
    cluster.run("volume", "create", "-", stdin='type = "host"\nname = "files"\nplugin_id = "mkdir"')
    (host,) = cluster.api("/v1/volumes?type=host")
    start = host["ID"][0]
    cluster.run("volume", "create", "-", stdin=volume_spec("logs", name=f"{start}-x", plugin_id="local", capacity_min="16MiB"))
    assert 'the CSI volume with the ID "logs"' in refusal(cluster, "delete", start)
    cluster.run("volume", "delete", "logs")
    cluster.run("volume", "delete", start)
    assert not cluster.api("/v1/volumes?type=host")


def scenario_status_shows_the_holder_and_delete_waits_for_the_release(cluster: Cluster) -> None:
    store = Storage(cluster).deploy()
    disk = store.create()
    cluster.submit(job_spec())
    writer = store.wait_writing(disk)
    cluster.wait_running("writer")
    shown = cluster.run("volume", "status", "data").stdout
    assert all(words in shown for words in ("data-disk", disk, writer.alloc[:8])), shown
    assert disk in cluster.run("volume", "status", "-type=csi", "-verbose").stdout
    assert PLUGIN in cluster.run("alloc", "status", "-verbose", writer.alloc).stdout
    node = cluster.run("node", "status", "-verbose", cluster.node(cluster.clients[0])["ID"]).stdout
    assert re.search(r"CSI Volumes\n.*\ndata ", node), node
    assert writer.alloc[:8] in refusal(cluster, "deregister", "-force", "data", stdin="y\n")
    store.faults.add(Fault("ControllerUnpublishVolume", delay=1))
    store.stop()
    cluster.run("volume", "delete", "data")
    assert not live_disks(store)
    store.check_safe()


def scenario_a_job_creates_its_volumes_and_leaves_them(cluster: Cluster) -> None:
    store = Storage(cluster).deploy()
    create = "create " + hcl_map({"plugin_id": PLUGIN, "capacity_min": "2MiB"})

    def submit(count: int) -> list[str]:
        file = job_spec(count=count, per_alloc=True).replace('volume "data" {', 'volume "data" {\n' + create)
        cluster.api("/v1/jobs", {"Job": cluster.api("/v1/jobs/parse", {"JobHCL": file}, "POST")}, "PUT")
        cluster.wait_running("writer", count)
        return [store.volume(f"data[{index}]")["ExternalID"] for index in range(count)]

    first = submit(1)
    disks = submit(2)
    assert disks[:1] == first and all(store.disk(disk).size == 2 * MIB for disk in disks)
    store.wait_writing(disks[1])
    store.stop("writer", "-purge")
    store.check_released()
    cluster.run("system", "gc")
    assert sorted(live_disks(store)) == sorted(disks)


def scenario_built_in_disks_stay_with_their_node(cluster: Cluster) -> None:
    """A restore and a clone go to the node of their source, and a list has the snapshots of every node."""
    cluster.start_servers()
    for _ in range(2):
        cluster.add_client()
    wait_for("the built-in plugin", lambda: [p for p in cluster.api("/v1/plugins?type=csi") if p["NodesHealthy"] == 2])

    def create(volume: str, **source: str) -> tuple[str, str]:
        cluster.run("volume", "create", "-", stdin=volume_spec(volume, plugin_id="local", capacity_min="16MiB", **source))
        made = cluster.api(f"/v1/volume/csi/{volume}")
        return made["ExternalID"], made["Topologies"][0]["Segments"]["berth.node"]

    (_, first_node), (disk, node) = create("a"), create("b")
    assert first_node != node, "both disks went to one node"
    for volume in "a", "b":
        cluster.run("volume", "snapshot", "create", volume, f"of-{volume}")
    listed = {s["SourceVolumeID"]: s["ID"] for s in cluster.api("/v1/volumes/snapshot?plugin_id=local")["Snapshots"]}
    assert create("restored", snapshot_id=listed["b"])[1] == create("clone", clone_id=disk)[1] == node

    cluster.run("volume", "deregister", "b")
    cluster.run("volume", "register", "-", stdin=volume_spec("again", plugin_id="local", external_id=disk))
    assert node in json.dumps(cluster.api("/v1/volume/csi/again")["Topologies"])
    for snapshot in listed.values():
        cluster.run("volume", "snapshot", "delete", "local", snapshot)
    for volume in "a", "again", "restored", "clone":
        cluster.run("volume", "delete", volume)
    if cluster.cli == cluster.binary:  # Nomad's examples name a plugin that does not exist.
        for name, flags in ("volume.hcl", []), ("volume.json", ["-json"]):
            cluster.run("volume", "init", "-type", "csi", *flags)
            cluster.run("volume", "create", name)
            cluster.run("volume", "delete", "example")
    assert not cluster.api("/v1/volumes/external?plugin_id=local")["Volumes"]
    assert not cluster.api("/v1/volumes/snapshot?plugin_id=local")["Snapshots"]
