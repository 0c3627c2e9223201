"""Stopping, logs and recovery on one node."""

from __future__ import annotations

import os
import random
import signal
import time
from pathlib import Path

from jobspec import (
    IDLE, NO_RETRY, Json, alive, block, boot, events, holds, job, lines, logs, parse, state, task, wait_log, wait_status,
)
from rig import Agent, Cluster, sh, wait_for

QUICK_RESTART = block("restart", attempts=5, delay="1s", interval="10m", mode="fail")
SPIN = "while :; do sleep 0.05; done"


def tree(file: Path) -> str:
    """Writes four process IDs: a child, one in a session of its own, an orphan, and last the shell's."""
    return (
        f"sleep 600 & echo $! >> {file}; setsid sleep 600 & echo $! >> {file}; "
        f"(env -i setsid sleep 600 & echo $! >> {file}); echo $$ >> {file}"
    )


def wait_lines(file: Path, count: int) -> list[str]:
    return wait_for(f"{count} line(s) in {file.name}", lambda: len(found := lines(file)) >= count and found)


def shim_of(pid: str) -> int:
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[1])


def directory_of(client: Agent, alloc: Json) -> Path:
    return client.home / "data/alloc" / str(alloc["ID"])


def zero(files: list[Path]) -> None:
    assert files, "found no state to damage"
    for file in files:
        file.write_bytes(bytes(file.stat().st_size))


def scenario_stop_ends_the_whole_tree(c: Cluster) -> None:
    boot(c)
    script = f"trap 'echo farewell; exit 0' USR1; {tree(c.home / 'pids')}; {SPIN}"
    c.submit(job("family", task(script, 'kill_signal = "SIGUSR1"\nkill_timeout = "25s"')))
    pids = wait_lines(c.home / "pids", 4)
    c.run("job", "stop", "-detach", "family")
    (alloc,) = wait_status(c, "family", "complete", timeout=15)
    assert not any(map(alive, pids)), "reported complete while a process lives"
    assert logs(c, alloc) == "farewell\n"
    assert [e["ExitCode"] for e in events(c, alloc, "Terminated")] == [0]


def scenario_reserved_cores_are_the_only_ones_used(c: Cluster) -> None:
    boot(c)
    script = "echo $NOMAD_CPU_CORES; grep Cpus_allowed_list /proc/self/status | cut -f2; echo end"
    c.submit(job("pinned", task(script, block("resources", cores=1)), kind="batch"))
    (alloc,) = wait_status(c, "pinned", "complete")
    reserved, allowed, _ = wait_log(c, alloc, "end").splitlines()
    assert reserved.isdigit() and allowed == reserved


def scenario_kill_timeout_holds_without_the_agent(c: Cluster) -> None:
    client = boot(c, 'max_kill_timeout = "4s"')
    script = f"trap 'echo asked >> {c.home}/asked' INT; {tree(c.home / 'pids')}; {SPIN}"
    c.submit(job("deaf", task(script, 'kill_timeout = "10m"')))
    pids = wait_lines(c.home / "pids", 4)
    c.run("job", "stop", "-detach", "deaf")
    wait_lines(c.home / "asked", 1)
    client.stop()
    holds("the task has its time", lambda: all(map(alive, pids)), 1.5)
    wait_for("end of every process", lambda: not any(map(alive, pids)), 15)
    client.start()
    (alloc,) = wait_status(c, "deaf", "complete")
    assert [e["Signal"] for e in events(c, alloc, "Terminated")] == [signal.SIGKILL]
    assert lines(c.home / "asked") == ["asked"] and lines(c.home / "pids") == pids


def scenario_shutdown_delay(c: Cluster) -> None:
    boot(c)
    for name, delay in (("patient", "2s"), ("hasty", "10m")):
        setting = f'shutdown_delay = "{delay}"'
        script = f"trap 'date +%s.%N > {c.home}/{name}; exit 0' INT; echo armed; {SPIN}"
        c.submit(job(name, setting, task(script, setting)))
        wait_log(c, c.wait_running(name)[0], "armed")

    asked = time.time()
    c.run("job", "stop", "-detach", "patient")
    c.run("job", "stop", "-detach", "-no-shutdown-delay", "hasty")
    assert float(wait_lines(c.home / "patient", 1)[0]) - asked >= 4, "the group's and the task's delays add up"
    wait_status(c, "hasty", "complete")


def scenario_logs_rotate_across_restarts(c: Cluster) -> None:
    client = boot(c)
    script = "if [ -e local/ran ]; then seq 400001 800000; else touch local/ran; seq 400000; exit 1; fi"
    c.submit(job("chatty", QUICK_RESTART, task(script, block("logs", max_files=3, max_file_size=1)), kind="batch"))
    (alloc,) = wait_status(c, "chatty", "complete")
    files = sorted((directory_of(client, alloc) / "alloc/logs").glob("main.stdout.*"))
    assert [f.name for f in files] == [f"main.stdout.{n}" for n in (3, 4, 5)]
    assert all(f.stat().st_size <= 1 << 20 and f.read_text().endswith("\n") for f in files)
    numbers = [int(line) for file in files for line in lines(file)]
    assert numbers == list(range(numbers[0], 800001))


def scenario_shell_variables_in_args(c: Cluster) -> None:
    boot(c)
    c.submit(job("escaped", task("echo $NOMAD_JOB_ID $$${UNSET:-fallback}"), kind="batch"))
    c.submit(job("undefined", NO_RETRY, task("echo ${UNSET}"), kind="batch"))
    assert logs(c, wait_status(c, "escaped", "complete")[0]) == "escaped fallback\n"
    (refusal,) = events(c, wait_status(c, "undefined", "failed")[0], "Failed Validation")
    assert "config.args[1]: ${UNSET}" in refusal["DisplayMessage"]


def scenario_null_option_counts_as_unset(c: Cluster) -> None:
    boot(c)
    body = parse(c, job("nulled", NO_RETRY, task("echo ran"), kind="batch"))
    body["Job"]["TaskGroups"][0]["Tasks"][0]["Config"]["work_dir"] = None
    c.api("/v1/jobs", body)
    assert logs(c, wait_status(c, "nulled", "complete", timeout=15)[0]) == "ran\n"


def scenario_killed_shim(c: Cluster) -> None:
    """The old tree is gone before the new one starts, whether or not the agent saw the shim die."""
    client = boot(c)
    pids = c.home / "pids"
    survivors = f"for p in $(cat {pids}); do grep -qs '^State:.[^Z]' /proc/$p/status && echo $p >> {c.home}/overlap; done"
    c.submit(job("orphan", QUICK_RESTART, task(f"{survivors}; {tree(pids)}; {IDLE}")))
    (alloc,) = c.wait_running("orphan")
    os.kill(shim_of(wait_lines(pids, 4)[-1]), signal.SIGKILL)

    main = wait_lines(pids, 8)[-1]
    client.stop()
    os.kill(shim_of(main), signal.SIGKILL)
    client.start()
    wait_lines(pids, 12)
    assert lines(c.home / "overlap") == []
    wait_for("report", lambda: state(c, alloc)["Restarts"] == 2)
    assert "shim" in events(c, alloc, "Terminated")[-1]["DisplayMessage"]


def scenario_signal_and_restart(c: Cluster) -> None:
    boot(c)
    log = c.home / "log"
    init = task(f"echo init >> {log}", block("lifecycle", hook="prestart"), name="init")
    c.submit(job("pet", NO_RETRY, init, task(f"trap 'echo hup >> {log}' HUP; echo main >> {log}; {SPIN}")))
    expected = ["init", "main"]
    assert wait_lines(log, 2) == expected
    wait_for("running task", lambda: state(c, c.allocs("pet")[0]).get("State") == "running")
    (alloc,) = c.wait_running("pet")
    for command, effect in (
        (["signal", "-s", "SIGHUP"], ["hup"]),
        (["restart"], ["main"]),
        (["restart", "-all-tasks"], ["init", "main"]),
    ):
        c.run("alloc", *command, alloc["ID"])
        expected += effect
        assert wait_lines(log, len(expected)) == expected
    for refused in (["signal", "-s", "SIGNOPE", alloc["ID"]], ["restart", alloc["ID"], "init"], ["restart", alloc["ID"], "nosuch"]):
        assert c.run("alloc", *refused, check=False).returncode == 1, refused
    wait_for("two restarts", lambda: state(c, alloc)["Restarts"] == 2)
    assert not state(c, alloc)["Failed"]


def scenario_agent_killed_at_any_instant(c: Cluster) -> None:
    client = boot(c)
    chance, count = random.Random(1), 10
    for n in range(12):
        c.submit(job(f"once{n}", NO_RETRY, task(f"echo $NOMAD_ALLOC_ID >> {c.home}/ran; sleep 0.1"), kind="batch", count=count))
        time.sleep(chance.uniform(0, 0.2))
        client.stop()
        client.start()
    done = [alloc["ID"] for n in range(12) for alloc in wait_status(c, f"once{n}", "complete", count)]
    assert sorted(lines(c.home / "ran")) == sorted(done), "a task ran twice or not at all"


def scenario_damaged_run_record(c: Cluster) -> None:
    client = boot(c)
    c.submit(job("marred", NO_RETRY, task(f"{tree(c.home / 'pids')}; {IDLE}"), kind="batch"))
    c.wait_running("marred")
    pids = wait_lines(c.home / "pids", 4)
    client.stop()
    os.kill(shim_of(pids[-1]), signal.SIGKILL)
    zero(list((client.home / "data/client").rglob("*.run")))
    client.start()
    (alloc,) = wait_status(c, "marred", "failed")
    assert not any(map(alive, pids)), "reported failed while a process lives"
    assert "damaged" in events(c, alloc, "Terminated")[0]["DisplayMessage"]


def scenario_all_state_zeroed(c: Cluster) -> None:
    client = boot(c)
    c.submit(job("stranded", NO_RETRY, task(f"{tree(c.home / 'pids')}; {IDLE}"), kind="batch"))
    c.wait_running("stranded")
    pids = wait_lines(c.home / "pids", 4)
    client.stop()
    zero([file for file in (client.home / "data/client").rglob("*") if file.is_file()])
    client.start()
    wait_for("end of the tasks that nothing accounts for", lambda: not any(map(alive, pids)))
    assert "no stored allocation accounts for" in (client.home / "agent.log").read_text()
    c.submit(job("fresh", task("true"), kind="system"))
    wait_for("a task on the node", lambda: any(state(c, alloc).get("StartedAt") for alloc in c.allocs("fresh")))


def scenario_node_keeps_its_id_through_any_damage(c: Cluster) -> None:
    """Every file of the client is zeroed, then emptied. Each time it is the same node, and runs nothing twice."""
    client = boot(c)
    node = c.node(client)["ID"]
    for name, damage in ("zeroed", zero), ("emptied", lambda files: [file.write_bytes(b"") for file in files]):
        c.submit(job(name, NO_RETRY, task(f"echo $$ >> {c.home / name}; {IDLE}"), kind="batch"))
        (pid,) = wait_lines(c.home / name, 1)
        client.stop()
        damage([file for file in (client.home / "data").rglob("*") if file.is_file()])
        client.start()
        wait_status(c, name, "failed")
        assert not alive(pid) and lines(c.home / name) == [pid]
        assert [(n["ID"], n["Status"]) for n in c.api("/v1/nodes")] == [(node, "ready")]
    assert (client.home / "data/client/identity").stat().st_mode & 0o077 == 0


def scenario_collection_spares_a_mount(c: Cluster) -> None:
    client = boot(c)
    (c.home / "volume").mkdir()
    (c.home / "volume/data").write_text("precious\n")
    c.submit(job("mounter", task(f"mount --bind {c.home}/volume $NOMAD_ALLOC_DIR/data"), kind="batch"))
    (alloc,) = wait_status(c, "mounter", "complete")
    c.run("system", "gc")
    wait_for("complaint", lambda: "something is mounted on" in (client.home / "agent.log").read_text())
    assert lines(c.home / "volume/data") == ["precious"]

    sh("umount", directory_of(client, alloc) / "alloc/data")
    client.api("/v1/client/gc")
    wait_for("removal", lambda: not directory_of(client, alloc).exists())
