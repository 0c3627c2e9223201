"""The command line. `c.run` is what Nomad's must do too; `berth` is what only Berth's own does."""

from __future__ import annotations

import json
import os
import pty
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jobspec import (
    IDLE, NO_RETRY, QUICK_UPDATE, block, boot, deployment, events, ids, job, lines, port, state, task, wait_deployment,
    wait_log, wait_status,
)
from rig import Cluster, wait_for


def environment(c: Cluster) -> dict[str, str]:
    return {**os.environ, "NOMAD_ADDR": c.servers[0].address, "CHECKPOINT_DISABLE": "1", "TERM": "xterm"}


def berth(c: Cluster, *argv: str, stdin: str = "", code: int = 0) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([c.binary, *argv], input=stdin, text=True, capture_output=True, env=environment(c), cwd=c.home, timeout=120)
    assert done.returncode == code, f"{argv} exited {done.returncode}, not {code}: {done.stdout}{done.stderr}"
    return done


@contextmanager
def background(c: Cluster, *argv: str) -> Iterator[tuple[subprocess.Popen[bytes], Path, Path]]:
    """A running command, and the files that take its two streams."""
    folder = Path(tempfile.mkdtemp(dir=c.home))
    out, err = folder / "out", folder / "err"
    with out.open("wb") as stdout, err.open("wb") as stderr:
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, env=environment(c))
    try:
        yield process, out, err
    finally:
        process.kill()
        process.wait()


def as_json(c: Cluster, *argv: str) -> Any:
    return json.loads(c.run(*argv).stdout)


def field(text: str, key: str) -> str:
    found = re.search(rf"^{key} += (.*)$", text, re.MULTILINE)
    assert found, f"no {key!r} in:\n{text}"
    return found[1]


def section(text: str, title: str = "") -> list[dict[str, str]]:
    """The rows of the table under this title, by column."""
    header, *rows = text.split(f"\n{title}\n" if title else "\0")[-1].split("\n\n")[0].splitlines()
    return [dict(zip(re.split("  +", header), re.split("  +", row))) for row in rows]


def job_file(c: Cluster, spec: str) -> str:
    (c.home / "job.hcl").write_text(spec)
    return str(c.home / "job.hcl")


def scenario_status_layouts(c: Cluster) -> None:
    client = boot(c, 'meta { rack = "r1" }')
    main = task(IDLE, block("resources", cpu=120, memory=64))
    c.run("job", "run", "-", stdin=job("web", QUICK_UPDATE, block("network", block('port "http"')), main))
    (alloc,) = c.allocs("web")
    short, node = alloc["ID"][:8], c.node(client)["ID"]

    assert [(j["ID"], j["Type"], j["Status"]) for j in section(c.run("job", "status").stdout)] == [("web", "service", "running")]
    shown = c.run("job", "status", "-evals", "we").stdout
    assert (field(shown, "ID"), field(shown, "Namespace"), field(shown, "Status")) == ("web", "default", "running")
    assert section(shown, "Summary")[0]["Running"] == "1"
    assert section(shown, "Evaluations")[-1]["Triggered By"] == "job-register"
    assert section(shown, "Deployed")[0]["Healthy"] == "1"
    assert [(a["ID"], a["Node ID"], a["Status"]) for a in section(shown, "Allocations")] == [(short, node[:8], "running")]
    assert section(c.run("job", "status", "-verbose", "web").stdout, "Allocations")[0]["ID"] == alloc["ID"]

    shown = c.run("alloc", "status", "-verbose", alloc["ID"][:5]).stdout
    assert (field(shown, "Client Status"), field(shown, "Deployment Health")) == ("running", "healthy")
    assert section(shown, "Allocation Addresses:") == [{"Label": "*http", "Dynamic": "yes", "Address": port(c, alloc)}]
    assert section(shown, "Task Resources:")[0]["Memory"].endswith("64 MiB")
    assert section(shown, "Recent Events:")[0]["Type"] == "Started"
    assert section(c.run("alloc", "status", "-short", short).stdout, "Tasks")[0]["State"] == "running"

    (row,) = section(c.run("node", "status", "-allocs", "-os", "-verbose").stdout)
    assert (row["ID"], row["Address"], row["Status"], row["Running Allocs"]) == (node, client.ip, "ready", "1")
    shown = c.run("node", "status", "-verbose", node[:3]).stdout
    assert (field(shown, "kernel.name"), field(shown, "rack")) == ("linux", "r1")
    assert section(shown, "Allocated Resources")[0]["CPU"] == "120/100000 MHz"
    assert field(c.run("node", "status", "-self", f"-address={client.address}").stdout, "ID") == node
    assert c.run("node", "status", "-quiet").stdout.split() == [node]

    rollout = deployment(c, "web", 0)["ID"]
    assert field(c.run("eval", "status", alloc["EvalID"][:8]).stdout, "Status") == "complete"
    assert section(c.run("deployment", "list").stdout)[0]["ID"] == rollout[:8]
    for prefix, key, value in (("web", "Type", "service"), (node[:7], "Name", "c1"), (short, "Name", "web.app[0]"),
                               (alloc["EvalID"][:8], "TriggeredBy", "job-register"), (rollout[:8], "Status", "successful")):
        assert field(c.run("status", prefix).stdout, key) == value


def scenario_json_and_pages(c: Cluster) -> None:
    client = boot(c)
    for name in ("one", "two", "three"):
        c.submit(job(name, task(IDLE), kind="batch"))
    (alloc,) = c.wait_running("one")

    (shown,) = as_json(c, "job", "status", "-json", "one")
    assert (shown["Summary"]["JobID"], ids(shown["Allocations"]), shown["LatestDeployment"]) == ("one", {alloc["ID"]}, None)
    assert len(as_json(c, "job", "status", "-json")) == 3
    assert as_json(c, "job", "inspect", "-json", "one")["Type"] == "batch"
    assert as_json(c, "eval", "status", "-json", alloc["EvalID"][:8])["JobID"] == "one"
    assert as_json(c, "node", "status", "-json", alloc["NodeID"][:8])["Name"] == client.name
    assert {e["JobID"] for e in as_json(c, "eval", "list", "-json", "-job=two", "-status=complete")} == {"two"}
    assert {e["JobID"] for e in as_json(c, "eval", "list", "-json", '-filter=JobID != "two"')} == {"one", "three"}
    assert c.run("eval", "list", "-filter=JobID ==", check=False).returncode == 1

    seen, more = [], []
    for _ in range(10):
        page = c.run("eval", "list", "-verbose", "-per-page=2", *more).stdout
        seen += [row["ID"] for row in section(page)]
        if not (token := re.search(r"-page-token[ =]'?([^'\s]+)'?\s*$", page)):
            break
        more = ["-page-token", token[1]]
    assert sorted(seen) == sorted(ids(c.api("/v1/evaluations"))) and more


def scenario_prefixes_and_stop(c: Cluster) -> None:
    c.start_servers()
    odd = "a/b+c?d#e%f"
    for name in ("web", "web2", "worker", odd):
        c.submit(job(name, task(IDLE), count=0))
    assert field(c.run("job", "status", "web").stdout, "ID") == "web"
    assert field(c.run("job", "status", odd).stdout, "ID") == odd
    for command in (["job", "status"], ["job", "stop"], ["status"]):
        done = c.run(*command, "we", check=False)
        assert (done.returncode, done.stdout) == (1, "") and "web2" in done.stderr, done

    def stopped() -> set[str]:
        return {j["ID"] for j in c.api("/v1/jobs") if j["Stop"]}

    c.run("job", "stop", "wor", stdin="n\n")
    assert c.run("job", "stop", "wor", check=False).returncode == 1
    assert stopped() == set()
    c.run("job", "stop", "-detach", "wor", stdin="y\n")
    assert c.run("job", "stop", "-detach", "web", "absent", "web2", check=False).returncode == 1
    assert stopped() == {"web", "web2", "worker"}
    c.run("job", "stop", "-purge", "-yes", "a/")
    c.run("system", "gc")
    wait_for("collection of the stopped jobs", lambda: c.api("/v1/jobs") == [])


def scenario_submission_options(c: Cluster) -> None:
    c.start_servers()
    (c.home / "motd.txt").write_text("from a file")
    meta = f'meta {{\n who = var.who\n motd = file("{c.home}/motd.txt")\n}}'

    def spec(count: int, cpu: int) -> str:
        return 'variable "who" {}\n' + job("app", task(IDLE, block("resources", cpu=cpu)), count=count, kind="batch", top=meta)

    def submit(text: str, *flags: str) -> int:
        return c.run("job", "run", "-detach", "-var", "who=ada", *flags, job_file(c, text), check=False).returncode

    assert submit(spec(3, 100), "-check-index=0", "-eval-priority=70") == 0
    assert submit(spec(4, 100), "-check-index=0") == 1
    assert c.api("/v1/job/app")["Meta"] == {"who": "ada", "motd": "from a file"}
    assert 70 in {e["Priority"] for e in c.api("/v1/job/app/evaluations")}
    assert c.run("job", "inspect", "-hcl", "app").stdout.strip() == spec(3, 100).strip()
    assert c.api("/v1/job/app/submission?version=0")["VariableFlags"] == {"who": "ada"}

    for flag, text, expected in (("-preserve-counts", spec(1, 200), (3, 200)), ("-preserve-resources", spec(1, 300), (1, 200))):
        assert submit(text, flag) == 0
        (group,) = c.api("/v1/job/app")["TaskGroups"]
        assert (group["Count"], group["Tasks"][0]["Resources"]["CPU"]) == expected, flag
    assert as_json(c, "job", "inspect", "-version=0", "app")["Job"]["TaskGroups"][0]["Count"] == 3
    assert c.run("job", "inspect", "-version=9", "app", check=False).returncode == 1

    c.run("job", "run", "-detach", "-json", "-", stdin=c.run("job", "inspect", "app").stdout)
    assert c.api("/v1/job/app")["Version"] == 2, "what `job inspect` prints is a different job"


def scenario_logs_and_files(c: Cluster) -> None:
    boot(c)
    more = f"until [ -e {c.home}/go ]; do sleep 0.1; done; while :; do echo late; echo oops >&2; echo late >> local/n; sleep 0.2; done"
    c.submit(job("talk", task(f"seq 30 | tee local/n; {more}"), task(IDLE, name="side")))
    (alloc,) = c.wait_running("talk")
    short = alloc["ID"][:8]
    wait_log(c, alloc, "30\n")

    unnamed = c.run("alloc", "logs", short, check=False)
    assert unnamed.returncode == 1 and "side" in unnamed.stderr
    assert c.run("alloc", "logs", "-tail", "-n", "2", "-task", "main", short).stdout == "29\n30\n"
    assert c.run("alloc", "logs", "-tail", "-c", "3", "-job", "talk", "main").stdout == "30\n"
    assert c.run("alloc", "fs", "-tail", short, "main/local/n").stdout.split() == [str(n) for n in range(21, 31)]
    assert c.run("alloc", "fs", "-tail", "-c", "6", short, "main/local/n").stdout == "29\n30\n"
    assert section(c.run("alloc", "fs", "-stat", "-H", short, "main/local/n").stdout)[0]["Size"] == "81"
    assert {row["Name"] for row in section(c.run("alloc", "fs", "-job", "talk").stdout)} >= {"alloc/", "main/", "side/"}
    assert c.run("alloc", "fs", short, "../..", check=False).returncode == 1

    with background(c, c.cli, "alloc", "logs", "-f", short, "main") as (_, out, err), \
            background(c, c.cli, "alloc", "fs", "-f", "-tail", "-n", "1", short, "main/local/n") as (_, file, _):
        wait_for("the file's last line", lambda: lines(file) == ["30"])
        (c.home / "go").touch()
        wait_for("both streams", lambda: "late" in lines(out) and "oops" in lines(err) and "oops" not in lines(out))
        wait_for("the file's new line", lambda: lines(file)[:2] == ["30", "late"])


def scenario_alloc_and_node_actions(c: Cluster) -> None:
    client = boot(c)
    script = f"trap 'echo hup >> {c.home}/heard' HUP; echo start >> {c.home}/heard; while :; do sleep 0.1; done"
    c.submit(job("app", QUICK_UPDATE, task(script)))
    (alloc,) = c.wait_running("app")
    wait_deployment(c, "app", 0)
    short, node = alloc["ID"][:8], c.node(client)["ID"][:8]

    c.run("alloc", "signal", "-s", "SIGHUP", short, "main")
    wait_for("the signal", lambda: lines(c.home / "heard") == ["start", "hup"])
    assert "SIGNOPE" in berth(c, "alloc", "signal", "-s", "SIGNOPE", short, code=1).stderr
    assert c.run("alloc", "restart", short, "absent", check=False).returncode == 1
    c.run("alloc", "restart", short)
    wait_for("the restart", lambda: lines(c.home / "heard") == ["start", "hup", "start"] and state(c, alloc)["Restarts"] == 1)
    assert events(c, alloc, "Restart Signaled")

    c.run("node", "eligibility", "-disable", node)
    # No node can take the replacement. Nomad's command line exits with 0 here, against Nomad too.
    berth(c, "alloc", "stop", short, code=2)
    wait_status(c, "app", "complete")
    c.run("node", "eligibility", "-enable", node)
    assert ids(c.wait_running("app")) != {alloc["ID"]}


def scenario_deployment_steering(c: Cluster) -> None:
    boot(c)

    def release(version: int) -> str:
        update = block("update", canary=1, min_healthy_time="1s", auto_revert=True)
        c.submit(job("app", update, task(IDLE, block("env", VERSION=str(version)))))
        wait_for("a healthy allocation", lambda: (d := deployment(c, "app", version)) and d["TaskGroups"]["app"]["HealthyAllocs"])
        return deployment(c, "app", version)["ID"][:8]

    c.run("deployment", "status", "-monitor", release(0))
    second = release(1)
    assert section(c.run("deployment", "status", second).stdout, "Deployed")[0]["Promoted"] == "false"
    c.run("deployment", "pause", second)
    assert deployment(c, "app", 1)["Status"] == "paused"
    c.run("deployment", "resume", "-detach", second)
    c.run("deployment", "promote", second)
    assert deployment(c, "app", 1)["Status"] == "successful"
    assert c.run("deployment", "pause", second, check=False).returncode == 1

    c.run("deployment", "fail", "-detach", release(2))
    wait_deployment(c, "app", 3)
    assert c.api("/v1/job/app")["TaskGroups"][0]["Tasks"][0]["Env"] == {"VERSION": "1"}


def scenario_failed_deployment_is_followed_back(c: Cluster) -> None:
    boot(c)
    update = block("update", min_healthy_time="1s", auto_revert=True, progress_deadline="0s")
    c.run("job", "run", "-", stdin=job("app", update, NO_RETRY, task(IDLE)))
    assert c.run("job", "run", "-", stdin=job("app", update, NO_RETRY, task("exit 3")), check=False).returncode == 1
    assert [deployment(c, "app", version).get("Status") for version in (1, 2)] == ["failed", "successful"]
    assert re.search(r'task "main": Terminated: .*3', berth(c, "job", "run", "-", stdin=job("app", update, NO_RETRY, task("exit 3")), code=1).stdout)


def scenario_namespace_files(c: Cluster) -> None:
    c.start_servers()
    file = c.home / "trials.hcl"
    file.write_text('name = "trials"\ndescription = "Trials"\nmeta {\n owner = "ops"\n}\ncapabilities {\n disabled_task_drivers = ["raw_exec"]\n}\n')
    c.run("namespace", "apply", str(file))
    c.run("namespace", "apply", "-description=Tests", "trials")
    shown = c.run("namespace", "status", "trials").stdout
    assert (field(shown, "Description"), field(shown, "Disabled Drivers"), field(shown, "owner")) == ("Tests", "raw_exec", "ops")
    copy = {**as_json(c, "namespace", "inspect", "trials"), "Name": "copy"}
    c.run("namespace", "apply", "-json", job_file(c, json.dumps(copy)))
    assert c.api("/v1/namespace/copy")["Meta"] == {"owner": "ops"}
    assert [row["Name"] for row in section(c.run("namespace", "list").stdout)] == ["copy", "default", "trials"]

    for name in ("default", "copy"):
        c.run("namespace", "apply", job_file(c, f'name = "{name}"'))
        c.run("job", "run", "-detach", f"-namespace={name}", "-", stdin=job("twin", task(IDLE), count=0))
    assert {row["Namespace"] for row in section(c.run("job", "status", "-namespace=*").stdout)} == {"default", "copy"}
    assert c.run("job", "status", "-namespace=*", "twin", check=False).returncode == 1


def scenario_namespace_name_beats_a_stray_file(c: Cluster) -> None:
    c.start_servers()
    files = {"tool": 'name="wrong"', "script": '#!/bin/sh\nname="wrong"', "notes": "hostname = x", "flagged": 'name = "wrong"'}
    for name, text in {**files, "spec": 'name = "meant"', "typo": 'name = "x"\ndescripton = "y"'}.items():
        (c.home / name).write_text(text)
    (c.home / "tool").chmod(0o755)
    for name in ("tool", "script", "notes", "spec"):
        berth(c, "namespace", "apply", name)
    berth(c, "namespace", "apply", "-description=x", "flagged")
    assert "description" in berth(c, "namespace", "apply", "typo", code=1).stderr
    assert {space["Name"] for space in c.api("/v1/namespaces")} == {*files, "meant", "default"}


def scenario_related_evaluations(c: Cluster) -> None:
    c.start_servers()
    c.run("job", "run", "-", stdin=job("homeless", task(IDLE), kind="batch"), check=False)
    first = next(e for e in c.api("/v1/job/homeless/evaluations") if e["BlockedEval"])
    related = section(c.run("eval", "status", first["ID"]).stdout, "Related Evaluations")
    assert [row["ID"] for row in related] == [first["BlockedEval"][:8]]


def scenario_example_job_on_a_terminal(c: Cluster) -> None:
    boot(c)
    berth(c, "init")
    screen, terminal = pty.openpty()
    process = subprocess.Popen([c.binary, "run", "-var=greeting=Ahoy", "example.nomad.hcl"], stdout=terminal, env=environment(c), cwd=c.home)
    os.close(terminal)
    drawn = b""
    try:
        while piece := os.read(screen, 4096):
            drawn += piece
    except OSError:  # how a terminal says that its last writer has gone
        pass
    assert process.wait(60) == 0
    *earlier, last = drawn.decode().split("\x1b[J")
    assert "= running" in "".join(earlier) and "= successful" in last, drawn
    wait_for("the greeting", lambda: berth(c, "logs", "-job", "example").stdout.startswith("Ahoy from c1, port "))


def scenario_run_outlasts_a_server_restart(c: Cluster) -> None:
    c.start_servers()
    with background(c, c.binary, "job", "run", job_file(c, job("app", QUICK_UPDATE, task(IDLE)))) as (process, out, err):
        wait_for("the deployment", lambda: "0 of 1 placed" in out.read_text())
        assert "No node is ready" in out.read_text()
        c.servers[0].stop()
        wait_for("word of the outage", lambda: "trying again" in err.read_text())
        down = berth(c, "job", "status", code=1).stderr
        assert c.servers[0].address in down and "BERTH_ADDR" in down
        assert "No agent answered" in berth(c, "job", "validate", "job.hcl").stdout
        c.servers[0].start()
        c.add_client()
        assert process.wait(60) == 2, "placement failed at first"
        assert field(out.read_text(), "Status") == "successful" and "\x1b" not in out.read_text()


def scenario_broken_pipes_and_streams(c: Cluster) -> None:
    client = boot(c)
    c.submit(job("loud", task("seq 200000; while :; do echo more; sleep 0.1; done")))
    (alloc,) = c.wait_running("loud")
    wait_log(c, alloc, "more")

    def shell(script: str) -> subprocess.CompletedProcess[str]:
        argv = ["bash", "-o", "pipefail", "-c", script, c.binary, alloc["ID"]]
        return subprocess.run(argv, text=True, capture_output=True, env=environment(c), timeout=60)

    for follow in ("", "-f"):
        done = shell(f'"$0" logs {follow} "$1" | head -1')
        assert (done.returncode, done.stdout, done.stderr) == (0, "1\n", ""), done
    full = shell('"$0" logs "$1" > /dev/full')
    assert full.returncode == 1 and "standard output" in full.stderr
    assert len(berth(c, "logs", "-n", "50000", alloc["ID"]).stdout.splitlines()) == 50000

    with background(c, c.binary, "logs", "-f", "-tail", alloc["ID"]) as (process, out, err):
        wait_for("followed output", lambda: len(lines(out)) > 12)
        client.stop()
        assert process.wait(60) == 1 and "cut off" in err.read_text()


def scenario_names_and_warnings_are_shown_safely(c: Cluster) -> None:
    c.start_servers()
    berth(c, "namespace", "apply", "-description=\x1b[2Jclear\nrow", "dev")
    listed = berth(c, "namespace", "list").stdout
    assert "\x1b" not in listed and section(listed)[1]["Description"] == r"\x1b[2Jclear row"

    spec = job("old", block("network", mbits=10), task(IDLE), count=0)
    for command in (["validate"], ["run", "-detach"]):
        said = berth(c, *command, "-", stdin=spec).stdout
        assert re.search(r"<stdin>:\d+:\d+: .*mbits", said) and "\n* " not in said, said
