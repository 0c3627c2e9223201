"""The built-in catalogue and its DNS."""

from __future__ import annotations

import json
import os
import re
import signal
import socket
import uuid
from contextlib import suppress

from jobspec import IDLE, QUICK_UPDATE, block, boot, holds, http, ids, job, lines, port, services, task
from rig import Agent, Cluster, sh, wait_for

DNS = block("dns", enabled=True, address="0.0.0.0", port=53)


def site(c: Cluster, *in_group: str, count: int = 1) -> str:
    """Each instance records its shim and itself, and is healthy unless the file sick-INDEX exists."""
    script = f"""
        echo $PPID $$ >> {c.home}/pids
        mkdir -p local/cgi-bin
        printf '#!/bin/sh\\ntest -e %s && echo Status: 503\\necho\\n' {c.home}/sick-$NOMAD_ALLOC_INDEX > local/cgi-bin/up
        chmod +x local/cgi-bin/up
        exec /bin/busybox httpd -f -p $NOMAD_PORT_http -h local"""
    check = block("check", type="http", path="/cgi-bin/up", interval="1s", timeout="5s")
    service = block("service", check, name="site", port="http", provider="nomad", tags=["n${NOMAD_ALLOC_INDEX}"])
    return job("site", QUICK_UPDATE, block("network", block('port "http"')), service, task(script), *in_group, count=count)


def dig(agent: Agent, *query: str) -> str:
    return sh("dig", f"@{agent.ip}", "+time=10", *query)


def status(agent: Agent, *query: str) -> str:
    return re.findall(r"status: (\w+)", dig(agent, *query))[0]


def endpoints(agent: Agent, name: str, *options: str) -> set[str]:
    """The "ip:port" of each SRV record, by the additional records that come with them."""
    records = [line.split() for line in dig(agent, "+noall", "+answer", "+additional", *options, name, "SRV").splitlines()]
    addresses = {r[0]: r[4] for r in records if r[3] == "A"}
    return {f"{addresses[r[7]]}:{r[6]}" for r in records if r[3] == "SRV"}


def scenario_commands(c: Cluster) -> None:
    boot(c)
    assert "No service" in c.run("service", "list").stdout
    c.submit(site(c, count=2))
    addresses = {port(c, alloc) for alloc in c.wait_running("site", 2)}
    wait_for("both instances", lambda: services(c, "site") == addresses)
    assert re.search(r"site +\[n0,n1\]", c.run("service", "list").stdout)
    assert re.search(r"site +default", c.run("service", "list", "-namespace=*").stdout)
    assert all(address in c.run("service", "info", "si").stdout for address in addresses)
    (first,) = json.loads(c.run("service", "info", "-json", "-filter", '"n0" in Tags', "site").stdout)
    assert first["ID"] in c.run("service", "info", "-verbose", "site").stdout
    assert "-page-token" in c.run("service", "info", "-per-page", "1", "site").stdout
    assert ids(c.api(f"/v1/allocation/{first['AllocID']}/services")) == {first["ID"]}

    c.run("service", "delete", "site", first["ID"])
    assert c.run("service", "delete", "site", first["ID"], check=False).returncode == 1
    holds("the deleted instance stays out", lambda: len(c.api("/v1/job/site/services")) == 1, 2)
    c.run("job", "stop", "-detach", "site")
    wait_for("an empty catalogue", lambda: c.api("/v1/services") == [])


def scenario_a_service_is_found_among_others_by_its_prefix(c: Cluster) -> None:
    boot(c)
    hosts = {"admin": "192.0.2.1", "web": "192.0.2.2", "web-old": "192.0.2.3"}
    c.submit(job("site", *(block("service", name=n, provider="nomad", address=a) for n, a in hosts.items()), task(IDLE)))
    wait_for("all three", lambda: len(c.api("/v1/job/site/services")) == 3)
    for prefix, name in (("a", "admin"), ("web", "web"), ("web-", "web-old")):
        assert hosts[name] in c.run("service", "info", prefix).stdout, prefix


def scenario_only_live_instances_after_kills_and_reboots(c: Cluster) -> None:
    c.start_servers(server_hcl='min_heartbeat_ttl = "2s"\nheartbeat_grace = "3s"')
    server, client = c.servers[0], c.add_client()
    replace_at_once = block("reschedule", delay="5s", delay_function="constant", unlimited=True)
    c.submit(site(c, block("restart", attempts=0, mode="fail"), replace_at_once, count=2))

    def power_off() -> None:
        client.stop()
        for pid in (c.home / "pids").read_text().split():
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        (c.home / "pids").unlink()
        (boot_id := c.home / str(uuid.uuid4())).write_text(f"{boot_id.name}\n")
        sh("mount", "--bind", boot_id, "/proc/sys/kernel/random/boot_id")

    def exactly_the_live_ones() -> bool:
        running = [a for a in c.allocs("site", "running") if a["DesiredStatus"] == "run"]
        listed = services(c, "site")
        return (
            len(lines(c.home / "pids")) >= 2 == len(running)
            and listed == {port(c, alloc) for alloc in running}
            and all(http(f"http://{address}/cgi-bin/up").status == 200 for address in listed)
        )

    for _ in range(2):
        wait_for("the live instances and no others", exactly_the_live_ones)
        server.stop()
        power_off()
        server.start()
        client.start()
    wait_for("the live instances and no others", exactly_the_live_ones)

    power_off()
    wait_for("an empty catalogue while the node is down", lambda: c.api("/v1/services") == [])
    client.start()
    wait_for("the live instances and no others", exactly_the_live_ones)


def scenario_dns_follows_health_and_outlasts_the_server(c: Cluster) -> None:
    c.start_servers(top_hcl=DNS)
    server, client = c.servers[0], c.add_client(top_hcl=DNS)
    assert status(client, "site.service.berth") == "NXDOMAIN"
    c.submit(site(c, count=2))
    first, second = (port(c, alloc) for alloc in sorted(c.wait_running("site", 2), key=lambda a: a["Name"]))
    for agent in (server, client):
        wait_for("both instances", lambda agent=agent: endpoints(agent, "site.service.berth") == {first, second})
        assert endpoints(agent, "_site._n1.service.default.ns.berth", "+tcp") == {second}
        assert dig(agent, "+short", "N0.Site.Service.Berth").split() == [client.ip]
        no_data = dig(agent, "site.service.berth", "AAAA")
        assert "status: NOERROR" in no_data and "ANSWER: 0" in no_data and "SOA" in no_data
        assert status(agent, "n2.site.service.berth") == "NXDOMAIN"
        assert status(agent, "elsewhere.test") == "REFUSED"

    (c.home / "sick-0").touch()
    for agent in (server, client):
        wait_for("only the healthy one", lambda agent=agent: endpoints(agent, "site.service.berth") == {second})
    assert services(c, "site") == {first, second}
    assert services(c, "site?healthy=true") == {second}
    shown = sh(c.binary, "service", "info", "-address", server.address, "-healthy", "site")
    assert second in shown and first not in shown

    server.stop()
    holds("the client answers alone", lambda: endpoints(client, "site.service.berth") == {second})
    assert status(client, "unheard-of.service.berth") == "SERVFAIL"
    (c.home / "sick-0").unlink()
    server.start()
    wait_for("news from the server", lambda: endpoints(client, "site.service.berth") == {first, second})


def scenario_dns_long_answers_and_bad_packets(c: Cluster) -> None:
    c.start_servers(top_hcl=DNS)
    server = c.servers[0]
    c.add_client()
    addresses = {"192.0.2.1", "2001:db8::1", *(f"198.51.100.{n}" for n in range(1, 100))}
    labels = [f"p{n}" for n in range(len(addresses))]
    offers = (block("service", name="wide", provider="nomad", port=label, address=a) for label, a in zip(labels, addresses))
    c.submit(job("wide", block("network", *(block(f'port "{label}"') for label in labels)), *offers, task(IDLE)))

    wait_for("all, by a second try over TCP", lambda: len(dig(server, "+short", "wide.service.berth").split()) == 100)
    assert dig(server, "+short", "wide.service.berth", "AAAA").split() == ["2001:db8::1"]
    for option, limit in (("+noedns", 512), ("+bufsize=4096", 1232)):
        cut = dig(server, option, "+ignore", "wide.service.berth")
        assert " tc " in cut and limit - 16 < int(re.findall(r"rcvd: (\d+)", cut)[0]) <= limit, cut
    assert status(server, "+edns=1", "+noednsnegotiation", "berth") == "BADVERS"

    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(10)
        udp.connect((server.ip, 53))
        for packet in (b"", b"short", b"id\0\0\0\1\0\0\0\0\0\0\xc0\x0c\0\1\0\1"):
            udp.send(packet)
        assert udp.recv(512)[:4] == b"id\x80\x01", "a name that points at itself is a format error"
    assert status(server, "wide.service.berth") == "NOERROR"
