"""The cap on children, job dependencies, and launches across a crash. Nomad has neither of the first two."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor

from jobspec import IDLE, NO_RETRY, QUICK_UPDATE, block, boot, job, lines, task, wait_log, wait_status
from rig import Cluster, wait_for


def scenario_cap_holds_through_a_crash(c: Cluster) -> None:
    boot(c)
    berth, log, gate = c.own, c.home / "log", c.home / "gate"
    script = f"echo start $(cat local/in/n) >> {log}; until [ -e {gate} ]; do sleep 0.1; done; echo end >> {log}"
    main = task(script, block("dispatch_payload", file="in/n"))
    berth.submit(job("work", main, kind="batch", top=block("parameterized", max_running=1)))
    for number in range(4):
        c.run("job", "dispatch", "work", "-", stdin=str(number))
    assert "number 3 in the queue" in berth.run("job", "status", "work").stdout

    wait_for("first child", lambda: lines(log))
    c.servers[0].stop()
    gate.touch()
    c.servers[0].start()
    wait_for("every child", lambda: c.api("/v1/job/work/summary")["Children"] == {"Pending": 0, "Running": 0, "Dead": 4})
    assert lines(log) == [line for number in range(4) for line in (f"start {number}", "end")]


def scenario_parents_and_children_take_the_job_commands(c: Cluster) -> None:
    boot(c)
    berth, log = c.own, c.home / "log"
    nightly = job("nightly", task("true"), kind="batch", top=block("periodic", crons=["0 0 1 1 *"]))
    planned = c.run("job", "plan", "-", stdin=nightly, check=False)
    assert planned.returncode == 1 and "next periodic launch would be at" in planned.stdout, planned
    c.submit(nightly)
    for command in (["scale", "nightly", "2"], ["revert", "nightly", "0"]):
        assert "nothing to follow" in berth.run("job", *command).stdout
    c.run("job", "stop", "nightly")
    c.run("job", "start", "nightly")
    assert c.api("/v1/job/nightly")["Status"] == "running"

    main = task(f"echo $(cat local/n) >> {log}; {IDLE}", block("dispatch_payload", file="n"))
    c.submit(job("work", main, kind="batch", top=block("parameterized")))
    c.run("job", "dispatch", "work", "-", stdin="order")
    (child,) = (stub["ID"] for stub in c.api("/v1/jobs") if stub["ParentID"] == "work")
    wait_for("the first start", lambda: lines(log) == ["order"])
    c.run("job", "stop", child)
    c.run("job", "start", child)
    wait_for("the second start", lambda: lines(log) == ["order"] * 2)
    c.run("job", "restart", "-reschedule", "-on-error", "fail", child)
    wait_for("the third start", lambda: lines(log) == ["order"] * 3)


def scenario_job_run_follows_a_dependency(c: Cluster) -> None:
    boot(c)
    berth, gate = c.own, c.home / "gate"
    web = job("web", QUICK_UPDATE, task(IDLE), top=block('depends_on "migrate"', condition="complete"))
    done = berth.run("job", "run", "-", stdin=web, check=False)
    assert done.returncode == 2 and "there is no such job" in done.stdout, done

    c.submit(job("migrate", NO_RETRY, task(f"until [ -e {gate} ]; do sleep 0.1; done"), kind="batch"))
    with ThreadPoolExecutor() as pool:
        following = pool.submit(berth.run, "job", "run", "-", stdin=web)
        wait_for("second evaluation", lambda: len(c.api("/v1/job/web/evaluations")) == 2)
        assert 'job "migrate" to be complete (it has not finished)' in berth.run("job", "status", "web").stdout
        assert c.allocs("web") == []
        gate.touch()
        assert 'finished with status "successful"' in following.result().stdout

    done = berth.run("job", "run", "-", stdin=job("migrate", task("true"), kind="batch", top=block('depends_on "web"')), check=False)
    assert done.returncode == 1 and "migrate -> web -> migrate" in done.stderr, done


def scenario_missed_launch_is_made_once(c: Cluster) -> None:
    boot(c)
    server = c.servers[0]

    def once_at(second: int, zone: str = "Asia/Kolkata") -> str:
        cron = time.strftime("%S %M %H %d %m * %Y", time.gmtime(second + 19800))
        return job("once", task("echo ran"), kind="batch", top=block("periodic", crons=[cron], time_zone=zone))

    due = int(time.time()) + 8
    done = c.own.run("job", "run", "-", stdin=once_at(due, "Asia/Kolkatta"), check=False)
    assert done.returncode == 1 and ":5:" in done.stderr and "not a time zone" in done.stderr, done
    c.submit(once_at(due))
    server.stop()
    wait_for("the launch's time", lambda: time.time() > due + 1)
    for _ in range(2):
        server.stop()
        server.start()
        wait_for("the child", lambda: c.api(f"/v1/job/once/periodic-{due}"))
    (alloc,) = wait_status(c, f"once/periodic-{due}", "complete")
    assert wait_log(c, alloc, "\n") == "ran\n"
    assert len(c.api("/v1/jobs")) == 2
