"""`berth why` finds the root of real trouble, and `job run` and `job status` show it."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path

import engines
from jobspec import IDLE, NO_RETRY, Json, block, boot, job, put_variable, task, template, wait_status, web
from rig import Cluster, wait_for
from vault_server import SERVER_BLOCK, Vault

SLOW_RESTARTS = block("restart", attempts=5, delay="5m", interval="1h")
CRASH = "echo starting; echo 'cannot open config' >&2; echo 'giving up' >&2; exit 3"


def explanation(c: Cluster, *argv: str) -> Json:
    return json.loads(c.own.run("why", "-json", *argv).stdout)


def wait_cause(c: Cluster, subject: str, cause: str, saying: str, verdict: str = "stuck") -> str:
    """What the command prints, once it has that root cause and those words."""

    def reached() -> str | None:
        found = explanation(c, subject)
        text = c.own.run("why", subject).stdout
        return text if (found["Verdict"], found["Chain"][-1]["Cause"]) == (verdict, cause) and saying in text else None

    return wait_for(f"{cause} for {subject}, saying {saying!r}", reached, step=0.3)


def scenario_crash_loop_in_why_status_and_run(c: Cluster) -> None:
    boot(c)
    assert "Nothing needs attention" in c.own.run("why").stdout
    (file := c.home / "app.hcl").write_text(job("app", SLOW_RESTARTS, task(CRASH)))
    with (log := c.home / "monitor.log").open("w") as output:
        env = {**os.environ, "NOMAD_ADDR": c.servers[0].address}
        monitor = subprocess.Popen([c.binary, "job", "run", file], stdout=output, env=env)
    wait_for("the job", lambda: c.api("/v1/jobs"))
    text = wait_cause(c, "app", "crash_loop", "| giving up")
    assert "exited with code 3" in text and "| starting" not in text, text
    assert "| giving up" in c.own.run("why").stdout
    assert [found["Subject"]["ID"] for found in c.api("/v1/why?index=1")] == ["app"]
    status = c.own.run("job", "status", "app").stdout
    assert status.index("Why It Is Stuck") < status.index("| giving up") < status.index("\nAllocations\n"), status
    advised = explanation(c, "app")["Advice"][0]["Command"].split()
    assert c.own.run(*advised[1:]).stdout == "cannot open config\ngiving up\n"

    wait_for("the cause from the monitor", lambda: "| giving up" in log.read_text())
    c.run("deployment", "fail", "-detach", c.api("/v1/job/app/deployment")["ID"])
    assert monitor.wait(30) == 1 and log.read_text().count("| giving up") == 1, log.read_text()
    assert c.own.run("why", "nothing-of-the-kind", check=False).returncode == 1


def scenario_memory_checks_and_templates(c: Cluster) -> None:
    boot(c)
    greedy = task("exec dd if=/dev/zero of=/dev/null bs=128M count=1", block("resources", memory=32))
    c.submit(job("greedy", NO_RETRY, greedy, kind="batch"))
    c.submit(web("site", "hello", block("update", min_healthy_time="1s", healthy_deadline="3s"), healthy=False))
    c.submit(job("reader", task(IDLE, template('{{ with nomadVar "nomad/jobs/reader" }}{{ .word }}{{ end }}', "local/word"))))
    c.submit(job("typo", NO_RETRY, task(IDLE, template("{{ parseInt `x` }}", "local/word")), kind="batch"))
    huge = c.own.run("job", "run", "-", stdin=job("huge", task(IDLE, block("resources", memory=9_000_000)), kind="batch"), check=False)
    assert huge.returncode == 2 and "comes nearest" in huge.stdout and huge.stdout.count("Not enough memory") == 1, huge

    wait_cause(c, "greedy", "oom_killed", "more than its 32 MiB")
    wait_cause(c, "site", "check_failing", "404")
    wait_cause(c, "typo", "template_failed", "parseInt")
    wait_cause(c, "reader", "template_waiting", "nomad/jobs/reader")
    put_variable(c, "nomad/jobs/reader", word="here")
    wait_for("the reader's recovery", lambda: explanation(c, "reader")["Verdict"] != "stuck")
    assert "Why It Is Stuck" not in c.own.run("job", "status", "reader").stdout


def scenario_image_that_cannot_be_pulled(c: Cluster) -> None:
    engines.boot(c, engines.Docker(c))
    puller = block('task "main"', block("config", image="127.0.0.1:5000/team/app:1"), driver="docker")
    c.submit(job("app", SLOW_RESTARTS, puller))
    wait_cause(c, "app", "image_pull_failed", 'cannot pull "127.0.0.1:5000/team/app:1"')


def scenario_vault_role_and_secret(c: Cluster) -> None:
    vault = Vault(c)
    c.start_servers(top_hcl=SERVER_BLOCK)
    vault.trust(c)
    c.add_client(top_hcl=vault.block())
    c.submit(job("stranger", SLOW_RESTARTS, task(IDLE, block("vault", role="nobody"))))
    c.submit(job("reader", task(IDLE, block("vault"), template('{{ (secret "secret/absent").Data }}', "secrets/word"))))
    wait_cause(c, "stranger", "vault_failed", "nobody")
    wait_cause(c, "reader", "vault_secret_missing", "secret/absent")


def scenario_busy_unmount(c: Cluster) -> None:
    def user(name: str) -> str:
        create = block("create", plugin_id="local", capacity_min="16MiB")
        request = block('volume "data"', create, type="csi", source="data", access_mode="single-node-writer", attachment_mode="file-system")
        return job(name, request, task(IDLE, block("volume_mount", volume="data", destination="/data"), driver="exec"))

    client = boot(c)
    c.own.submit(user("first"))
    c.wait_running("first")
    agent = Path(f"/proc/{client.process.pid}")
    claim = c.api("/v1/volume/csi/data")["Claims"][0]["ID"]
    target = next(line.split()[4] for line in (agent / "mountinfo").read_text().splitlines() if claim[:8] in line)
    with Path(f"{agent}/root{target}/left-open").open("w"):
        c.run("job", "stop", "-detach", "first")
        c.own.submit(user("second"))
        text = wait_cause(c, "second", "unmount_failed", "busy")
        assert 'waits for volume "data"' in text and "The next try is" in text and "fuser" in text, text
    wait_status(c, "second", "running")
    assert explanation(c, "data")["Verdict"] == "ok"


def scenario_acls(c: Cluster) -> None:
    def token(name: str, *capabilities: str) -> str:
        c.run("acl", "policy", "apply", name, "-", stdin=block('namespace "default"', capabilities=capabilities))
        return "-token=" + json.loads(c.run("acl", "token", "create", f"-policy={name}", "-json").stdout)["SecretID"]

    acls = block("acl", enabled=True)
    c.start_servers(top_hcl=acls)
    c.servers[0].token = json.loads(c.run("acl", "bootstrap", "-json").stdout)["SecretID"]
    client = c.add_client(top_hcl=acls)
    c.submit(job("app", SLOW_RESTARTS, task(CRASH)))
    wait_cause(c, "app", "crash_loop", "| giving up")
    through_client = f"-address={client.address}"
    plain = c.own.run("why", through_client, token("jobs", "read-job"), "app").stdout
    assert "exited with code 3" in plain and "giving up" not in plain, plain
    assert "| giving up" in c.own.run("why", through_client, token("logs", "read-job", "read-logs"), "app").stdout
    refused = c.own.run("why", token("lister", "list-jobs"), check=False)
    assert refused.returncode == 1 and "Permission denied" in refused.stderr, refused
