"""Several servers: how they meet, change, hand over and recover."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from consul_agent import Consul
from jobspec import IDLE, Json, block, holds, http, ids, job, leader, put_variable, task, wait_log, wait_voters
from rig import HUB_IP, Agent, Cluster, note, wait_for
from storage import Storage, job_spec
from witness.faults import Fault

KEY = "c2VjcmV0IHNlY3JldCBzZWNyZXQ="


def joining(*servers: Agent, expect: int = 3) -> str:
    return f"bootstrap_expect = {expect}\n" + block("server_join", retry_join=[s.ip for s in servers], retry_interval="1s")


def follower(c: Cluster) -> Agent:
    head = leader(c)
    return next(s for s in reversed(c.servers) if s is not head and s.process)


def peers(c: Cluster) -> dict[str, Json]:
    return {s["Node"].removesuffix(".global"): s for s in c.api("/v1/operator/raft/configuration")["Servers"]}


def wait_peers(c: Cluster, *names: str) -> None:
    def all_vote() -> bool:
        found = c.api("/v1/operator/raft/configuration")["Servers"]
        return sorted(s["Node"] for s in found if s["Voter"]) == sorted(f"{name}.global" for name in names) and len(found) == len(names)

    wait_for(f"votes of {names}", all_vote)


def wait_healthy(c: Cluster) -> None:
    wait_for("health", lambda: c.api("/v1/operator/autopilot/health")["Healthy"])


def statuses(server: Agent) -> dict[str, str]:
    return {m["Name"].removesuffix(".global"): m["Status"] for m in server.api("/v1/agent/members")["Members"]}


def log_of(agent: Agent) -> str:
    return (agent.home / "agent.log").read_text()


def edit_config(agent: Agent, old: str, new: str) -> None:
    config = agent.home / "agent.hcl"
    assert old in config.read_text()
    config.write_text(config.read_text().replace(old, new, 1))


def steady_work(c: Cluster) -> Json:
    """A task and a secret, which nothing that befalls the servers may touch."""
    c.add_client()
    put_variable(c, "kept", password="swordfish")
    c.submit(job("steady", task(f"echo up; {IDLE}")))
    return c.wait_running("steady")[0]


def check_undisturbed(c: Cluster, alloc: Json) -> None:
    assert wait_for("the secret", lambda: c.api("/v1/var/kept"))["Items"] == {"password": "swordfish"}
    name = f"probe{time.monotonic_ns()}"
    c.submit(job(name, task(IDLE)))
    c.wait_running(name)
    (now,) = c.allocs("steady")
    assert (now["ID"], now["ClientStatus"], now["TaskStates"]["main"]["Restarts"]) == (alloc["ID"], "running", 0)
    assert not any("missed its heartbeat" in log_of(s) for s in c.servers)


def scenario_commands(c: Cluster) -> None:
    c.start_servers(3)
    wait_healthy(c)
    head = leader(c)
    rows = [line.split() for line in c.run("server", "members").stdout.splitlines()[1:4]]
    assert [row[:5] for row in rows] == [[f"{s.name}.global", s.ip, "4648", "alive", str(s is head).lower()] for s in c.servers]
    rows = [line.split() for line in c.run("operator", "raft", "list-peers").stdout.splitlines()[1:]]
    assert sorted((row[2], row[3], row[4]) for row in rows) == [(f"{s.ip}:4647", "leader" if s is head else "follower", "true") for s in c.servers]
    assert json.loads(c.run("operator", "api", "-X", "GET", "/v1/status/peers").stdout) == [f"{s.ip}:4647" for s in c.servers]
    c.run("operator", "api", "-X", "PUT", "/v1/var/by/hand", stdin='{"Items": {"a": "b"}}')
    assert c.api("/v1/var/by/hand")["Items"] == {"a": "b"}
    assert c.api("/v1/operator/autopilot/health")["FailureTolerance"] == 1
    for server in c.servers:
        gauges = {gauge["Name"]: gauge["Value"] for gauge in server.api("/v1/metrics")["Gauges"]}
        assert (gauges["berth.server.leads"], "nomad.nomad.job_status.running" in gauges) == (server is head, server is head)

    gone = next(s for s in reversed(c.servers) if s is not head)
    gone.stop()
    wait_for("end of its etcd", lambda: not gone.etcd_pids(), 10)
    wait_for("failure", lambda: statuses(head)[gone.name] == "failed")
    assert http(f"{head.address}/v1/operator/autopilot/health").status == 429
    other = next(s for s in c.servers if s not in (head, gone))
    refused = c.run("operator", "raft", "remove-peer", f"-peer-id={peers(c)[other.name]['ID']}", check=False)
    assert refused.returncode == 1 and "no majority" in refused.stderr, refused
    assert c.run("server", "force-leave", "nobody", check=False).returncode == 1

    c.run("server", "force-leave", f"{gone.name}.global")
    wait_peers(c, head.name, other.name)
    wait_for("its leaving", lambda: statuses(other)[gone.name] == "left")
    c.run("server", "force-leave", "-prune", f"{gone.name}.global")
    wait_for("its pruning", lambda: all(gone.name not in statuses(s) for s in (head, other)))

    gone.start()  # with the data of a member that is no more
    wait_peers(c, "s1", "s2", "s3")
    wait_for("its copy of the state", lambda: gone.api("/v1/var/by/hand?stale"))


def scenario_the_first_leader_stays(c: Cluster) -> None:
    c.start_servers(3)
    wait_healthy(c)
    holds("the first term", lambda: not any("in term 2" in log_of(server) for server in c.servers))


def scenario_joined_by_hand(c: Cluster) -> None:
    key, acl = f'encrypt = "{KEY}"\n', block("acl", enabled=True)
    first, second = c.add_server(key + "bootstrap_expect = 3", acl), c.add_server(key + "bootstrap_expect = 3", acl)
    wait_for("both agents", lambda: statuses(first) and statuses(second))
    assert c.run("server", "join", f"{HUB_IP}:1", check=False).returncode == 1
    assert "Joined 1 servers" in c.run("server", "join", f"[::ffff:{second.ip}]").stdout  # not the address that it advertises
    wait_for("meeting", lambda: statuses(second) == {"s1": "alive", "s2": "alive"})
    refusal = http(f"{first.address}/v1/jobs")
    assert refusal.status == 503 and "2 of the 3 expected servers" in refusal.text, refusal.text
    assert http(f"{first.address}/v1/agent/health").status == 500
    assert first.api("/v1/status/leader?stale") == ""

    c.add_server(key + joining(second, expect=0), acl)
    first.token = wait_for("bootstrap", lambda: first.api("/v1/acl/bootstrap", method="PUT"))["SecretID"]
    wait_peers(c, "s1", "s2", "s3")
    assert http(f"{first.address}/v1/agent/join?address={second.ip}", method="PUT").status == 403


def scenario_joined_through_consul(c: Cluster) -> None:
    consul = Consul(c).start()
    for _ in range(3):
        c.add_server("bootstrap_expect = 3", consul.block(auto_advertise=True, server_auto_join=True))
    wait_peers(c, "s1", "s2", "s3")


def scenario_separate_clusters_do_not_merge(c: Cluster) -> None:
    first, second = c.add_server("bootstrap_expect = 1"), c.add_server("bootstrap_expect = 1")
    stranger = c.add_server(joining(first, expect=0) + f'\nencrypt = "{KEY}"')
    wait_for("both agents", lambda: statuses(first) and statuses(second))
    refused = c.run("server", "join", second.ip, check=False)
    assert refused.returncode == 1 and "different clusters" in refused.stderr, refused
    wait_for("complaint", lambda: "different keys in server.encrypt" in log_of(stranger))
    assert statuses(first) == {"s1": "alive"} and statuses(second) == {"s2": "alive"}


def scenario_missing_etcd_names_the_package(c: Cluster) -> None:
    server = c.add_server("bootstrap_expect = 3\n" + block("etcd", program="no-such-etcd"))
    assert server.process and server.process.wait(30) == 1
    assert "install the package etcd-server" in log_of(server)


def scenario_one_grows_into_three(c: Cluster) -> None:
    first = c.add_server("bootstrap_expect = 1")
    wait_for("leader", lambda: c.api("/v1/status/leader"))
    alloc = steady_work(c)
    c.add_server(joining(first))
    wait_for("meeting", lambda: statuses(first).get("s2") == "alive")
    put_variable(c, "meanwhile", a="b")  # two are too few, so it goes on alone
    assert not first.etcd_pids()

    c.add_server(joining(first))
    wait_peers(c, "s1", "s2", "s3")
    wait_for("retirement of the database", lambda: not (first.home / "data/server/berth.db").exists())
    wait_for("the client to learn of all", lambda: len(c.clients[0].api("/v1/agent/servers")) == 3)
    wait_healthy(c)
    first.stop()
    check_undisturbed(c, alloc)
    assert c.api("/v1/var/meanwhile")["Items"] == {"a": "b"}

    c.clients[0].stop()  # its file names only the server that is down
    c.clients[0].start()
    check_undisturbed(c, alloc)
    first.start()  # and that one's file still says bootstrap_expect = 1
    wait_healthy(c)
    assert "steady" in ids(first.api("/v1/jobs?stale"))


def scenario_servers_are_replaced(c: Cluster) -> None:
    c.start_servers(3)
    alloc = steady_work(c)
    s1, s2, s3 = c.servers
    old_ids = {name: peer["ID"] for name, peer in peers(c).items()}

    s1.stop()  # a new disk at the same address
    shutil.rmtree(s1.home / "data")
    s1.start()
    wait_for("its successor", lambda: peers(c).get("s1", {}).get("ID") not in (None, old_ids["s1"]))
    wait_peers(c, "s1", "s2", "s3")
    wait_healthy(c)

    s2.stop()  # only the member's data is lost
    shutil.rmtree(s2.home / "data/server/etcd")
    s2.start()
    wait_for("its copy of the state", lambda: s2.api("/v1/var/kept?stale"))
    wait_healthy(c)

    s3.stop()  # another machine in its place
    c.add_server(joining(s1))
    wait_peers(c, "s1", "s2", "s4")
    wait_healthy(c)
    s1.stop()
    check_undisturbed(c, alloc)


def scenario_all_addresses_change(c: Cluster) -> None:
    c.start_servers(3)
    put_variable(c, "kept", a="b")
    for server in c.servers:
        server.stop()
        edit_config(server, "bind_addr", 'ports { serf = 5648 }\nbind_addr')
        edit_config(server, json.dumps([s.ip for s in c.servers]), json.dumps([f"{s.ip}:5648" for s in c.servers]))
    for server in c.servers:
        server.start()
    assert wait_for("the variable", lambda: c.api("/v1/var/kept"))["Items"] == {"a": "b"}
    wait_healthy(c)


def scenario_restart_one_at_a_time(c: Cluster) -> None:
    """The upgrade in docs/operations.md. A read that is waiting is not disturbed by it."""
    c.start_servers(3)
    alloc = steady_work(c)
    wait_healthy(c)
    for _ in range(3):
        old, witness = leader(c), follower(c)
        index = witness.api("/v1/var/kept")["ModifyIndex"]
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(witness.api, f"/v1/vars?prefix=round{old.name}&index={c.api('/v1/vars')[-1]['ModifyIndex']}")
            time.sleep(0.3)
            started = time.monotonic()
            old.stop(signal.SIGTERM)
            written = witness.api(f"/v1/var/round{old.name}{time.monotonic_ns()}", {"Items": {"a": "b"}})
            note(f"handed over and written to in {time.monotonic() - started:.2f} s")
            assert written["ModifyIndex"] > index
            assert waiting.result(10) is not None
        assert not old.etcd_pids()
        old.start()
        wait_healthy(c)
    check_undisturbed(c, alloc)


def scenario_leaving_gives_up_the_vote(c: Cluster) -> None:
    c.start_servers(3, top_hcl="leave_on_terminate = true")
    wait_healthy(c)
    old = leader(c)
    old.stop(signal.SIGTERM)
    wait_peers(c, *(s.name for s in c.servers if s is not old))
    old.start()
    wait_peers(c, "s1", "s2", "s3")


def scenario_leader_and_its_client_lose_power(c: Cluster) -> None:
    """The others' clients stay up, the dead one is noticed after failover_heartbeat_ttl and the grace, and its work moves."""
    options = block("options", '"fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean"', '"driver.raw_exec.enable" = "1"')
    client = block("client", options, enabled=True, network_interface="eth0", cpu_total_compute=10000)
    c.start_servers(3, 'min_heartbeat_ttl = "4s"\nfailover_heartbeat_ttl = "6s"\nheartbeat_grace = "4s"', client)
    wait_for("three nodes", lambda: [n["Status"] for n in c.api("/v1/nodes")] == ["ready"] * 3)
    c.submit(job("site", task(IDLE), block("spread", attribute="${node.unique.id}"), count=3))
    before = c.wait_running("site", 3)
    old = leader(c)
    old.partition()
    old.stop()
    started = time.monotonic()
    wait_for("the dead node to be noticed", lambda: c.node(old)["Status"] == "down", 30)
    note(f"noticed after {time.monotonic() - started:.1f} s")
    after = wait_for("replacements", lambda: (now := c.wait_running("site", 3)) and all(a["NodeName"] != old.name for a in now) and now)
    assert {a["ID"] for a in before if a["NodeName"] != old.name} <= ids(after)
    assert sum(log_of(s).count("missed its heartbeat") for s in c.servers) == 1


def scenario_any_server_takes_any_request(c: Cluster) -> None:
    c.start_servers(3, top_hcl=block("acl", enabled=True))
    wait_for("all to have a leader", lambda: all(s.api("/v1/agent/health") for s in c.servers))
    near = follower(c)
    token = near.api("/v1/acl/bootstrap", method="PUT")["SecretID"]
    for server in c.servers:
        server.token = token
    c.servers.sort(key=lambda s: s is not near)
    c.add_client(servers=[near.ip], top_hcl=block("acl", enabled=True))
    c.submit(job("site", task(f"echo up; {IDLE}")))
    (alloc,) = c.wait_running("site")
    wait_log(c, alloc, "up")
    assert c.run("alloc", "exec", "-i=false", alloc["ID"], "/bin/echo", "inside").stdout == "inside\n"

    for path in "/v1/jobs", "/v1/jobs?stale", f"/v1/client/fs/ls/{alloc['ID']}?stale", "/v1/operator/keyring/keys?stale":
        assert http(near.address + path).status == 403, path
        assert near.api(path), path
    assert near.api("/.well-known/jwks.json?stale")["keys"]
    assert http(f"{near.address}/peer/admit", {"ServerID": "x"}, "PUT", {"X-Nomad-Token": token}).status == 404
    for number in range(50):  # a write through one server shows at once through another
        c.servers[number % 3].api("/v1/var/n", {"Items": {"n": str(number)}})
        assert c.servers[(number + 1) % 3].api("/v1/var/n")["Items"]["n"] == str(number)


def scenario_follower_catches_up_from_a_base(c: Cluster) -> None:
    c.start_servers(3)
    wait_healthy(c)
    late, head = follower(c), leader(c)
    put_variable(c, "doomed", a="b")
    wait_for("its copy", lambda: late.api("/v1/var/doomed?stale"))
    late.partition()
    head.api("/v1/var/doomed", method="DELETE")
    for number in range(150):  # more than the log keeps
        head.api(f"/v1/var/bulk/{number % 10}", {"Items": {"n": str(number), "filler": os.urandom(24_000).hex()}})
    late.heal()
    wait_for("catching up", lambda: late.api("/v1/var/bulk/9?stale")["Items"]["n"] == "149")

    (etcd,) = head.etcd_pids()
    os.kill(etcd, signal.SIGKILL)
    wait_for("a new etcd", lambda: head.etcd_pids() not in ([], [etcd]))
    for server in c.servers:
        server.stop()
    for server in c.servers:
        server.start()
    wait_healthy(c)
    for server in c.servers:
        assert [v["Path"] for v in server.api("/v1/vars?stale")] == [f"bulk/{n}" for n in range(10)]
        assert server.api("/v1/var/bulk/9?stale")["Items"]["n"] == "149"


def scenario_leader_dies_while_releasing_a_volume(c: Cluster) -> None:
    c.group_size = 3
    store = Storage(c).deploy()
    c.servers = c.servers[0].members
    disk = store.create()
    c.submit(job_spec())
    store.wait_writing(disk)
    old = leader(c)
    fault = store.faults.add(Fault("ControllerUnpublishVolume", times=1, delay=3))
    c.run("job", "stop", "-detach", "writer")
    store.wait_call("ControllerUnpublishVolume", fault)
    store.kill(old)
    store.check_released()


def scenario_recovery_from_lost_quorum(c: Cluster) -> None:
    """As docs/operations.md has it."""
    c.start_servers(3)
    alloc = steady_work(c)
    wait_healthy(c)
    survivor = follower(c)
    survivor.partition()
    c.servers.sort(key=lambda s: s is survivor)
    c.submit(job("unreplicated", task(IDLE)))  # so the client has seen more than the survivor has
    c.wait_running("unreplicated")
    for server in c.servers:
        server.stop()
    survivor.heal()

    (survivor.home / "data/server/recover").touch()
    survivor.start()
    wait_peers(c, survivor.name)
    wait_for("end of the recovery", lambda: not (survivor.home / "data/server/recover").exists())
    check_undisturbed(c, alloc)
    for server in c.servers[:2]:
        shutil.rmtree(server.home / "data/server")
        server.start()
    wait_peers(c, "s1", "s2", "s3")
    wait_healthy(c)
    assert all(ids(s.api("/v1/jobs?stale")) == ids(survivor.api("/v1/jobs")) for s in c.servers), "the newcomers differ"
    survivor.stop()
    check_undisturbed(c, alloc)


def scenario_needless_recovery_is_refused(c: Cluster) -> None:
    c.start_servers(3)
    wait_healthy(c)
    stale = follower(c)
    stale.stop()
    put_variable(c, "acknowledged", a="b")
    (stale.home / "data/server/recover").touch()
    stale.start()
    wait_for("its catching up", lambda: stale.api("/v1/var/acknowledged?stale"))
    assert "nothing to recover" in log_of(stale) and not (stale.home / "data/server/recover").exists()
    wait_peers(c, "s1", "s2", "s3")


def scenario_unfit_newcomers_stay_out(c: Cluster) -> None:
    acl = block("acl", enabled=True)
    c.start_servers(3, top_hcl=acl)
    first = c.servers[0]
    first.token = wait_for("bootstrap", lambda: first.api("/v1/acl/bootstrap", method="PUT"))["SecretID"]
    wait_healthy(c)
    lax = c.add_server(joining(first))
    wait_for("its refusal", lambda: 'has acl.enabled, and "s4" does not' in log_of(lax))
    assert http(f"{lax.address}/v1/jobs?stale").status == 503

    lax.stop()
    shutil.rmtree(lax.home / "data")
    shutil.copytree(first.home / "data", lax.home / "data", ignore=shutil.ignore_patterns("*:0", "*.tmp"))
    lax.start()
    wait_for("its doubt", lambda: "has this one's ID" in log_of(lax))
    assert not lax.etcd_pids()
    wait_peers(c, "s1", "s2", "s3")


def start_external_etcd(c: Cluster) -> str:
    """One member on the hub, which demands a client's certificate. Returns the servers' block."""
    pki = c.home / "pki"
    pki.mkdir()
    for argv in ["ca", "create"], ["cert", "create", "-server", f"-additional-ipaddress={HUB_IP}"], ["cert", "create", "-cli"]:
        subprocess.run([c.binary, "tls", *argv], cwd=pki, check=True, capture_output=True)
    url = f"https://{HUB_IP}:2379"
    with (c.home / "etcd.log").open("ab") as log:
        subprocess.Popen(["etcd", f"--data-dir={c.home}/etcd", f"--listen-client-urls={url}", f"--advertise-client-urls={url}",
                          "--client-cert-auth", "--trusted-ca-file=nomad-agent-ca.pem", "--cert-file=global-server-nomad.pem",
                          "--key-file=global-server-nomad-key.pem"], cwd=pki, stdout=log, stderr=log)
    return block("etcd", endpoints=[f"https://{HUB_IP}:1", url], prefix="/team/berth", ca_file=f"{pki}/nomad-agent-ca.pem",
                 cert_file=f"{pki}/global-cli-nomad.pem", key_file=f"{pki}/global-cli-nomad-key.pem")


def scenario_external_etcd(c: Cluster) -> None:
    external = start_external_etcd(c)
    first = c.add_server("bootstrap_expect = 1")
    wait_for("leader", lambda: c.api("/v1/status/leader"))
    alloc = steady_work(c)
    first.stop()
    edit_config(first, "bootstrap_expect = 1", f"bootstrap_expect = 2\n{external}")
    first.start()
    wait_for("its charter", lambda: json.loads((first.home / "data/server/server.json").read_text())["Charter"]["Cluster"])
    second = c.add_server(f"bootstrap_expect = 2\n{external}")
    wait_for("retirement of the database", lambda: not (first.home / "data/server/berth.db").exists())
    wait_voters(c)
    wait_for("the client to learn of both", lambda: len(c.clients[0].api("/v1/agent/servers")) == 2)
    assert not first.etcd_pids() and not second.etcd_pids()

    old = leader(c)
    old.stop()
    check_undisturbed(c, alloc)
    old.start()
    wait_healthy(c)
    stored = b"".join(file.read_bytes() for file in (c.home / "etcd/member/snap").glob("db"))
    assert b"/team/berth/head" in stored and (first.home / "data/server/wrapping.key").read_bytes().strip() not in stored
