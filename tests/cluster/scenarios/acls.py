"""ACLs on servers and clients, what tasks may read, and the audit log."""

from __future__ import annotations

import json
import signal
import subprocess
from pathlib import Path

from jobspec import IDLE, Json, block, http, job, lines, messages, put_variable, task, template, wait_log
from rig import Cluster, wait_for

ACLS = block("acl", enabled=True, token_ttl="1s")
AT_ONCE = block("template", block("wait", min="0s", max="0s"))


def start(c: Cluster, top_hcl: str = "") -> None:
    """From here on the rig uses the management token."""
    c.start_servers(top_hcl=f"{ACLS}\n{top_hcl}")
    c.servers[0].token = json.loads(c.run("acl", "bootstrap", "-json").stdout)["SecretID"]


def token_for(c: Cluster, name: str, *rules: str) -> Json:
    c.run("acl", "policy", "apply", name, "-", stdin="\n".join(rules))
    return json.loads(c.run("acl", "token", "create", f"-name={name}", f"-policy={name}", "-json").stdout)


def status(url: str, secret: str = "") -> int:
    return http(url, headers={"X-Nomad-Token": secret}).status


def reading(path: str) -> str:
    return block('namespace "default"', block("variables", block(f'path "{path}"', capabilities=["read"])))


def scenario_commands_and_reset(c: Cluster) -> None:
    start(c)
    server = c.servers[0]
    c.run("acl", "policy", "apply", "-description=Sees nodes", "nodes", "-", stdin=block("node", policy="read"))
    c.run("acl", "policy", "apply", "jobs", "-", stdin=block('namespace "default"', policy="read"))
    role = json.loads(c.run("acl", "role", "create", "-name=ops", "-policy=nodes", "-json").stdout)
    c.run("acl", "role", "update", "-policy=jobs", role["ID"])
    token = json.loads(c.run("acl", "token", "create", "-role-name=ops", "-ttl=1h", "-json").stdout)
    own = f"-token={token['SecretID']}"
    c.run("acl", "token", "update", "-name=ada", token["AccessorID"])
    for command, wanted in (
        (["policy", "list", own], "Sees nodes"),
        (["policy", "info", own, "jobs"], 'namespace "default"'),
        (["role", "list"], role["ID"]),
        (["role", "info", "-by-name", "ops"], "jobs"),
        (["token", "list"], token["AccessorID"]),
        (["token", "info", token["AccessorID"]], "ada"),
        (["token", "self", own], "ops"),
    ):
        assert wanted in c.run("acl", *command).stdout, command
    assert c.run("acl", "auth-method", "list", check=False).returncode == 1
    c.run("job", "validate", "-token=unknown", "-", stdin=job("site", task(IDLE)))
    c.run("acl", "role", "delete", role["ID"])
    assert "Permission denied" in c.run("node", "status", own, check=False).stderr

    index = c.run("acl", "bootstrap", check=False).stderr.split("reset index: ")[1].split(")")[0]
    (server.home / "data/server/acl-bootstrap-reset").write_text(f"{index}\n")
    chosen = "11111111-2222-3333-4444-555555555555"
    c.run("acl", "bootstrap", "-", stdin=chosen)
    server.stop()
    written = b"".join(file.read_bytes() for file in server.home.rglob("*") if file.is_file())
    assert not any(secret.encode() in written for secret in (chosen, server.token, token["SecretID"]))
    server.start()
    wait_for("the new token after a restart", lambda: status(f"{server.address}/v1/acl/tokens", chosen) == 200)


def scenario_clients_enforce(c: Cluster) -> None:
    start(c)
    server, client = c.servers[0], c.add_client(top_hcl=ACLS)
    c.submit(job("app", task(f"echo hello; {IDLE}")))
    (alloc,) = c.wait_running("app")
    wait_log(c, alloc, "hello")
    reader = token_for(c, "reader", block('namespace "default"', policy="read"))["SecretID"]
    writer = token_for(c, "writer", block('namespace "default"', policy="write"))
    secret = writer["SecretID"]
    listing = f"/v1/client/fs/ls/{alloc['ID']}"
    for agent in (server, client):
        assert [status(agent.address + listing, token) for token in ("", reader, secret)] == [403, 403, 200]
        assert [status(agent.address + path, secret) for path in ("/v1/agent/self", "/v1/nodes", "/v1/jobs")] == [403, 403, 200]
    assert status(client.address + "/v1/agent/health") == 200
    c.run("job", "status", f"-token={reader}", "app")
    c.run("alloc", "status", f"-token={reader}", alloc["ID"][:8])
    assert "hello" in c.run("alloc", "logs", f"-token={secret}", alloc["ID"]).stdout
    assert c.run("alloc", "exec", f"-token={secret}", alloc["ID"], "true", check=False).returncode != 0
    assert "inside" in c.run("alloc", "exec", alloc["ID"], "echo", "inside").stdout

    follow = f"/v1/client/fs/logs/{alloc['ID']}?task=main&type=stdout&follow=true&plain=true"
    followers = [subprocess.Popen(["curl", "-sN", "-H", f"X-Nomad-Token: {secret}", a.address + follow], stdout=subprocess.PIPE) for a in (server, client)]
    assert [follower.stdout and follower.stdout.readline() for follower in followers] == [b"hello\n"] * 2
    c.run("acl", "token", "delete", writer["AccessorID"])
    assert all(follower.wait(15) != 0 for follower in followers)

    assert status(client.address + listing, server.token) == 200
    server.stop()
    wait_for("an unknown token to be put off", lambda: status(client.address + listing, secret) == 503)
    assert status(client.address + listing, server.token) == 200


def scenario_tasks_read_their_own(c: Cluster) -> None:
    """The client's own file does not turn ACLs on."""
    start(c)
    client = c.add_client(AT_ONCE)
    assert status(client.address + "/v1/nodes") == 403  # held until its server's welcome, which tells it of the ACLs
    assert status(client.address + "/v1/client/metadata") == 403
    for path in ("nomad/jobs/trusted", "nomad/jobs/plain", "shared/key"):
        put_variable(c, path, key=f"of {path}")
    c.run("acl", "policy", "apply", "-namespace=default", "-job=trusted", "trusted", "-", stdin=reading("shared/*"))
    listing = template("{{ range nomadVarList }}{{ .Path }} {{ end }}", "local/list", change_mode="noop")
    shared = template('{{ with nomadVar "shared/key" }}{{ .key }}{{ end }}', "local/shared", change_mode="noop")

    def rendered(alloc: Json, name: str) -> Path:
        return client.home / "data/alloc" / alloc["ID"] / "main" / name

    c.submit(job("plain", task(IDLE, listing, block("identity", file=True))))
    (plain,) = c.wait_running("plain")
    c.submit(job("trusted", task(IDLE, listing, shared)))
    (trusted,) = c.wait_running("trusted")
    assert rendered(trusted, "local/list").read_text().split() == ["nomad/jobs/trusted", "shared/key"]
    c.submit(job("nosy", task(IDLE, listing, shared)))
    (nosy,) = wait_for("an allocation", lambda: c.allocs("nosy"))
    wait_for("a refusal", lambda: 'lacks variables:read on "shared/key"' in messages(c, nosy))
    assert not rendered(nosy, "local/shared").exists()
    assert rendered(plain, "local/list").read_text().split() == ["nomad/jobs/plain"]

    c.run("acl", "policy", "apply", "-namespace=default", "-job=nosy", "trusted", "-", stdin=reading("shared/*"))
    c.wait_running("nosy")
    wait_for("the loss of a right", lambda: "lacks variables:read" in messages(c, trusted))
    put_variable(c, "shared/key", key="new")
    wait_for("a render", lambda: lines(rendered(nosy, "local/shared")) == ["new"])
    assert lines(rendered(trusted, "local/shared")) == ["of shared/key"]

    def by_socket(header: str, path: str) -> str:
        command = ["curl", "-s", "-o", "/dev/null", "-w", "%{http_code}", "--unix-socket", "api.sock", "-H", header, f"localhost/v1/{path}"]
        return subprocess.run(command, cwd=rendered(plain, "secrets"), capture_output=True, text=True).stdout

    c.run("acl", "policy", "apply", "anonymous", "-", stdin=block("node", policy="read"))
    identity = "Authorization: Bearer " + rendered(plain, "secrets/nomad_token").read_text()
    assert [by_socket(identity, path) for path in ("var/nomad/jobs/plain", "services", "var/shared/key", "nodes")] == ["200", "200", "403", "403"]
    assert [by_socket(header, "nodes") for header in (f"X-Nomad-Token: {c.servers[0].token}", "Authorization: Basic eDp4")] == ["200", "401"]


def scenario_nodes_do_their_own_work(c: Cluster) -> None:
    """A client fetches a disk from another, which then drains itself, and a server has a node make a volume."""
    start(c)
    leaving = c.add_client(block("drain_on_shutdown", deadline="1m"), f"{ACLS}\nleave_on_terminate = true")
    quick = block("migrate", min_healthy_time="0s", health_check="task_states")
    c.submit(job("app", task(f"echo run >> local/runs; echo runs $(wc -l < local/runs); {IDLE}"), block("ephemeral_disk", migrate=True), quick))
    (first,) = c.wait_running("app")
    wait_log(c, first, "runs 1")
    c.add_client(top_hcl=ACLS)
    c.run("node", "drain", "-enable", "-yes", "-detach", first["NodeID"])
    second = wait_for("a replacement", lambda: next((a for a in c.allocs("app", "running") if a["ID"] != first["ID"]), None))
    wait_log(c, second, "runs 2")
    leaving.stop(signal.SIGTERM)
    assert c.api(f"/v1/node/{first['NodeID']}")["LastDrain"]["Meta"] == {"message": "shutting down"}
    capability = block("capability", access_mode="single-node-writer", attachment_mode="file-system")
    c.run("volume", "create", "-", stdin=f'type = "host"\nname = "data"\nplugin_id = "mkdir"\n{capability}')


def scenario_audit_log(c: Cluster) -> None:
    folder = c.home / "audit"
    sink = block('sink "file"', path=f"{folder}/audit.log", rotate_bytes=4000, rotate_max_files=2)
    start(c, block("audit", sink, block('filter "reads"', endpoints=["*"], stages=["*"], operations=["GET"]), enabled=True))
    token = token_for(c, "ada", block('namespace "default"', policy="write"))
    c.run("job", "run", "-detach", f"-token={token['SecretID']}", "-", stdin=job("site", task(IDLE), count=0))
    http(c.servers[0].address + "/v1/namespace/dev", {}, "PUT", {"X-Nomad-Token": token["SecretID"]})
    text = "".join(file.read_text() for file in sorted(folder.iterdir()))
    done = [entry for line in text.splitlines() if "response" in (entry := json.loads(line)["payload"])]
    assert [(e["auth"]["name"], e["request"].get("object"), e["response"]["status_code"]) for e in done[-2:]] == [("ada", "site", 200), ("ada", None, 403)]
    assert token["SecretID"] not in text and done[-1]["request"]["request_meta"]["remote_address"]

    for number in range(15):
        c.api(f"/v1/namespace/n{number}", {}, "PUT")
    assert len(list(folder.iterdir())) == 3
    (folder / "audit.log").unlink()
    (folder / "audit.log").mkdir()
    assert "audit log" in c.run("job", "stop", "-detach", "site", check=False).stderr
    assert not c.api("/v1/job/site")["Stop"]
    (folder / "audit.log").rmdir()
    c.run("job", "stop", "-detach", "site")


def scenario_both_roles_in_one_agent(c: Cluster) -> None:
    no_clouds = 'options = { "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean" }'
    client = block("client", no_clouds, block("drain_on_shutdown", deadline="1m"), enabled=True, network_interface="eth0")
    raw_exec = block('plugin "raw_exec"', block("config", enabled=True))
    start(c, f"{client}\n{raw_exec}\nleave_on_terminate = true")
    agent = c.servers[0]
    c.submit(job("app", task(IDLE), top=block("parameterized"), kind="batch"))
    launcher = token_for(c, "launcher", block('namespace "default"', capabilities=["dispatch-job"]))["SecretID"]
    c.own.run("job", "dispatch", "-detach", f"-token={launcher}", "app")
    (alloc,) = wait_for("a launch", lambda: [a for a in c.api("/v1/allocations") if a["ClientStatus"] == "running"])
    for path in (f"/v1/client/fs/ls/{alloc['ID']}", "/v1/client/metadata", "/v1/agent/self"):
        assert [status(agent.address + path, token) for token in ("", launcher, agent.token)] == [403, 403, 200], path
    c.run("job", "stop", "-detach", "-yes", alloc["JobID"])
    agent.stop(signal.SIGTERM)
    agent.start()
    assert wait_for("the node", lambda: c.api("/v1/nodes"))[0]["LastDrain"]["Status"] == "complete"
