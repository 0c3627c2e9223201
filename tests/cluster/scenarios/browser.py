"""The web interface. Each scenario but the last two sets a cluster up for one file of tests/browser."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from jobspec import IDLE, block, boot, http, job, lines, parse, task
from rig import Cluster, wait_for
from scenarios.acls import start, token_for
from storage import Storage, job_spec
from witness.faults import Fault

TESTS = Path(__file__).resolve().parents[2] / "browser"


def drive(c: Cluster, name: str, **more: str) -> None:
    """A failed test leaves its screenshot beside the agents' logs."""
    server = c.servers[0]
    env = {**os.environ, "BERTH": c.binary, "NOMAD_ADDR": server.address, "NOMAD_TOKEN": server.token, **more}
    done = subprocess.run(["node", TESTS / f"{name}.test.js"], env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    print(done.stdout)
    failures = [line for line in done.stdout.splitlines() if line.startswith("not ok")]
    assert done.returncode == 0, "; ".join(failures) or done.stdout


def scenario_jobs(c: Cluster) -> None:
    boot(c)
    drive(c, "jobs")


def scenario_pages(c: Cluster) -> None:
    boot(c)
    drive(c, "pages")


def scenario_tokens(c: Cluster) -> None:
    start(c, block("ui", block("label", text="staging")))
    c.add_client(top_hcl=block("acl", enabled=True))
    c.submit(job("site", task(IDLE)))
    drive(c, "tokens", READER=token_for(c, "reader", block('namespace "default"', policy="read"))["SecretID"])


def scenario_storage(c: Cluster) -> None:
    store = Storage(c, clients=2).deploy(monolith=True)
    store.faults.add(Fault("ControllerPublishVolume", times=2, error="UNAVAILABLE"))
    store.start_on(c.clients[0], job_spec(), store.create())
    drive(c, "storage")


def scenario_large_cluster(c: Cluster) -> None:
    """The clients are killed once they have registered, so nothing really runs."""
    c.start_servers(server_hcl='heartbeat_grace = "1h"')
    for _ in range(4):
        client = c.add_client("disk_total_mb = 1000000")
        wait_for("driver", lambda: c.node(client)["Drivers"].get("raw_exec", {}).get("Healthy"))
        client.stop()
    small = task(IDLE, block("resources", cpu=10, memory=16), block("logs", max_files=1, max_file_size=1))
    for number in range(4):
        c.api("/v1/jobs", parse(c, job(f"big{number}", small, block("ephemeral_disk", size=10), count=5000)))
    wait_for("placements", lambda: sum(node["Allocations"] for node in c.api("/v1/nodes/usage")) == 20_000)
    drive(c, "large")


def scenario_settings(c: Cluster) -> None:
    c.start_servers(top_hcl=block("ui", block("content_security_policy", frame_ancestors=["https://wiki.example"])))
    server, client = c.servers[0], c.add_client(top_hcl=block("ui", enabled=False))
    page = http(f"{server.address}/ui/jobs/web@default")
    policy = page.headers["Content-Security-Policy"]
    assert "frame-ancestors https://wiki.example;" in policy and "script-src 'self';" in policy, policy
    assert page.headers["Cache-Control"] == "no-cache"
    script = http(server.address + page.text.split('src="')[1].split('"')[0])
    assert script.headers["Content-Type"].startswith("text/javascript") and "immutable" in script.headers["Cache-Control"]
    assert http(f"{server.address}/ui/assets/absent.js").status == 404
    assert [http(client.address + path).status for path in ("/", "/ui/", "/ui/jobs")] == [404] * 3
    assert [agent.api("/v1/agent/self")["config"]["UI"]["Enabled"] for agent in (server, client)] == [True, False]


def scenario_command(c: Cluster) -> None:
    node = c.node(boot(c))["ID"]
    for name in ("a?b", "web", "web2"):
        c.submit(job(name, task(IDLE)))
    base = f"{c.servers[0].address}/ui/"
    for words, page in (([], ""), (["a?"], "jobs/a%3Fb@default"), (["web"], "jobs/web@default"), ([node[:8]], f"clients/{node}")):
        assert c.own.run("ui", "-show-url", *words).stdout == f"{base}{page}\n"
    assert "several things" in c.own.run("ui", "we", check=False).stderr
    assert "nothing matches" in c.own.run("ui", "absent", check=False).stderr

    opener = c.home / "opener"
    os.environ["BROWSER"] = str(opener)
    refused = c.own.run("ui", check=False)
    assert refused.returncode == 1 and base in refused.stderr, refused
    opener.write_text(f'#!/bin/sh\necho "$1" > {c.home}/opened\n')
    opener.chmod(0o755)
    c.own.run("ui", "web")
    assert wait_for("the browser", lambda: lines(c.home / "opened")) == [f"{base}jobs/web@default"]
