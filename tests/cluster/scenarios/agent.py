"""The agent itself: its configuration, its life cycle and the routes that it answers."""

from __future__ import annotations

import json
import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

from jobspec import IDLE, Json, alive, block, boot, http, job, lines, task, wait_log
from rig import HUB_IP, Agent, Cluster, sh, wait_for

NO_CLOUDS = 'client { options { "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean" } }'


def write(file: Path, text: str) -> str:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text + "\n")
    return str(file)


def output(agent: Agent) -> str:
    return (agent.home / "agent.log").read_text()


def launch(c: Cluster, *flags: str, ip: str = "127.0.0.1", **popen: Any) -> Agent:
    """A combined agent beside the scenario, which the cluster's helpers then talk to."""
    agent = Agent(c.binary, "local", ip, c.home, None)
    with (c.home / "agent.log").open("ab") as log:
        agent.process = subprocess.Popen([c.binary, "agent", *flags], stdout=log, stderr=log, **popen)
    c.servers = [agent]
    wait_for("ready node", lambda: [n for n in agent.api("/v1/nodes") if n["Status"] == "ready"], 20, 0.02)
    return agent


def finish(agent: Agent, sig: int) -> None:
    process = agent.process
    agent.stop(sig)
    assert process and process.returncode == 0, output(agent)


def refusal(c: Cluster, *flags: str) -> str:
    """What an agent says as it declines to start."""
    no_clouds = write(c.home / "no-clouds.hcl", NO_CLOUDS)
    done = subprocess.run([c.binary, "agent", "-config", no_clouds, *flags], capture_output=True, text=True, timeout=20)
    assert done.returncode == 1, done
    return done.stdout + done.stderr


def only_node(c: Cluster) -> Json:
    return c.api(f"/v1/node/{c.api('/v1/nodes')[0]['ID']}")


def run_sleeper(c: Cluster, file: Path) -> str:
    """Runs a task, and returns its process ID."""
    c.submit(job("sleeper", task(f"echo $$ > {file}; {IDLE}")))
    c.wait_running("sleeper")
    return wait_for("process ID", lambda: lines(file))[0]


def scenario_dev_needs_no_root_and_leaves_nothing(c: Cluster) -> None:
    scratch = c.home / "tmp"
    scratch.mkdir()
    scratch.chmod(0o777)
    for program in ("berth", "berth-shim"):  # the build directory may be closed to other users
        shutil.copy(Path(c.binary).with_name(program), c.home)
    c.binary = str(c.home / "berth")
    agent = launch(c, "-dev", user="nobody", cwd=c.home, env={**os.environ, "TMPDIR": str(scratch)})
    listening = {line.split()[3] for line in sh("ss", "-Hltn").splitlines()}
    assert listening == {"127.0.0.1:4646", "127.0.0.1:4647"}, listening
    assert agent.api("/v1/agent/health") == {role: {"ok": True, "message": "ok"} for role in ("client", "server")}
    assert "[WARN]" not in output(agent), output(agent)

    pid = run_sleeper(c, c.home / "tmp" / "pid")
    finish(agent, signal.SIGINT)
    assert not alive(pid)
    assert [entry.name for entry in scratch.iterdir()] == ["pid"]


def scenario_dev_second_signal_kills_the_tasks(c: Cluster) -> None:
    agent = launch(c, "-dev")
    pids = c.home / "pids"
    deaf, patience = f"trap '' INT; echo $$ >> {pids}; {IDLE}", 'kill_timeout = "30s"'
    sidecar = task(deaf, patience, block("lifecycle", hook="prestart", sidecar=True), name="sidecar")
    c.submit(job("deaf", sidecar, task(deaf, patience)))
    wait_for("both tasks", lambda: len(lines(pids)) == 2)
    os.kill(agent.process.pid, signal.SIGINT)
    wait_for("first signal", lambda: "stopping all tasks" in output(agent))
    finish(agent, signal.SIGINT)
    assert not any(map(alive, lines(pids))), "a task outlived the agent and its directory"


def scenario_tasks_get_the_original_open_file_limit(c: Cluster) -> None:
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (300, hard))
    client = boot(c)
    pid = run_sleeper(c, c.home / "pid")
    assert resource.prlimit(client.process.pid, resource.RLIMIT_NOFILE) == (hard, hard)
    assert resource.prlimit(int(pid), resource.RLIMIT_NOFILE) == (300, hard)


def scenario_cgroup_parent(c: Cluster) -> None:
    climbing = write(c.home / "bad.hcl", 'client { cgroup_parent = "berth.slice/a/.." }')
    assert "cgroup_parent cannot" in refusal(c, "-dev", "-config", climbing)
    boot(c, 'cgroup_parent = "/berth.slice/a/b/"')
    tidied = [*Path("/sys/fs/cgroup").glob("berth.slice/a/b/shims.scope"), *Path("/sys/fs/cgroup").glob("*/berth.slice/a/b/shims.scope")]
    for cgroup in tidied:
        cgroup.rmdir()
    process = Path("/proc", run_sleeper(c, c.home / "pid"))
    assert b"NOMAD_PARENT_CGROUP=berth.slice/a/b" in (process / "environ").read_bytes().split(b"\0")
    if tidied:  # cgroups can be written here
        shim = (process / "stat").read_text().rpartition(") ")[2].split()[1]
        assert re.search(r"/a/b/[0-9a-f-]{36}\.scope", (process / "cgroup").read_text())
        assert "/a/b/shims.scope" in Path("/proc", shim, "cgroup").read_text()


def scenario_no_links_to_the_web_interface_unless_asked_for(c: Cluster) -> None:
    boot(c)
    assert c.api("/v1/agent/self")["config"]["UI"]["ShowCLIHints"] is False
    run_sleeper(c, c.home / "pid")
    for command in (["job", "status", "sleeper"], ["node", "status"]):
        done = c.run(*command)
        assert "/ui/" not in done.stdout + done.stderr, done


def scenario_signals(c: Cluster) -> None:
    config = c.home / "agent.hcl"
    settings = f'data_dir = "{c.home}/data"\nplugin "raw_exec" {{ config {{ enabled = true }} }}\n{NO_CLOUDS}'
    flags = ("-server", "-client", "-config", write(config, f'log_level = "error"\n{settings}'))
    agent = launch(c, *flags)
    pid = run_sleeper(c, c.home / "pid")
    assert output(agent) == ""

    for text, logged in (("log_level = ", "not reloaded"), ('log_level = "debug"', "log_level is now debug")):
        write(config, f"{settings}\n{text}")
        os.kill(agent.process.pid, signal.SIGHUP)
        wait_for(logged, lambda: logged in output(agent), 10)

    before = c.wait_running("sleeper")[0]["ID"]
    finish(agent, signal.SIGTERM)
    assert alive(pid)
    agent = launch(c, *flags)
    assert c.wait_running("sleeper")[0]["ID"] == before and lines(c.home / "pid") == [pid]
    assert "listening on 0.0.0.0" in output(agent)


def scenario_merged_files_and_flags(c: Cluster) -> None:
    folder = c.home / "conf.d"
    write(folder / "10.hcl", f'''
name     = "first"
data_dir = "{c.home}/data"
log_file = "{c.home}/logs/"
log_json = true
http_api_response_headers {{ "X-Site" = "north" }}
vault {{ token = "hunter2" }}
consul {{ token = "hunter2" }}
client = {{
  "enabled" = "true"
  meta {{ kept = 1 changed = 1 }}
}}
{NO_CLOUDS}''')
    write(folder / "20.json", json.dumps({"name": "second", "datacenter": "east", "client": {"meta": {"changed": "2"}}}))
    write(folder / "30.hcl.bak", "not read")
    write(folder / "deeper" / "40.hcl", "not read")
    agent = launch(c, "-config", str(folder), "-server", "-dc=west", "-meta", "added=3", "-node-class", "big")

    node = only_node(c)
    assert (node["Name"], node["Datacenter"], node["NodeClass"]) == ("second", "west", "big"), node
    assert node["Meta"] == {"kept": "1", "changed": "2", "added": "3"}, node["Meta"]
    own = http(f"{agent.address}/v1/agent/self")
    assert own.headers["X-Site"] == "north" and own.json()["config"]["NodeName"] == "second"
    logged = [json.loads(line) for line in lines(c.home / "logs" / "berth.log")]
    assert any(line["@level"] == "warn" and "10.hcl:7:9: ignoring vault.token" in line["@message"] for line in logged)
    assert "hunter2" not in own.text + output(agent)


def scenario_address_templates(c: Cluster) -> None:
    config = write(c.home / "agent.hcl", rf'''
data_dir  = "{c.home}/data"
bind_addr = "{{{{ GetPrivateIP }}}}"
addresses {{ http = "127.0.0.1 {{{{ GetInterfaceIP \"hub\" }}}}" }}
ports {{ rpc = 5647 }}
client {{
  network_interface = "{{{{ GetAllInterfaces | include \"network\" \"10.0.0.0/8\" | attr \"name\" }}}}"
}}
{NO_CLOUDS}''')
    launch(c, "-server", "-client", "-config", config, ip=HUB_IP)
    assert http("http://127.0.0.1:4646/v1/status/leader").json() == f"{HUB_IP}:5647"
    node = only_node(c)
    assert node["HTTPAddr"] == f"{HUB_IP}:4646" and node["Attributes"]["unique.network.ip-address"] == HUB_IP


def scenario_refusals(c: Cluster) -> None:
    data = c.home / "data"
    for text, valid, said in (
        ('audit { sink "a" { type = "socket" } }', True, "audit.sink.a.type"),
        ("tls { http = true }", True, "tls.http"),
        ("server { bootstrap_expect = 99 }", True, "bootstrap_expect"),
        ('bind_addr = "{{ GetPublicIP }}"', True, f"hub {HUB_IP}"),
        ("clinet { }", False, 'did you mean "client"?'),
    ):
        file = write(c.home / "bad.hcl", f'data_dir = "{data}"\nserver {{ enabled = true }}\n{text}')
        assert said in refusal(c, "-config", file), text
        checked = subprocess.run([c.binary, "config", "validate", file], capture_output=True)
        assert checked.returncode == (0 if valid else 1), checked
        assert not data.exists()
    assert "no such file" in refusal(c, "-config", str(c.home / "absent.hcl"))
    assert "eth7" in refusal(c, "-dev", "-network-interface", "eth7")


def scenario_second_agent_is_kept_out(c: Cluster) -> None:
    first = launch(c, "-dev", "-data-dir", str(c.home / "data"))
    assert f"process {first.process.pid}" in refusal(c, "-dev", "-data-dir", str(c.home / "data"), "-bind", HUB_IP)
    assert "127.0.0.1:4646" in refusal(c, "-dev")
    assert only_node(c)["Status"] == "ready"


def scenario_api_through_any_agent(c: Cluster) -> None:
    home = boot(c)
    c.submit(job("talker", task("trap 'echo heard' USR1; echo hello; while sleep 0.1; do :; done")))
    alloc = c.wait_running("talker")[0]
    wait_log(c, alloc, "hello")
    server, other = c.servers[0], c.add_client()

    for agent in (server, home, other):
        assert agent.api("/v1/status/peers") == [f"{server.ip}:4647"]
        assert agent.api("/v1/regions") == ["global"]
        assert [member["Name"] for member in agent.api("/v1/agent/members")["Members"]] == ["s1.global"]
        assert agent.api("/v1/agent/self")["config"]["NodeName"] == agent.name
        assert agent.api("/v1/job/talker")["ID"] == "talker"
        assert "hello" in http(f"{agent.address}/v1/client/fs/cat/{alloc['ID']}?path=alloc/logs/main.stdout.0").text
        assert agent.api(f"/v1/client/gc?node_id={alloc['NodeID']}") is None
        assert http(f"{agent.address}/v1/client/fs/ls/{alloc['NodeID']}").status == 404
        assert http(f"{agent.address}/v1/nonsense").status == 404
    assert home.api("/v1/agent/self")["stats"]["client"]["node_id"] == alloc["NodeID"]
    assert home.api("/v1/agent/servers") == [f"{server.ip}:4647"]
    other.api(f"/v1/client/allocation/{alloc['ID']}/signal", {"Signal": "SIGUSR1"})
    wait_log(c, alloc, "heard")
    c.run("alloc", "status", alloc["ID"])
    c.run("node", "status", alloc["NodeID"])

    server.stop()
    wait_for("poor health", lambda: http(f"{home.address}/v1/agent/health").status == 500, 10)
    assert http(f"{home.address}/v1/jobs").status == 503
    assert http(f"{home.address}/v1/client/fs/ls/{alloc['ID']}").status == 200


def scenario_attributes(c: Cluster) -> None:
    client = boot(c, 'reserved {\n cpu = 100\n memory = 64\n}\nhost_network "inner" { cidr = "127.0.0.0/8" }')
    node = only_node(c)
    wanted = {
        "kernel.name": "linux", "kernel.version": os.uname().release, "unique.hostname": os.uname().nodename,
        "cpu.numcores": str(os.cpu_count()), "cpu.totalcompute": "100000", "memory.totalbytes": str(200000 << 20),
        "unique.network.ip-address": client.ip, "unique.advertise.address": f"{client.ip}:4646",
        "nomad.version": "1.11.3", "driver.raw_exec": "1",
    }
    assert wanted.items() <= node["Attributes"].items(), node["Attributes"]
    assert {"berth.version", "cpu.arch", "os.name", "os.signals", "unique.storage.bytestotal"} <= set(node["Attributes"])
    networks = [(network["Mode"], network["IP"]) for network in node["NodeResources"]["Networks"]]
    assert networks == [("host", client.ip), ("host", "127.0.0.1"), ("bridge", ""), ("none", "")], networks
    assert node["ReservedResources"]["Memory"]["MemoryMB"] == 64
