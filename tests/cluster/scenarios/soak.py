"""Minutes of random faults on real agents. Bounded, and seeded so that the order repeats."""

from __future__ import annotations

import random
import time
from collections import Counter
from pathlib import Path

from jobspec import NO_RETRY, boot, job, lines, parse, task, wait_status
from rig import Cluster, note, wait_for

ROUNDS = 120
MARK = "3599"


def sleepers() -> int:
    """How many of the service tasks' processes are alive."""
    count = 0
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            count += file.read_bytes() == f"sleep\0{MARK}\0".encode()
        except OSError:
            continue
    return count


def scenario_agents_killed_under_churn(c: Cluster) -> None:
    """Batch work runs exactly once, and services end up with as many processes as they ask for."""
    boot(c)
    c.add_client()
    dice, wanted, batches = random.Random(7), {}, []
    runs = c.home / "runs"
    quick = 'update {\n min_healthy_time = "100ms"\n max_parallel = 3\n}'

    def register(spec: str) -> None:
        wait_for("acknowledgement", lambda: c.api("/v1/jobs", parse(c, spec)))

    for number in range(ROUNDS):
        name, count = f"site{dice.randrange(3)}", dice.randrange(5)
        register(job(name, quick, task(f"echo {dice.randrange(2)}; exec sleep {MARK}"), count=count))
        wanted[name] = count
        batches.append(f"once{number}")
        register(job(batches[-1], NO_RETRY, task(f"echo $NOMAD_JOB_ID >> {runs}; sleep 0.{dice.randrange(5)}"), kind="batch"))

        time.sleep(dice.choice([0, 0.002, 0.01, 0.03, 0.2]))
        victim = dice.choice(c.servers + c.clients)
        victim.stop()
        time.sleep(dice.choice([0, 0.3]))
        victim.start()
        time.sleep(dice.choice([0, 0.02, 0.5]))

    for name in batches:
        wait_status(c, name, "complete")
    assert Counter(lines(runs)) == Counter(batches), "a batch task ran twice or not at all"
    for name, count in wanted.items():
        wait_for(f"end of {name}'s rollout", lambda n=name: (c.api(f"/v1/job/{n}/deployment") or {}).get("Status") != "running")
        if count:
            c.wait_running(name, count)
    wait_for("one process for each allocation", lambda: sleepers() == sum(wanted.values()))

    for name in wanted:
        c.run("job", "stop", "-detach", name)
    wait_for("end of every process", lambda: sleepers() == 0)

    def collected() -> bool:
        c.api("/v1/system/gc", method="PUT")
        return not c.api("/v1/jobs") and not any(any((a.home / "data/alloc").iterdir()) for a in c.clients)

    wait_for("an empty cluster", collected, step=1)
    note(f"{ROUNDS} agents were killed")
