"""Running releases from the command line: history, restarts, and surge on drain."""

import json

from jobspec import IDLE, QUICK_UPDATE, block, boot, holds, ids, job, lines, task, wait_deployment, wait_status
from rig import wait_for


def scenario_history_tags_and_start(c):
    boot(c)

    def release(colour):
        c.run("job", "run", "-", stdin=job("site", block("update", min_healthy_time="0s"), block("scaling", max=3),
                                           task(IDLE, block("env", COLOUR=colour))))

    release("red")
    c.run("job", "tag", "apply", "-name", "golden", "-description", "known to work", "site")
    release("blue")
    shown = c.run("job", "history", "-p", "site").stdout
    assert '"red" => "blue"' in shown and "known to work" in shown, shown
    assert '"blue" => "red"' in c.run("job", "history", "-p", "-version", "0", "-diff-version", "1", "site").stdout
    assert [v["Version"] for v in json.loads(c.run("job", "history", "-json", "site").stdout)] == [1, 0]

    c.run("job", "revert", "site", "golden")
    assert c.api("/v1/job/site")["TaskGroups"][0]["Tasks"][0]["Env"] == {"COLOUR": "red"}
    c.run("job", "tag", "unset", "-name", "golden", "site")
    assert c.run("job", "revert", "site", "golden", check=False).returncode == 1

    assert c.run("job", "start", "site", check=False).returncode == 1
    c.run("job", "stop", "site")
    c.run("job", "start", "site")
    (alloc,) = c.wait_running("site")
    c.run("job", "eval", "site")
    assert alloc["ID"][:8] in c.run("job", "allocs", "site").stdout
    assert wait_deployment(c, "site", 4)["ID"][:8] in c.run("job", "deployments", "-latest", "site").stdout

    c.run("job", "scale", "site", "2")
    assert c.run("job", "scaling-events", "site").stdout.splitlines()[1].split()[:3] == ["app", "2", "1"]
    (policy,) = c.api("/v1/scaling/policies")
    assert "Job:site" in c.run("scaling", "policy", "list").stdout
    assert "Max" in c.run("scaling", "policy", "info", policy["ID"][:8]).stdout


def scenario_restart_in_batches(c):
    boot(c)
    log = c.home / "log"
    script = f"trap 'echo down >> {log}; sleep 1; echo gone >> {log}; exit' INT; echo up >> {log}; while :; do sleep 0.1; done"
    c.submit(job("site", QUICK_UPDATE, task(script), count=3))
    wait_deployment(c, "site", 0)
    old = ids(c.wait_running("site", 3))

    c.run("job", "restart", "-batch-size", "2", "-on-error", "fail", "site")
    wait_for("the last start", lambda: lines(log).count("up") == 6)
    assert [word for word in lines(log) if word != "up"] == ["down", "down", "gone", "gone", "down", "gone"], lines(log)
    assert ids(c.wait_running("site", 3)) == old
    unknown_task = c.run("job", "restart", "-task", "nosuch", "-on-error", "fail", "site", check=False)
    assert unknown_task.returncode == (1 if c.cli == c.binary else 0), unknown_task

    c.run("job", "restart", "-reschedule", "-batch-size", "100%", "-on-error", "fail", "site")
    assert not old & ids(c.wait_running("site", 3))


def scenario_restart_stops_at_a_task_that_dies(c):
    boot(c)
    broken = c.home / "broken"
    script = f"if [ -e {broken} ]; then sleep 0.5; exit 1; fi; {IDLE}"
    c.submit(job("site", QUICK_UPDATE, block("restart", attempts=0, mode="fail"), task(script), count=3))
    wait_deployment(c, "site", 0)
    broken.touch()
    done = c.own.run("job", "restart", "-batch-wait", "5s", "-on-error", "fail", "site", check=False)
    assert done.returncode == 1 and "stopped after batch 1 of 3" in done.stdout, done
    assert len(c.allocs("site", "running")) == 2


def scenario_surge_on_drain(c):
    old_node = c.node(boot(c))["ID"]
    gate = c.home / "gate"
    gate.touch()
    wait = task(f"until [ -e {gate} ]; do sleep 0.1; done", block("lifecycle", hook="prestart"), name="wait")
    c.own.submit(job("site", QUICK_UPDATE, block("migrate", surge=True, min_healthy_time="1s"), wait, task(IDLE)))
    wait_deployment(c, "site", 0)
    (old,) = c.wait_running("site")
    gate.unlink()
    c.node(c.add_client())

    c.run("node", "drain", "-enable", "-yes", "-detach", old_node)
    wait_status(c, "site", "running", 2)
    holds("both run", lambda: [a["DesiredStatus"] for a in c.allocs("site", "running")] == ["run", "run"], 2)
    assert "to be healthy" in c.api(f"/v1/node/{old_node}")["StatusDescription"]
    gate.touch()
    wait_for("end of the drain", lambda: not c.api(f"/v1/node/{old_node}")["Drain"])
    assert ids(c.allocs("site", "complete")) == {old["ID"]}
    c.wait_running("site")
