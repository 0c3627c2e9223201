"""A volume leaves a silent node by itself, and only after its writer has stopped. Judged by the disk."""

from __future__ import annotations

import json
import os
import signal
import time

from jobspec import block, events, http, job, leader, state, task
from rig import Agent, Cluster, note, wait_for
from scenarios.tls import SecureCluster, make_pki, tls_block
from silence import (BY_ITSELF, LEASE_S, QUICK, check_moved, check_undisturbed, cut_between, power_off, start_covered,
                     volume_mounts, wait_status)
from storage import QUICK_RETRIES, WRITE, Stint, Storage, job_spec
from witness.cloud import Habits, now

SOON_S = 25  # The lease, the allowance and the margin take 12 s. The rest is for a start on a busy machine.
DEAF = WRITE.replace("'LINES=10'", "''")


def metric(agent: Agent, name: str, **labels: str) -> float:
    def of(host: Agent) -> float:
        counters = host.api("/v1/metrics")["Counters"]
        return sum(c["Sum"] for c in counters if c["Name"] == f"berth.failover.{name}" and labels.items() <= c["Labels"].items())

    return max(map(of, agent.hosts))


def event_types(c: Cluster, stint: Stint) -> list[str]:
    return [event["Type"] for event in state(c, {"ID": stint.alloc}).get("Events") or []]


def deaf_job(driver: str, name: str = "writer", volume: str = "data") -> str:
    """It ignores its stop signal, for longer than any fence takes."""
    request = block('volume "data"', type="csi", source=volume, access_mode="single-node-writer", attachment_mode="file-system")
    inside = ('kill_timeout = "30s"', block("env", NODE="${node.unique.name}", LINES="-1"),
              block("volume_mount", volume="data", destination="/data"))
    config = {"network_mode": "none"} if driver == "docker" else {}
    return job(name, request, task(DEAF.replace("usleep", "/bin/busybox usleep"), *inside, driver=driver, **config))


def check_clean_return(store: Storage, holder: Agent, disk: str, new: Stint) -> None:
    wait_for("a clean node", lambda: not volume_mounts(holder) and not any(
        claim["NodeName"] == holder.name for claim in store.volume()["Claims"]))
    check_undisturbed(store, disk, new)
    store.stop()
    store.check_released()


def scenario_cut_off_node_stops_itself_and_returns_after_the_fence(c: Cluster) -> None:
    store = Storage(c, clients=2, server_hcl=QUICK).deploy()
    holder = c.clients[1]
    disk, old = start_covered(store, holder)
    began = now()
    holder.partition()
    new = check_moved(store, disk, old, began, SOON_S)
    assert not volume_mounts(holder), "the node has not unmounted by itself"
    node = c.api(f"/v1/node/{c.node(holder)['ID']}")
    assert any("fenced after its lease ran out" in event["Message"] for event in node["Events"])
    assert metric(c.servers[0], "fences_total", by="time") == 1
    holder.heal()
    wait_for("the event", lambda: "Lease Expired" in event_types(c, old))
    assert metric(holder, "self_stops_total") == 1 and metric(holder, "freezes_total") == 0
    check_clean_return(store, holder, disk, new)


def scenario_powered_off_node(c: Cluster) -> None:
    store = Storage(c, clients=2, server_hcl=QUICK).deploy()
    holder = c.clients[1]
    disk, old = start_covered(store, holder)
    began = now()
    power_off(store, holder)
    new = check_moved(store, disk, old, began, SOON_S)
    holder.heal()
    holder.start()
    check_clean_return(store, holder, disk, new)


def freeze_and_move(c: Cluster, silence: str, habits: Habits | None = None) -> None:
    """A container and an exec task that ignore signals. Only their shims can stop them in time."""
    store = Storage(c, clients=2, server_hcl=QUICK, habits=habits).deploy()
    holder = c.clients[1]
    disk, old = start_covered(store, holder, deaf_job("docker"))
    other_disk, other = start_covered(store, holder, deaf_job("exec", "second", "more"), "more")
    assert holder.process
    began = now()
    {"kill": lambda: store.kill(holder), "pause": lambda: holder.process.send_signal(signal.SIGSTOP), "cut": holder.partition}[silence]()
    new = check_moved(store, disk, old, began, SOON_S)
    check_moved(store, other_disk, other, began, SOON_S)
    {"kill": holder.start, "pause": lambda: holder.process.send_signal(signal.SIGCONT), "cut": holder.heal}[silence]()
    for stint in old, other:
        wait_for("the old task's end", lambda stint=stint: state(c, {"ID": stint.alloc}).get("State") == "dead", 15)
        assert "Frozen" in event_types(c, stint)
    assert metric(holder, "freezes_total") == 2
    check_undisturbed(store, disk, new)
    wait_for("a clean node", lambda: not volume_mounts(holder))
    store.check_safe()


def scenario_agent_killed_while_its_tasks_live(c: Cluster) -> None:
    freeze_and_move(c, "kill")


def scenario_agent_paused_with_a_plugin_that_has_no_attach_step(c: Cluster) -> None:
    freeze_and_move(c, "pause", Habits(attaches=False))


def scenario_tasks_that_ignore_signals_under_a_long_kill_timeout(c: Cluster) -> None:
    freeze_and_move(c, "cut")


def scenario_node_returns_before_and_during_the_fence(c: Cluster) -> None:
    store = Storage(c, clients=2, server_hcl='min_heartbeat_ttl = "3s"\nheartbeat_grace = "11s"').deploy()
    holder = c.clients[1]
    disk, old = start_covered(store, holder)
    holder.partition()
    time.sleep(4)
    holder.heal()
    time.sleep(12)
    check_undisturbed(store, disk, old)

    holder.partition()
    wait_for("a missed heartbeat", lambda: c.node(holder)["Status"] == "down")
    holder.heal()
    new = store.wait_writing(disk, besides=[old])
    assert metric(c.servers[0], "fences_total") == 0, "the node was back in time to release the volume itself"
    check_clean_return(store, holder, disk, new)


def outlast_the_servers(c: Cluster, store: Storage) -> tuple[str, Stint]:
    holder = c.clients[1]
    disk, old = start_covered(store, holder)
    for server in c.servers:
        store.kill(server)
    time.sleep(LEASE_S * 1.5)
    store.kill(holder)
    holder.start()
    time.sleep(LEASE_S * 2)
    check_undisturbed(store, disk, old)
    return disk, old


def scenario_writer_outlasts_the_server_and_its_own_agent(c: Cluster) -> None:
    store = Storage(c, clients=2, server_hcl=QUICK).deploy()
    disk, old = outlast_the_servers(c, store)

    # An agent that stays away pauses the task, and the same process goes on when it is back.
    store.kill(c.clients[1])
    wait_for("a pause", lambda: now() - store.stints(disk)[-1].last > 1, LEASE_S * 2)
    c.clients[1].start()
    assert store.wait_writing(disk, timeout=10).first == old.first

    # Without its voucher it stops. It starts again with the lease, and uses up no attempt.
    c.clients[0].partition()
    wait_for("a stop", lambda: not volume_mounts(c.clients[1]), LEASE_S * 3)
    c.clients[0].heal()
    store.revive(c.servers[0])
    assert store.wait_writing(disk).alloc == old.alloc
    wait_for("the event", lambda: "Lease Expired" in event_types(c, old))
    assert not any("Attempt" in event["DisplayMessage"] for event in events(c, {"ID": old.alloc}, "Restarting"))
    store.check_safe()


def scenario_vouching_with_tls_and_acls(plain: Cluster) -> None:
    c, pki = SecureCluster(plain.binary, plain.cli, plain.home), make_pki(plain)
    os.environ.update(NOMAD_CACERT=f"{pki}/nomad-agent-ca.pem", NOMAD_CLIENT_CERT=f"{pki}/global-cli-nomad.pem",
                      NOMAD_CLIENT_KEY=f"{pki}/global-cli-nomad-key.pem")
    store = Storage(c, clients=0, server_hcl=QUICK, top_hcl=lambda role: f"{tls_block(pki, role)}\nacl {{ enabled = true }}")
    c.servers[0].token = json.loads(c.run("acl", "bootstrap", "-json").stdout)["SecretID"]
    for _ in range(2):
        store.add_client(f"{tls_block(pki, 'client')}\nacl {{ enabled = true }}")
    outlast_the_servers(c, store.deploy())


def scenario_node_that_reaches_only_its_peers(c: Cluster) -> None:
    store = Storage(c, clients=2, server_hcl=QUICK).deploy()
    voucher, holder = c.clients
    disk, old = start_covered(store, holder)
    url, ids = f"{voucher.address}/v1/client/vouch", {"VoucherID": c.node(voucher)["ID"], "WardID": c.node(holder)["ID"]}
    assert {http(url, {**ids, "Epoch": epoch, "Nonce": "n", "Proof": "guess"}).status for epoch in range(60)} == {403}
    assert http(url, {"Epoch": "many"}).status == 400

    began = now()
    cut_between(holder, c.servers[0])
    check_moved(store, disk, old, began, SOON_S + LEASE_S)
    assert store.stints(disk)[0].last > began + LEASE_S + 2, "its voucher did not keep it running meanwhile"


def scenario_without_its_voucher_the_status_says_why(c: Cluster) -> None:
    store = Storage(c, clients=2, server_hcl=QUICK).deploy()
    voucher, holder = c.clients
    disk, old = start_covered(store, holder)
    for client in c.clients:
        cut_between(client, c.servers[0])
    wait_status(c, f'it cannot move safely, since "{voucher.name}" may still be vouching')
    wait_status(c, f"berth node fence {c.node(holder)['ID'][:8]}")
    time.sleep(LEASE_S * 1.5)
    check_undisturbed(store, disk, old)
    assert not store.cloud.ledger("detached")


def scenario_what_cannot_or_must_not_move_is_not_stopped(c: Cluster) -> None:
    store = Storage(c, clients=2, server_hcl=QUICK).deploy()
    holder = c.clients[1]
    spared = {"pinned": (job_spec("pinned", "pinned", node=holder), "no other node suits"),
              "kept": (job_spec("kept", "kept", group_hcl=QUICK_RETRIES + "\ndisconnect { replace = false }"), "replace = false"),
              "patient": (job_spec("patient", "patient", group_hcl=QUICK_RETRIES + '\ndisconnect { lost_after = "1h" }'), "lost_after")}
    writers = {}
    for name, (spec, reason) in spared.items():
        disk = store.create(name)
        writers[disk] = store.start_on(holder, spec, disk)
        wait_status(c, reason, name)
    request = block('volume "data"', block("create", plugin_id="local", capacity_min="16MiB"), type="csi", source="near",
                    access_mode="single-node-writer", attachment_mode="file-system")
    pulse = task("while sleep 0.1; do echo >> /alloc/pulse; done", block("volume_mount", volume="data", destination="/data"), driver="exec")
    c.run("node", "eligibility", "-disable", c.node(c.clients[0])["ID"])
    c.own.submit(job("near", request, pulse))
    (near,) = c.wait_running("near")
    wait_status(c, "it is a local volume", "near")
    disk, covered = start_covered(store, holder)

    began = now()
    holder.partition()
    check_moved(store, disk, covered, began, SOON_S)
    for disk, stint in writers.items():
        check_undisturbed(store, disk, stint)
    assert time.time() - (holder.home / f"data/alloc/{near['ID']}/alloc/pulse").stat().st_mtime < 2
    wait_status(c, "berth node fence", "pinned")


def scenario_nothing_stops_on_one_machine_or_two_when_the_server_is_down(c: Cluster) -> None:
    c.group_size = 1  # It is about the only server.
    store = Storage(c, clients=0, server_hcl=QUICK, clients_beside_servers=True).deploy()
    both, first = c.servers[0], store.create()
    writers = {first: store.start_on(both, job_spec(), first)}
    wait_status(c, "its node is the only server")

    other = store.add_client()
    store.wait_healthy()
    second = store.create("more")
    writers[second] = store.start_on(other, job_spec("second", "more"), second)
    wait_status(c, "no other client that could vouch", "more")
    store.kill(both)
    time.sleep(LEASE_S * 2)
    for disk, stint in writers.items():
        check_undisturbed(store, disk, stint)


def scenario_fence_command(c: Cluster) -> None:
    """The scenario plays the power switch, for which the command waits. Its first run fails."""
    asked, off, script = c.home / "asked", c.home / "off", c.home / "fence"
    script.write_text(f"""#!/bin/sh
cat > {c.home}/node.json
test -e {asked} || {{ touch {asked}; echo hunter2 >&2; exit 3; }}
echo "$1 $BERTH_FENCE_NODE_NAME $BERTH_FENCE_NODE_ADDRESS" > {asked}
until test -e {off}; do sleep 0.1; done""")
    script.chmod(0o755)
    store = Storage(c, clients=2, server_hcl=f'{QUICK}\n{block("volume_failover", by_time=False, fence_command=[str(script), "off"])}').deploy()
    holder, disk = c.clients[1], store.create()
    old = store.start_on(holder, job_spec(), disk)
    holder.partition()
    wait_status(c, "the fence command failed: it ended with exit code 3")
    wait_for("a second run", lambda: asked.read_text() == f"off {holder.name} {holder.ip}\n")
    time.sleep(LEASE_S)
    check_undisturbed(store, disk, old)
    power_off(store, holder)
    store.fence(holder)
    off.touch()
    check_moved(store, disk, old, now(), 15)
    assert metric(c.servers[0], "fences_total", by="command") == 1
    told = json.loads((c.home / "node.json").read_text())
    assert told["Name"] == holder.name and not told.get("SecretID")
    assert not any("hunter2" in (host.home / "agent.log").read_text() for host in c.servers[0].hosts)


def scenario_leader_dies_at_each_step_of_a_fence(c: Cluster) -> None:
    store = Storage(c, clients=2, server_hcl=QUICK, servers=3).deploy()
    holder = c.clients[1]
    disk, old = start_covered(store, holder, deaf_job("docker"))
    began = now()
    store.kill(holder)
    steps = {"silence": lambda: True,
             "revocation": lambda: c.node(holder)["Status"] == "down",
             "fence": lambda: any(claim["Step"] == "revoked" for claim in store.volume()["Claims"])}
    for name, has_come in steps.items():
        wait_for(name, has_come, step=0.02)
        store.kill(dead := leader(c))
        wait_for("another leader", lambda dead=dead: leader(c) is not dead)
        store.revive(dead)
    new = check_moved(store, disk, old, began, 90)
    holder.start()
    wait_for("a clean node", lambda: not volume_mounts(holder))
    check_undisturbed(store, disk, new)
    store.check_safe()


def scenario_writer_outlasts_three_servers(c: Cluster) -> None:
    outlast_the_servers(c, Storage(c, clients=2, server_hcl=QUICK, servers=3).deploy())


def scenario_machine_that_leads_and_holds_the_volume_dies(c: Cluster) -> None:
    store = Storage(c, clients=0, server_hcl=QUICK, servers=3, clients_beside_servers=True).deploy(monolith=True)
    holder = leader(c)
    disk, old = start_covered(store, holder)
    assert leader(c) is holder
    began = now()
    power_off(store, holder)
    new = check_moved(store, disk, old, began, SOON_S + 15)
    note(f"{new.first - began:.1f} s with a lease of {LEASE_S} s")
    wait_status(c, BY_ITSELF)
