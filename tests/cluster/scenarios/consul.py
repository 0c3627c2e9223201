"""Services, checks and discovery with a real Consul agent."""

from __future__ import annotations

import re
import signal
import time

from consul_agent import Consul
from jobspec import (
    IDLE, NO_RETRY, QUICK_UPDATE, Json, block, details, holds, http, ids, job, lines, messages, port, state, task,
    wait_deployment, web,
)
from rig import HUB_IP, Agent, Cluster, sh, wait_for

PORT = block("network", block('port "http"'))
SERVE = "echo up > local/index.html; exec /bin/busybox httpd -f -p $NOMAD_PORT_http -h local"


def boot(c: Cluster) -> tuple[Consul, Agent]:
    consul = Consul(c).start()
    c.start_servers()
    return consul, c.add_client(top_hcl=consul.block())


def check(name: str, kind: str, *nested: str, **options: object) -> str:
    return block("check", *nested, name=name, type=kind, interval="1s", timeout="2s", **options)


def attributes(c: Cluster, client: Agent) -> Json:
    return c.api(f"/v1/node/{c.node(client)['ID']}")["Attributes"]


def scenario_services_and_every_kind_of_check(c: Cluster) -> None:
    consul, client = boot(c)
    verdict = c.home / "verdict"
    verdict.write_text("exit 0")
    checks = [
        check("page", "http", block("header", Probe=["yes"]), path="/", method="GET", notes="the front page",
              success_before_passing=1, failures_before_critical=2, failures_before_warning=1, tls_server_name="a"),
        check("missing", "http", path="/missing", method="POST", body="{}", on_update="ignore"),
        check("port", "tcp"),
        check("rpc", "grpc", grpc_service="shop.Till", on_update="ignore"),
        check("script", "script", command="/bin/sh", args=[str(verdict)], task="main"),
    ]
    service = block("service", *checks, block("weights", passing=5, warning=2), block("meta", job="${NOMAD_JOB_ID}"),
                    block("tagged_addresses", public="192.0.2.1:443"), name="shop", port="http",
                    tags=["in-${attr.consul.datacenter}"])
    c.submit(job("shop", QUICK_UPDATE, PORT, service, task(SERVE, block("service", name="portless"))))
    (alloc,) = c.wait_running("shop")
    expected = {"page": "passing", "missing": "critical", "port": "passing", "rpc": "critical", "script": "passing"}
    wait_for("every check's result", lambda: consul.checks("shop") == expected, 30)
    wait_deployment(c, "shop", 0)

    (shop,) = consul.services("shop")
    assert f"{shop['Address']}:{shop['Port']}" == port(c, alloc), shop
    assert (shop["Tags"], shop["Meta"]["job"], shop["Weights"]) == (["in-dc1"], "shop", {"Passing": 5, "Warning": 2}), shop
    assert shop["TaggedAddresses"]["public"] == {"Address": "192.0.2.1", "Port": 443}, shop
    assert len(consul.services("portless")) == 1
    found = attributes(c, client)
    assert (found["consul.server"], found["consul.sku"], found["unique.consul.name"]) == ("true", "oss", "hub"), found

    verdict.write_text("exit 1")
    wait_for("the script's warning", lambda: consul.checks("shop")["script"] == "warning", 20)
    holds("each service is registered once", lambda: consul.registrations() == 2, 4)
    c.run("job", "stop", "-detach", "shop")
    wait_for("deregistration", lambda: consul.api("agent/services") == {} and consul.api("agent/checks") == {}, 20)


def scenario_checks_gate_a_rollout(c: Cluster) -> None:
    consul, _ = boot(c)
    update = block("update", min_healthy_time="1s", healthy_deadline="8s", progress_deadline="9s", canary=1, auto_promote=True)
    c.submit(web("api", "v1", QUICK_UPDATE, provider="consul"))
    wait_deployment(c, "api", 0)
    c.submit(web("api", "v2", update, provider="consul", healthy=False))
    wait_deployment(c, "api", 1, "failed")
    assert [s["Tags"] for s in consul.passing("api")] == [["v1"]]

    canary = web("api", "v3", block("update", min_healthy_time="1s", canary=1), provider="consul")
    c.submit(canary.replace('tags = ["v3"]', 'tags = ["v3"]\ncanary_tags = ["trial"]'))
    wait_for("healthy canary", lambda: [a for a in c.allocs("api") if a["JobVersion"] == 2 and (a["DeploymentStatus"] or {}).get("Healthy")])
    wait_for("the canary's tags", lambda: ["trial"] in [s["Tags"] for s in consul.passing("api")], 20)
    (trial,) = [s["ID"] for s in consul.services("api") if s["Tags"] == ["trial"]]
    c.run("job", "promote", "-detach", "api")

    def promoted() -> bool:
        assert [k["Status"] for k in consul.api("agent/checks").values() if k["ServiceID"] == trial] == ["passing"]
        return [s["Tags"] for s in consul.services("api")] == [["v3"]]

    wait_for("promotion, with no gap in health", promoted, 30, 0.02)


def scenario_a_changed_check_takes_no_instance_away(c: Cluster) -> None:
    consul, _ = boot(c)

    def submit(name: str, interval: str) -> None:
        page = block("check", name=name, type="http", path="/", interval=interval, timeout="2s")
        c.submit(job("api", QUICK_UPDATE, PORT, block("service", page, name="api", port="http"), task(SERVE)))

    submit("old", "1s")
    wait_deployment(c, "api", 0)
    submit("new", "8s")

    def replaced() -> bool:
        checks = consul.checks("api")
        assert set(checks.values()) == {"passing"}, checks
        return list(checks) == ["new"]

    wait_for("the new check, with no gap in health", replaced, 20, 0.02)
    wait_deployment(c, "api", 1)
    assert all(k["Output"] for k in consul.api("agent/checks").values()), "the deployment did not wait for a run"


def scenario_check_restart(c: Cluster) -> None:
    boot(c)
    sick = check("page", "http", block("check_restart", limit=2, grace="1s"), path="/")
    script = f"test -e {c.home}/ran && echo up > local/index.html; touch {c.home}/ran; exec /bin/busybox httpd -f -p $NOMAD_PORT_http -h local"
    service = block("service", sick, name="api", port="http")
    c.submit(job("api", QUICK_UPDATE, PORT, block("restart", delay="1s"), task(script, service)))
    wait_deployment(c, "api", 0)
    assert [state(c, a)["Restarts"] for a in c.allocs("api")] == [1]


def scenario_deregistered_before_shutdown_delay(c: Cluster) -> None:
    consul, _ = boot(c)
    signalled = c.home / "signalled"
    main = task(f"trap 'date +%s.%N > {signalled}; exit' INT TERM; sleep 3600 & wait")
    c.submit(job("api", 'shutdown_delay = "1s"', block("service", name="api"), main))
    c.wait_running("api")
    wait_for("registration", lambda: consul.services("api"), 20)
    consul.signal(signal.SIGSTOP)
    stopped = time.time()
    c.api("/v1/job/api", method="DELETE")
    time.sleep(1)
    consul.signal(signal.SIGCONT)
    (when,) = wait_for("the signal", lambda: lines(signalled), 20)
    assert float(when) - stopped >= 2, "the delay began before Consul had answered"
    wait_for("deregistration", lambda: consul.services("api") == [], 20)


def scenario_in_step_through_restarts_and_meddling(c: Cluster) -> None:
    consul, client = boot(c)
    for name in ("kept", "ended"):
        c.submit(web(name, "v1", QUICK_UPDATE, provider="consul"))
        wait_deployment(c, name, 0)
    (kept,) = c.wait_running("kept")

    client.stop()
    c.run("job", "stop", "-detach", "ended")
    before = consul.registrations()
    client.start()

    def tidied() -> bool:
        assert list(consul.checks("kept").values()) == ["passing"]
        return consul.services("ended") == []

    wait_for("removal of what ended meanwhile", tidied, 30)
    assert consul.registrations() - before <= 1, "only the ended service may have been offered once more"

    consul.api(f"agent/service/deregister/{consul.services('kept')[0]['ID']}", method="PUT")
    wait_for("return of the deleted service", lambda: list(consul.checks("kept").values()) == ["passing"], 20)

    consul.kill(forget=True)
    wait_for("the node's notice", lambda: attributes(c, client)["consul.reachable"] == "false", 30)
    consul.start()
    wait_for("registration in the new Consul", lambda: consul.passing("kept"), 30)
    assert ids(c.allocs("kept")) == {kept["ID"]} and state(c, kept)["Restarts"] == 0


def scenario_shared_with_others(c: Cluster) -> None:
    consul, first = boot(c)
    c.add_client(top_hcl=consul.block())
    foreign = {"by-hand", "_nomad-task-0f0f-main-api-http", "_berth-task-0f0f-main-api-http"}
    for name in foreign:
        consul.api("agent/service/register", {"ID": name, "Name": "api"})
    c.submit(job("api", QUICK_UPDATE, block("service", name="api"), task(IDLE), kind="system"))
    allocs = c.wait_running("api", 2)
    wait_for("both nodes' services", lambda: len(consul.services("api")) == 5, 20)

    # It comes back as a new node, which knows nothing of its former service.
    first.stop()
    config = first.home / "agent.hcl"
    config.write_text(config.read_text().replace("/data", "/new-data") + 'datacenter = "other"\nclient { node_pool = "other" }\n')
    first.start()
    (other,) = [a["ID"] for a in allocs if a["NodeName"] != first.name]

    def only_its_own_are_gone() -> bool:
        return [other in name for name in ids(consul.services("api")) - foreign] == [True]

    wait_for("removal of the former node's service", only_its_own_are_gone, 20)
    holds("the others' services stay", lambda: only_its_own_are_gone() and foreign < ids(consul.services("api")), 4)


def scenario_token_and_tls(c: Cluster) -> None:
    cert, key = c.home / "cert.pem", c.home / "key.pem"
    sh("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2",
       "-subj", "/CN=consul", "-addext", f"subjectAltName=IP:{HUB_IP}", "-keyout", key, "-out", cert)
    files = {"ca_file": str(cert), "cert_file": str(cert), "key_file": str(key)}
    acl = {"enabled": True, "default_policy": "deny", "tokens": {"master": "root", "agent": "root"}}
    consul = Consul(c, "root", acl=acl, primary_datacenter="dc1", ports={"https": 8501}, verify_incoming_https=True, **files).start()
    rules = "\n".join([block('agent_prefix ""', policy="read"), block('service "allowed"', policy="write")])
    wait_for("ACLs", lambda: consul.api("acl/policy", {"Name": "berth", "Rules": rules}))
    token = consul.api("acl/token", {"Policies": [{"Name": "berth"}]})["SecretID"]

    c.start_servers()
    secure = {"address": f"{HUB_IP}:8501", "ssl": True, "token": token}
    client = c.add_client(top_hcl=consul.block(**secure, **files))
    distrustful = c.add_client(top_hcl=consul.block(**secure))
    c.submit(job("api", NO_RETRY, block("service", name="denied"), block("service", name="allowed"), task(IDLE)))
    (alloc,) = c.wait_running("api")
    assert alloc["NodeName"] == client.name
    wait_for("the allowed service", lambda: consul.services("allowed"), 20)
    wait_for("the cause in an event", lambda: re.search("denied.*Permission denied", messages(c, alloc)), 20)
    wait_for("the cause in the log", lambda: "certificate is not trusted" in (distrustful.home / "agent.log").read_text(), 20)
    shown = [http(f"{client.address}/v1/agent/self").text, (client.home / "agent.log").read_text(), str(details(c, alloc))]
    assert not any(token in text for text in shown)


def scenario_agents_advertise_and_clients_find_servers(c: Cluster) -> None:
    socket = c.home / "consul.sock"
    consul = Consul(c, addresses={"http": f"{HUB_IP} unix://{socket}"}).start()
    c.start_servers(top_hcl=consul.block(auto_advertise=True, tags=["blue"]))
    (server,) = c.servers
    client = c.add_client(top_hcl=consul.block(address=f"unix://{socket}", auto_advertise=True, client_auto_join=True), servers=[])
    assert client.api("/v1/agent/servers") == [f"{server.ip}:4647"]

    def advertised(name: str) -> list[tuple[list[str], str, int]]:
        return sorted((s["Tags"], s["Address"], s["Port"]) for s in consul.passing(name))

    ports = [([tag, "blue"], server.ip, number) for tag, number in (("http", 4646), ("rpc", 4647), ("serf", 4648))]
    wait_for("healthy server", lambda: advertised("nomad") == ports, 40)
    wait_for("healthy client", lambda: advertised("nomad-client") == [(["http"], client.ip, 4646)], 40)

    server.stop(signal.SIGTERM)
    assert consul.services("nomad") == [] and len(consul.services("nomad-client")) == 1
    with (server.home / "agent.hcl").open("a") as config:
        config.write("ports { rpc = 5647 }\n")
    server.start()
    wait_for("the server at its new port", lambda: client.api("/v1/agent/servers") == [f"{server.ip}:5647"], 30)
    wait_for("the client's return", lambda: client.api("/v1/agent/health")["client"]["ok"], 30)

    # A Consul that does not answer cannot keep an agent from ending.
    consul.signal(signal.SIGSTOP)
    client.stop(signal.SIGTERM)


def scenario_absent_then_late(c: Cluster) -> None:
    consul = Consul(c)
    c.start_servers()
    client = c.add_client(top_hcl=consul.block())
    assert "consul.version" not in attributes(c, client)
    c.submit(web("api", "v1", QUICK_UPDATE, provider="consul"))
    said = wait_for("the reason", lambda: "Consul is absent" in (text := c.run("job", "status", "api").stdout) and text, 20)
    assert 'provider = "nomad"' in said.replace("\\", ""), said

    mesh = block("service", block("connect", native=True), name="mesh", task="main")
    refused = c.run("job", "run", "-detach", "-", stdin=job("mesh", mesh, task(IDLE)), check=False)
    assert refused.returncode == 1 and "no Consul Connect" in " ".join((refused.stdout + refused.stderr).split()), refused

    consul.start()
    wait_deployment(c, "api", 0)
    assert list(consul.checks("api").values()) == ["passing"]
    wait_for("Consul's catalogue, which lags seconds behind a new agent", lambda: len(consul.passing("api")) == 1)
