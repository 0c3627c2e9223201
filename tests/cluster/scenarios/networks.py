"""Bridge and CNI networks, made by Debian's plugins."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import uuid
from contextlib import suppress
from pathlib import Path

from jobspec import IDLE, NO_RETRY, block, boot, details, events, holds, http, job, lines, port, task, wait_log, wait_status
from rig import sh, wait_for

PLUGINS = Path("/usr/lib/cni")
SERVE = "mkdir -p $NOMAD_TASK_DIR/www; cd $NOMAD_TASK_DIR/www; echo $NOMAD_ALLOC_ID > index.html; exec busybox httpd -f -p 8080"
FETCH = "until busybox wget -qO- http://127.0.0.1:8080/; do sleep 0.1; done"


def network(mode="bridge", *nested, **attributes):
    return block("network", block('port "http"', to=8080), *nested, mode=mode, **attributes)


def on(client, *argv):
    """Runs a command on the client's network."""
    return sh("ip", "netns", "exec", client.netns, *argv) if client.netns else sh(*argv)


def namespace(alloc):
    return Path("/run/netns", alloc["ID"])


def traces(client):
    """What allocations' networks have on the client's machine."""
    rules = on(client, "iptables-save").splitlines() + on(client, "ip6tables-save").splitlines()
    return [
        *(rule for rule in rules if re.search(r"CNI-(DN-)?[0-9a-f]{20}|-A CNI-FORWARD -[sd] ", rule)),
        *re.findall(r"veth[0-9a-f]{8}", on(client, "ip", "-o", "link")),
        *(str(path) for path in Path("/run/netns").glob("*-*")),
        *(str(path) for path in Path("/run/cni").glob("*/[0-9f]*")),
        *(str(path) for path in (client.home / "data/client/networks").glob("*")),
    ]


def wait_clean(client):
    try:
        wait_for("clean machine", lambda: not traces(client), 30, 0.3)
    except AssertionError:
        raise AssertionError(f"left behind: {traces(client)}") from None


def wait_served(c, alloc):
    wait_for("answer on the mapped port", lambda: http(f"http://{port(c, alloc)}/", timeout=2).text.strip() == alloc["ID"])


def address(c, alloc):
    return wait_for("address", lambda: (details(c, alloc).get("NetworkStatus") or {}).get("Address"))


def stop(c, name):
    c.run("job", "stop", "-detach", name)


def gated_plugins(c):
    """The real plugins, each of which first waits for as long as a file gates/PLUGIN.COMMAND exists."""
    folder, gates = c.home / "plugins", c.home / "gates"
    folder.mkdir()
    gates.mkdir()
    for name in ("bridge", "host-local", "firewall", "portmap"):
        (folder / name).write_text(f"""#!/bin/sh
input=$(cat)
gate={gates}/{name}.$CNI_COMMAND
while [ -e $gate ]; do echo $$ > $gate.reached; sleep 0.05; done
output=$(printf %s "$input" | {PLUGINS}/{name} 2>/dev/null); code=$?
printf %s "$output"; exit $code
""")
        (folder / name).chmod(0o755)
    return f'cni_path = "{folder}"', gates


def scenario_bridge(c):
    """Tasks share one namespace, ports are mapped through a firewall that drops, and a stop leaves nothing."""
    client = boot(c)
    on(client, "iptables", "-P", "FORWARD", "DROP")
    report = f"{FETCH}; echo $NOMAD_ALLOC_INTERFACE_http $NOMAD_ALLOC_ADDR_http $NOMAD_PORT_http $NOMAD_HOST_ADDR_http; {IDLE}"
    c.submit(job("web", network(), task(SERVE), task(report, name="peer"), count=3))
    allocs = c.wait_running("web", 3)
    for alloc in allocs:
        wait_served(c, alloc)
        wait_log(c, alloc, f"{alloc['ID']}\neth0 {address(c, alloc)}:8080 8080 {port(c, alloc)}\n", name="peer")
    addresses = {address(c, alloc) for alloc in allocs}
    assert len(addresses) == 3 and all(one.startswith("172.26.64.") for one in addresses), addresses
    fetched = sh("nsenter", f"--net={namespace(allocs[0])}", "busybox", "wget", "-qO-", f"http://{address(c, allocs[1])}:8080/")
    assert fetched.strip() == allocs[1]["ID"]
    assert on(client, "iptables", "-S", "NOMAD-ADMIN").count("ACCEPT") == 1

    node = f"/v1/node/{c.node(client)['ID']}"
    wait_for("plugin version", lambda: "plugins.cni.version.bridge" in c.api(node)["Attributes"])
    stop(c, "web")
    wait_clean(client)


def scenario_survives_restarts(c):
    """The network stays as it is through restarts of the agent and of the task."""
    client = boot(c)
    c.submit(job("web", network(), task(SERVE)))
    (alloc,) = c.wait_running("web")
    wait_served(c, alloc)
    before = sorted(traces(client))
    client.stop()
    wait_served(c, alloc)
    client.start()
    wait_for("restart", lambda: c.run("alloc", "restart", alloc["ID"], check=False).returncode == 0)
    wait_for("second start", lambda: len(events(c, alloc, "Started")) == 2)
    wait_served(c, alloc)
    counters = re.compile(r"\[\d+:\d+\]")
    assert [counters.sub("", one) for one in sorted(traces(client))] == [counters.sub("", one) for one in before]
    stop(c, "web")
    wait_clean(client)


def scenario_crash_at_each_step(c):
    """The agent is killed during each plugin call, and the plugin finishes only after the next agent has started."""
    setting, gates = gated_plugins(c)
    client = boot(c, setting)
    steps = [f"{plugin}.{command}" for command in ("ADD", "DEL") for plugin in ("bridge", "host-local", "firewall", "portmap")]
    for step in steps:
        name, gate = step.replace(".", "-").lower(), gates / step
        gate.touch()
        c.submit(job(name, network(), task(SERVE)))
        if step.endswith("DEL"):
            c.wait_running(name)
            stop(c, name)
        wait_for(step, (gates / f"{step}.reached").exists)
        client.stop()
        client.start()
        wait_for("agent", lambda: client.api("/v1/agent/self"))
        gate.unlink()
        if step.endswith("ADD"):
            (alloc,) = c.wait_running(name)
            wait_served(c, alloc)
            assert len(list(Path("/run/cni/nomad").glob("172.*"))) == 1, step
            stop(c, name)
        wait_clean(client)


def scenario_namespace_lost(c):
    """The namespace and the task are gone, and the rules and the lease are not."""
    client = boot(c)
    pids = c.home / "pids"
    again = block("restart", attempts=2, delay="0s")
    c.submit(job("web", network(), again, task(f"echo $$ >> {pids}; {SERVE}")))
    (alloc,) = c.wait_running("web")
    wait_served(c, alloc)
    first = address(c, alloc)
    client.stop()
    os.kill(int(lines(pids)[0]), signal.SIGKILL)
    sh("ip", "netns", "delete", alloc["ID"])
    client.start()
    wait_for("new address", lambda: address(c, alloc) != first)
    wait_served(c, alloc)
    stop(c, "web")
    wait_clean(client)


def scenario_reboot(c):
    """A reboot takes processes, namespaces, rules and leases. The old records must not undo the new networks."""
    client = boot(c)
    on(client, "iptables", "-P", "FORWARD", "DROP")
    pids = c.home / "pids"
    for name in ("gone", "web"):
        c.submit(job(name, network(), task(f"echo $PPID $$ >> {pids}; {SERVE}")))
        wait_served(c, c.wait_running(name)[0])
    client.stop()
    stop(c, "gone")
    for pid in pids.read_text().split():
        with suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)
    for path in Path("/run/netns").glob("*-*"):
        sh("ip", "netns", "delete", path.name)
    on(client, "sh", "-ec", "for t in nat filter; do iptables -t $t -F; iptables -t $t -X; done; ip link delete nomad")
    shutil.rmtree("/run/cni")
    (c.home / "boot_id").write_text(f"{uuid.uuid4()}\n")
    sh("mount", "--bind", c.home / "boot_id", "/proc/sys/kernel/random/boot_id")

    client.start()
    wait_status(c, "gone", "complete")
    (alloc,) = c.allocs("web")
    wait_for("the address that the other had", lambda: address(c, alloc) == "172.26.64.2")
    wait_for("removal of the old record", lambda: len(list((client.home / "data/client/networks").iterdir())) == 1)
    wait_served(c, alloc)
    assert "-s 172.26.64.2/32" in on(client, "iptables", "-S", "CNI-FORWARD")
    stop(c, "web")
    wait_clean(client)


def scenario_udp_on_a_static_port(c):
    client = boot(c)
    echo = "import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.bind(('', 53))\nwhile True: s.sendto(*s.recvfrom(99))"
    ports = block("network", block('port "dns"', static=5353, to=53), mode="bridge")
    c.submit(job("echo", ports, task("", command="/usr/bin/python3", args=["-c", echo])))
    c.wait_running("echo")

    def echoed():
        with socket.socket(type=socket.SOCK_DGRAM) as caller:
            caller.settimeout(0.5)
            caller.sendto(b"ping", (client.ip, 5353))
            return caller.recv(99) == b"ping"

    wait_for("echo", echoed)


def scenario_plugin_versions_outlast_a_restart(c):
    """A system job that is constrained on a plugin's version is not stopped while a new agent asks the plugins."""
    setting, gates = gated_plugins(c)
    client = boot(c, setting)
    needs = block("constraint", attribute="${attr.plugins.cni.version.bridge}", operator="is_set")
    c.submit(job("mesh", needs, task(IDLE), kind="system"))
    (alloc,) = c.wait_running("mesh")
    client.stop()
    (gates / "bridge.").touch()
    client.start()
    wait_for("restart", lambda: c.run("alloc", "restart", alloc["ID"], check=False).returncode == 0)
    holds("the same allocation", lambda: [one["DesiredStatus"] for one in c.allocs("mesh")] == ["run"], 1)


def scenario_agents_share_a_host(c):
    """Two agents use one bridge. One loses its database, and removes its own networks alone."""
    c.start_servers()
    first = c.add_client(on_hub=True)
    second = c.add_client(top_hcl="ports { http = 5656 }", on_hub=True)
    for name, client in (("one", first), ("two", second)):
        c.submit(job(name, network(), task(SERVE), block("constraint", attribute="${node.unique.name}", value=client.name)))
        c.wait_running(name)
    (lost,), (kept,) = c.allocs("one"), c.allocs("two")
    assert address(c, lost) != address(c, kept)
    first.stop()
    for database in (first.home / "data/client").glob("*.db*"):
        database.unlink()
    first.start()
    wait_for("removal of the stray network", lambda: not any((first.home / "data/client/networks").iterdir()))
    assert not any(lost["ID"] in trace for trace in traces(first)), traces(first)
    wait_served(c, kept)


def scenario_settings_and_ipv6(c):
    client = boot(c, """
bridge_network_name         = "berth7"
bridge_network_subnet       = "10.99.0.0/24"
bridge_network_subnet_ipv6  = "fd00:99::/112"
bridge_network_hairpin_mode = true
host_network "inner" { interface = "lo" }""")
    c.submit(job("web", network("bridge", block('port "admin"', to=8080, host_network="inner")), task(SERVE)))
    (alloc,) = c.wait_running("web")
    wait_served(c, alloc)
    status = details(c, alloc)["NetworkStatus"]
    assert (status["Address"], status["AddressIPv6"]) == ("10.99.0.2", "fd00:99::2"), status
    assert "hairpin on" in on(client, "ip", "-d", "link", "show", "master", "berth7")

    inner = port(c, alloc, "admin")
    assert on(client, "busybox", "wget", "-qO-", f"http://{inner}/").strip() == alloc["ID"]
    outside = subprocess.run(["busybox", "wget", "-qO-", f"http://{client.ip}:{inner.split(':')[1]}/"], capture_output=True)
    assert b"refused" in outside.stderr, outside
    stop(c, "web")
    wait_clean(client)


def scenario_custom_network(c):
    """A network from cni_config_dir gets the job's arguments; one that fails says why and leaves nothing."""
    configs = c.home / "cni"
    configs.mkdir()
    ipam = {"type": "host-local", "dataDir": "/run/cni", "subnet": "10.98.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}
    link = {"type": "ptp", "ipMasq": True, "ipam": ipam, "dns": {"nameservers": ["10.98.0.53"]}}
    mapping = {"type": "portmap", "capabilities": {"portMappings": True}}
    broken = {"type": "tuning", "sysctl": {"net.no.such.setting": "1"}}
    for name, plugins in (("lab", [link, mapping]), ("faulty", [link, broken])):
        (configs / f"{name}.conflist").write_text(json.dumps({"cniVersion": "1.0.0", "name": name, "plugins": plugins}))
    (configs / "garbled.conflist").write_text("{")
    client = boot(c, f'cni_config_dir = "{configs}"\nmeta {{ pinned = "10.98.0.77" }}')

    c.submit(job("web", network("cni/lab", 'cni {\n args = { IP = "${meta.pinned}" }\n}'), task(SERVE)))
    (alloc,) = c.wait_running("web")
    wait_served(c, alloc)
    status = details(c, alloc)["NetworkStatus"]
    assert (status["Address"], status["DNS"]["Servers"]) == ("10.98.0.77", ["10.98.0.53"]), status
    stop(c, "web")

    c.submit(job("bad", network("cni/faulty"), NO_RETRY, task(SERVE)))
    (alloc,) = wait_status(c, "bad", "failed")
    message = events(c, alloc, "Setup Failure")[0]["DisplayMessage"]
    assert 'plugin "tuning" failed' in message and "net/no/such/setting" in message, message
    wait_clean(client)
    assert "garbled.conflist" in (client.home / "agent.log").read_text()


def scenario_none_and_missing_networks(c):
    """Without plugins, `none` works and the other modes say what they lack."""
    client = boot(c, f'cni_path = "{c.home}/nowhere"')
    c.submit(job("alone", network("none"), task(SERVE), task(f"{FETCH}; echo links: $(ip -o link | wc -l); {IDLE}", name="peer")))
    (alloc,) = c.wait_running("alone")
    wait_log(c, alloc, "links: ", name="peer")
    assert not json.loads(sh("nsenter", f"--net={namespace(alloc)}", "ip", "-j", "route"))
    for mode in ("bridge", "cni/lab"):
        done = c.run("job", "run", "-", stdin=job("web", network(mode), task(IDLE), kind="batch"), check=False)
        assert done.returncode == 2 and f"missing network {mode}" in done.stdout + done.stderr, done
    stop(c, "alone")
    wait_clean(client)


def scenario_drivers_share_a_bridge(c):
    """A container serves; tasks of three drivers reach it on loopback, and those with their own files get its names."""
    c.start_docker()
    c.start_servers()
    client = c.add_client('meta { resolver = "10.77.0.53" }', on_hub=True)
    names = network("bridge", block("dns", servers=["${meta.resolver}"], searches=["lab.test"]), hostname="web-${NOMAD_ALLOC_INDEX}")
    look = f"{FETCH}; echo name $(busybox hostname); cat /etc/hosts /etc/resolv.conf; echo end; {IDLE}"
    peers = [task(look, name=driver, driver=driver) for driver in ("raw_exec", "exec", "docker")]
    c.submit(job("web", names, task(SERVE, driver="docker"), *peers))
    (alloc,) = c.wait_running("web")
    wait_served(c, alloc)
    assert alloc["ID"] in wait_log(c, alloc, "end\n", name="raw_exec")
    for driver in ("exec", "docker"):
        log = wait_log(c, alloc, "end\n", name=driver)
        for text in (alloc["ID"], "name web-0", f"{address(c, alloc)} web-0", "nameserver 10.77.0.53", "search lab.test"):
            assert text in log, (driver, text, log)
    stop(c, "web")
    wait_for("removal of the containers", lambda: not c.docker("ps", "-aq"))
    wait_clean(client)


def scenario_any_user_may_use_low_ports(c):
    c.start_docker()
    c.start_servers()
    c.add_client(on_hub=True)
    script = "cat /proc/sys/net/ipv4/ping_group_range; echo $NOMAD_ALLOC_ID > /local/index.html; exec httpd -f -p 80 -h /local"
    c.submit(job("web", NO_RETRY, block("network", block('port "http"', to=80), mode="bridge"), task(script, 'user = "1000"', driver="docker")))
    (alloc,) = c.wait_running("web")
    wait_served(c, alloc)
    assert wait_log(c, alloc, "\n").split() == ["0", "2147483647"]
    assert Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").read_text() == "1024\n"


def scenario_dns_on_the_hosts_network(c):
    client = boot(c)
    dns = block("network", block("dns", servers=["${attr.unique.network.ip-address}"]))
    c.submit(job("web", dns, task(f"cat /etc/resolv.conf; {IDLE}", driver="exec")))
    wait_log(c, c.wait_running("web")[0], f"nameserver {client.ip}\n")
    c.submit(job("bad", block("network", block("dns", servers=["${meta.absent}"])), NO_RETRY, task(IDLE, driver="exec")))
    message = events(c, wait_status(c, "bad", "failed")[0], "Failed Validation")[0]["DisplayMessage"]
    assert "network.dns.servers" in message and "meta.absent" in message, message
    stop(c, "web")
    wait_clean(client)
