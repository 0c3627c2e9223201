"""Emptying a node: the order, the pace, the deadline, and CSI plugins after their volumes."""

from __future__ import annotations

import os
import pty
import signal
import subprocess
from contextlib import suppress

from jobspec import IDLE, Json, block, boot, holds, job, state, task, wait_status
from rig import Agent, Cluster, wait_for
from storage import PLUGIN, WRITE, Storage, job_spec
from witness.faults import Fault

NO_DEPLOYMENT = block("update", max_parallel=0)
QUICK_MIGRATION = block("migrate", min_healthy_time="1s")


def record(c: Cluster, client: Agent) -> Json:
    return c.api(f"/v1/node/{c.node(client)['ID']}")


def drain(c: Cluster, client: Agent, *flags: str) -> str:
    return c.run("node", "drain", "-enable", "-yes", *flags, c.node(client)["ID"]).stdout


def wait_drained(c: Cluster, client: Agent) -> None:
    wait_for(f"end of the drain of {client.name}", lambda: record(c, client)["LastDrain"]["Status"] == "complete")


def on(c: Cluster, name: str, client: Agent) -> list[Json]:
    return [alloc for alloc in c.allocs(name, "running") if alloc["NodeName"] == client.name]


def scenario_services_move_in_turn_and_system_jobs_last(c: Cluster) -> None:
    old = boot(c)
    c.submit(job("site", NO_DEPLOYMENT, QUICK_MIGRATION, task(IDLE), count=3))
    c.submit(job("shipper", task(IDLE), kind="system"))
    c.wait_running("site", 3)
    (shipper,) = c.wait_running("shipper")
    new = c.add_client()

    said = drain(c, old, "-m", "new kernel", "-meta", "ticket=7")
    assert "Drain complete" in said and "marked for migration" in said, said
    moved = sorted(c.wait_running("site", 3), key=lambda alloc: alloc["CreateTime"])
    assert {alloc["NodeName"] for alloc in moved} == {new.name}
    gaps = [later["CreateTime"] - earlier["CreateTime"] for earlier, later in zip(moved, moved[1:])]
    assert min(gaps) >= 1e9, f"an allocation moved before the last had run for min_healthy_time: {gaps}"
    assert c.api(f"/v1/allocation/{shipper['ID']}")["ModifyTime"] > moved[-1]["CreateTime"] and not on(c, "shipper", old)

    node = record(c, old)
    assert (node["Drain"], node["DrainStrategy"], node["SchedulingEligibility"]) == (False, None, "ineligible")
    assert node["LastDrain"]["Meta"] == {"message": "new kernel", "ticket": "7"}
    c.run("node", "eligibility", "-enable", node["ID"])
    c.wait_running("shipper", 2)


def scenario_deadline_outlasts_a_server_crash(c: Cluster) -> None:
    client = boot(c)
    c.submit(job("sum", task(IDLE), kind="batch"))
    c.submit(job("shipper", task(IDLE), kind="system"))
    (batch,) = c.wait_running("sum")
    c.wait_running("shipper")
    c.add_client()

    drain(c, client, "-detach", "-deadline", "8s", "-ignore-system")
    holds("the batch job runs on", lambda: on(c, "sum", client), 1)
    c.servers[0].stop()
    c.servers[0].start()
    wait_drained(c, client)
    wait_for("end of the batch job", lambda: state(c, batch)["State"] == "dead")
    holds("the batch job is not replaced", lambda: len(c.allocs("sum")) == 1, 1)
    assert on(c, "shipper", client), "an ignored system job was stopped"


def scenario_cancelling_and_bad_flags(c: Cluster) -> None:
    client = boot(c)
    node = c.node(client)["ID"]
    c.submit(job("sum", task(IDLE), kind="batch"))
    c.wait_running("sum")
    for flags in ([], ["-enable", "-disable"], ["-monitor", "-enable"], ["-disable", "-force"], ["-enable", "-deadline=0s"],
                  ["-enable", "-deadline=soon"], ["-enable", "-force", "-no-deadline"], ["-enable", "-force", "-deadline=1m"]):
        assert c.run("node", "drain", *flags, "-yes", node, check=False).returncode == 1, flags
    c.run("node", "drain", "-enable", node[:8], stdin="n\n")
    c.run("node", "drain", "-monitor", node)
    assert record(c, client)["LastDrain"] is None, "a drain began unasked"

    c.run("node", "drain", "-enable", "-no-deadline", "-detach", node[:8], stdin="y\n")
    assert "no deadline" in c.run("node", "status", node).stdout
    assert c.run("node", "eligibility", "-enable", node, check=False).returncode == 1
    c.run("node", "drain", "-disable", "-keep-ineligible", node)
    assert (record(c, client)["LastDrain"]["Status"], c.node(client)["SchedulingEligibility"]) == ("canceled", "ineligible")
    c.run("node", "drain", f"-address={client.address}", "-disable", "-self")
    assert c.node(client)["SchedulingEligibility"] == "eligible" and on(c, "sum", client)


def scenario_on_shutdown(c: Cluster) -> None:
    c.start_servers()
    leaver = c.add_client(block("drain_on_shutdown"), top_hcl="leave_on_terminate = true")
    c.submit(job("site", NO_DEPLOYMENT, QUICK_MIGRATION, task(IDLE), count=2))
    c.wait_running("site", 2)
    stayer = c.add_client()

    for harmless in (signal.SIGINT, signal.SIGUSR2):
        process = leaver.process
        leaver.stop(harmless)
        assert process.returncode == 0 and record(c, leaver)["LastDrain"] is None, f"{harmless.name} drained the node"
        leaver.start()
        wait_for("the agent's return", lambda: leaver.api("/v1/agent/health"))
    leaver.stop(signal.SIGTERM)
    assert record(c, leaver)["LastDrain"]["Status"] == "complete" and not on(c, "site", leaver)
    wait_for("both allocations on the other node", lambda: len(on(c, "site", stayer)) == 2)


def scenario_forced_drain_stops_the_plugin_after_its_volumes(c: Cluster) -> None:
    """The task is slow to stop and the unmount hangs; the plugin outlasts both, and the drain says why it waits."""
    store = Storage(c, clients=2).deploy(monolith=True)
    disk, leaver = store.create(), c.clients[1]
    old = store.start_on(leaver, job_spec(script=WRITE.replace("LINES=10", "LINES=40")), disk)
    hang = store.faults.add(Fault("NodeUnpublishVolume", hang=True))

    drain(c, leaver, "-force", "-detach")
    store.wait_call("NodeUnpublishVolume", hang)
    wait_for("a reason", lambda: 'volume "data" to be unmounted' in record(c, leaver)["StatusDescription"])
    holds("the plugin runs", lambda: [a["DesiredStatus"] for a in on(c, f"{PLUGIN}-monolith", leaver)] == ["run"], 2)
    store.faults.lift()
    wait_drained(c, leaver)
    assert not on(c, f"{PLUGIN}-monolith", leaver)
    assert store.wait_writing(disk, besides=[old]).node == c.clients[0].name
    store.stop()
    store.check_released()


def drain_everything(c: Cluster, *, monolith: bool) -> None:
    store = Storage(c, clients=2).deploy(monolith)
    for client in c.clients:
        disk = store.create(client.name)
        c.submit(job_spec(client.name, client.name, node=client))
        store.wait_writing(disk)
    store.faults.add(Fault("ControllerUnpublishVolume", delay=1.5))
    for client in reversed(c.clients):
        drain(c, client, "-no-deadline", "-detach")
    for client in c.clients:
        wait_drained(c, client)
    store.check_released(timeout=5)
    assert not [alloc for alloc in c.api("/v1/allocations") if alloc["ClientStatus"] == "running"]


def scenario_all_nodes_at_once_with_monoliths(c: Cluster) -> None:
    drain_everything(c, monolith=True)


def scenario_all_nodes_at_once_with_one_controller(c: Cluster) -> None:
    drain_everything(c, monolith=False)


def scenario_plugin_that_is_stopped_meanwhile_returns_to_unmount(c: Cluster) -> None:
    """The node is ineligible, but without its plugin the volume could never leave."""
    store = Storage(c, clients=2).deploy()
    disk, leaver = store.create(), c.clients[1]
    old = store.start_on(leaver, job_spec(), disk)
    (plugin,) = on(c, f"{PLUGIN}-node", leaver)
    refusal = store.faults.add(Fault("NodeUnpublishVolume", error="UNAVAILABLE"))
    drain(c, leaver, "-detach")
    store.wait_call("NodeUnpublishVolume", refusal)
    c.run("alloc", "stop", "-detach", plugin["ID"])
    wait_for("end of the plugin", lambda: state(c, plugin, "plugin")["State"] == "dead")
    store.faults.lift()
    store.wait_writing(disk, besides=[old])
    wait_drained(c, leaver)
    holds("the plugin stays away", lambda: not on(c, f"{PLUGIN}-node", leaver), 1)
    store.stop()
    store.check_released()


def scenario_fence_refuses_a_live_node(c: Cluster) -> None:
    client = boot(c)
    c.submit(job("site", task(IDLE)))
    c.wait_running("site")
    assert "still connected" in c.own.run("node", "fence", "-yes", client.name, check=False).stderr
    client.stop()
    for answer in b"\x04", b"n\n", b"perhaps\n":
        keyboard, screen = pty.openpty()
        os.write(keyboard, answer)
        asked = subprocess.run([c.binary, "node", "fence", f"-address={c.servers[0].address}", client.name],
                               stdin=screen, stdout=screen, stderr=screen, env={"TERM": "xterm"})
        os.close(screen)
        shown = b""
        with suppress(OSError):  # A terminal's output comes in pieces, and ends with EIO.
            while piece := os.read(keyboard, 4096):
                shown += piece
        os.close(keyboard)
        assert asked.returncode == 1 and b"switched off?" in shown, shown
    assert c.node(client)["Status"] == "ready"
    wait_for("a fence", lambda: c.own.run("node", "fence", client.name, check=False).returncode == 0)
    wait_status(c, "site", "lost")
