"""Whatever a volume or its job waits for is told by the command that an operator would try."""

from __future__ import annotations

import os
import subprocess

from jobspec import block, boot, job, task, wait_shown, wait_status
from rig import Cluster, wait_for

QUICK_TO_NOTICE = 'min_heartbeat_ttl = "1s"\nheartbeat_grace = "2s"'
MODES = {"access_mode": "single-node-writer", "attachment_mode": "file-system"}
CREATE = block("create", plugin_id="local", capacity_min="16MiB")


def user(name: str, create: str = CREATE, kind: str = "service") -> str:
    request = block('volume "data"', create, type="csi", source="data", **MODES)
    update = block("update", min_healthy_time="100ms") if kind == "service" else ""
    script = "exec sleep 600" if kind == "service" else "true"
    mount = block("volume_mount", volume="data", destination="/data")
    return job(name, request, update, task(script, mount, driver="exec"), kind=kind)


def wait_plugin(c: Cluster) -> None:
    wait_for("the plugin local", lambda: c.api("/v1/plugin/csi/local")["ControllersHealthy"])


def scenario_creating_a_volume_is_no_placement_failure(c: Cluster) -> None:
    boot(c)
    wait_plugin(c)
    refused = user("batch", block("create", plugin_id="local", capacity_min="900PiB"), "batch")
    done = c.own.run("job", "run", "-", stdin=refused, check=False)
    assert done.returncode == 2 and "OUT_OF_RANGE" in done.stdout, done
    c.run("job", "stop", "-purge", "batch")
    c.run("volume", "deregister", "-force", "data", check=False)
    assert "failed to place" not in c.own.run("job", "run", "-", stdin=user("batch", kind="batch")).stdout
    wait_status(c, "batch", "complete")


def scenario_monitor_and_job_status_name_the_holder(c: Cluster) -> None:
    boot(c)
    wait_plugin(c)
    c.own.run("job", "run", "-", stdin=user("first"))
    (file := c.home / "second.hcl").write_text(user("second"))
    with (log := c.home / "monitor.log").open("w") as output:
        env = {**os.environ, "NOMAD_ADDR": c.servers[0].address}
        monitor = subprocess.Popen([c.binary, "job", "run", file], stdout=output, env=env)
    reason = 'of job "first" holds it'
    wait_for("the reason from the monitor", lambda: reason in log.read_text())
    assert reason in c.own.run("job", "status", "second").stdout
    c.run("job", "stop", "first")
    assert monitor.wait(30) == 0 and log.read_text().count(reason) == 1
    assert reason not in c.own.run("job", "status", "second").stdout


def scenario_dead_node_is_named_when_nobody_else_wants_the_volume(c: Cluster) -> None:
    c.start_servers(server_hcl=QUICK_TO_NOTICE)
    client = c.add_client()
    wait_plugin(c)
    c.own.run("job", "run", "-", stdin=user("first"))
    client.stop()
    c.run("job", "stop", "first")
    wait_shown(c, f"berth node fence {c.node(client)['ID'][:8]}", "volume", "status", "data")


def scenario_mistyped_mount_flag_is_corrected_under_the_waiting_job(c: Cluster) -> None:
    def spec(flag: str) -> str:
        fields = 'type = "csi"\nid = "data"\nplugin_id = "local"\ncapacity_min = "16MiB"'
        return "\n".join([fields, block("capability", **MODES), block("mount_options", mount_flags=[flag])])

    boot(c)
    wait_plugin(c)
    c.run("volume", "create", "-", stdin=spec("noatiem"))
    c.submit(user("first", create=""))
    wait_shown(c, "repeated only when the volume is changed", "volume", "status", "data")
    c.run("volume", "create", "-", stdin=spec("noatime"))
    c.wait_running("first")
    wait_shown(c, "published", "volume", "status", "data")
    assert "cannot change" in c.run("volume", "create", "-", stdin=spec("nosuid"), check=False).stderr
