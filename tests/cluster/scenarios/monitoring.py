"""Metrics, logs, `monitor` and what systemd is told."""

from __future__ import annotations

import json
import os
import re
import signal
import socket
import subprocess

from jobspec import IDLE, block, boot, http, job, task, wait_log
from rig import Agent, Cluster, wait_for

TELEMETRY = block("telemetry", prometheus_metrics=True, publish_node_metrics=True, publish_allocation_metrics=True)
SAMPLE = re.compile(r'[a-z_]+(\{([a-z_]+="([^"\\\n]|\\["\\n])*",?)+\})? [-+.e0-9]+')


def total(agent: Agent, name: str, *labels: str) -> float:
    """The sum of the series that have these labels. Each scrape must be well formed."""
    lines = [line for line in http(f"{agent.address}/v1/metrics?format=prometheus").text.splitlines() if line[0] != "#"]
    assert all(map(SAMPLE.fullmatch, lines)), [line for line in lines if not SAMPLE.fullmatch(line)]
    values = dict(line.rsplit(" ", 1) for line in lines)
    assert len(values) == len(lines), "a series appears twice"
    return sum(float(value) for series, value in values.items() if series.split("{")[0] == name and all(label in series for label in labels))


def scenario_metrics(c: Cluster) -> None:
    c.start_servers(top_hcl=TELEMETRY)
    server, client = c.servers[0], c.add_client(top_hcl=TELEMETRY)
    c.submit(job("web", task(IDLE, block("resources", cpu=50, memory=32)), count=2))
    c.submit(job('a\\"b', task(IDLE, block("resources", memory=9_000_000))))
    c.wait_running("web", 2)

    assert total(server, "nomad_nomad_job_summary_running", 'job="web"', 'task_group="app"') == 2
    assert total(server, "nomad_nomad_job_summary_queued", r'job="a\"b"') == 1
    assert total(server, "nomad_nomad_blocked_evals_total_blocked") == 1
    assert total(server, "nomad_nomad_heartbeat_active") == 1
    assert total(client, "nomad_client_allocations_running") == 2
    assert total(client, "nomad_client_allocated_memory") == 64
    assert total(client, "nomad_client_host_memory_total") > 0
    assert total(client, "nomad_client_allocs_memory_allocated", 'task="main"') == 64 << 20
    assert total(client, "process_resident_memory_bytes") > 0
    assert 200_000 < total(client, "nomad_runtime_alloc_bytes") <= total(client, "nomad_runtime_sys_bytes")

    summary = json.loads(c.run("operator", "metrics", "-pretty").stdout)
    assert [g["Value"] for g in summary["Gauges"] if g["Name"] == "nomad.nomad.job_status.running"] == [1]
    assert "nomad_runtime_alloc_bytes" in c.run("operator", "metrics", "-format=prometheus").stdout


def scenario_volume_metrics(c: Cluster) -> None:
    c.start_servers(top_hcl=TELEMETRY)
    server, client = c.servers[0], c.add_client(top_hcl=TELEMETRY)
    wait_for("the plugin local", lambda: total(server, "berth_csi_plugin_nodes_healthy", 'plugin_id="local"') == 1)
    modes = {"access_mode": "single-node-writer", "attachment_mode": "file-system"}
    fields = 'type = "csi"\nid = "data"\nname = "data"\nplugin_id = "local"\ncapacity_min = "32MiB"\n'
    c.run("volume", "create", "-", stdin=fields + block("capability", **modes))
    c.submit(job("db", block('volume "data"', type="csi", source="data", **modes), task(IDLE)))
    c.wait_running("db")
    assert total(server, "berth_csi_claims", 'step="granted"') == total(server, "berth_csi_attachments", 'step="attached"') == 1
    wait_for("the end of the wait", lambda: total(server, "berth_csi_waits") == 0)
    assert total(client, "berth_csi_calls_total", 'method="CreateVolume"') == 1
    c.run("job", "stop", "-detach", "db")
    wait_for("the release", lambda: total(server, "berth_csi_claims") == 0)


def scenario_monitor(c: Cluster) -> None:
    client = boot(c)
    server = c.servers[0]
    assert http(f"{server.address}/v1/metrics?format=prometheus").status == 415
    assert http(f"{client.address}/v1/agent/monitor?server_id=nobody").status == 404
    assert http(f"{client.address}/v1/agent/health?type=client&type=server").json()["client"]["ok"]

    for asked, followed, flags in (
        (server, server, ["-json"]),
        (server, client, [f"-node-id={c.node(client)['ID'][:8]}"]),
        (client, server, ["-server-id=leader"]),
    ):
        printed = c.home / "printed"
        with printed.open("w") as out:
            env = {**os.environ, "NOMAD_ADDR": asked.address, "CHECKPOINT_DISABLE": "1"}
            process = subprocess.Popen([c.cli, "monitor", "-log-level=debug", *flags], stdout=out, env=env)

        def has_heard() -> bool:
            followed.process.send_signal(signal.SIGHUP)
            return "log_level is now" in printed.read_text()

        wait_for(f"a line of {followed.name}", has_heard, 20, 0.2)
        process.terminate()
        process.wait(10)
        assert printed.read_text().startswith("{") == (flags == ["-json"])


def scenario_log_files(c: Cluster) -> None:
    logs = c.home / "logs"
    c.start_servers(top_hcl=f'log_json = true\nlog_file = "{logs}/"\nlog_rotate_duration = "200ms"\nlog_rotate_max_files = 2')

    def has_rotated() -> bool:
        c.servers[0].process.send_signal(signal.SIGHUP)
        return (logs / "berth.2.log").exists()

    wait_for("two rotations", has_rotated, 20, 0.1)
    c.servers[0].stop(signal.SIGTERM)
    assert len(list(logs.iterdir())) == 3
    for line in (logs / "berth.1.log").read_text().splitlines():
        assert json.loads(line).keys() == {"@timestamp", "@level", "@message"}


def scenario_systemd_is_told(c: Cluster) -> None:
    c.start_servers()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("/run/notify")
        manager.settimeout(20)
        os.environ["NOTIFY_SOCKET"] = "/run/notify"
        client = c.add_client()
        assert manager.recv(256) == b"READY=1"
        c.submit(job("web", task(f"echo socket=$NOTIFY_SOCKET.; {IDLE}")))
        wait_log(c, c.wait_running("web")[0], "socket=.")

        client.process.send_signal(signal.SIGHUP)
        assert manager.recv(256).startswith(b"RELOADING=1\nMONOTONIC_USEC=")
        assert manager.recv(256) == b"READY=1"
        client.stop(signal.SIGTERM)
        assert manager.recv(256) == b"STOPPING=1"
