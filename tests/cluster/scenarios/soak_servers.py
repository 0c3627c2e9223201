"""Three servers that are killed, paused and cut off again and again, while clients write."""

from __future__ import annotations

import os
import random
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPException
from itertools import count

from history import Operation, check_register
from jobspec import IDLE, Json, Reply, block, http, ids, job, leader, lines, parse, task
from rig import Agent, Cluster, note, sh, wait_for

FAULTS = 110
BIG = 10_000


@contextmanager
def killed(c: Cluster, server: Agent) -> Iterator[None]:
    server.stop()
    yield
    server.start()


@contextmanager
def all_killed(c: Cluster, server: Agent) -> Iterator[None]:
    for one in c.servers:
        one.stop()
    yield
    for one in c.servers:
        one.start()


@contextmanager
def etcd_killed(c: Cluster, server: Agent) -> Iterator[None]:
    for pid in server.etcd_pids():
        os.kill(pid, signal.SIGKILL)
    yield


def pausing(processes: Callable[[Agent], list[int]]) -> Callable:
    @contextmanager
    def paused(c: Cluster, server: Agent) -> Iterator[None]:
        pids = processes(server)
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        yield
        for pid in pids:
            os.kill(pid, signal.SIGCONT)

    return paused


def cutting(chains: list[str], others: int) -> Callable:
    """From other servers only, so that callers and clients still reach it."""

    @contextmanager
    def cut(c: Cluster, server: Agent) -> Iterator[None]:
        iptables = ["nsenter", f"--net=/run/netns/{server.netns}", "iptables"]
        for other in [s for s in c.servers if s is not server][:others]:
            for chain in chains:
                sh(*iptables, "-A", chain, "-s" if chain == "INPUT" else "-d", other.ip, "-j", "DROP")
        yield
        sh(*iptables, "-F")

    return cut


KINDS = {
    "kill": killed, "kill all": all_killed, "kill etcd": etcd_killed,
    "pause agent": pausing(lambda s: [s.process.pid]), "pause etcd": pausing(Agent.etcd_pids),
    "pause both": pausing(lambda s: [s.process.pid, *s.etcd_pids()]),
    "cut off": cutting(["INPUT", "OUTPUT"], 2), "deafen": cutting(["INPUT"], 2), "cut one link": cutting(["INPUT", "OUTPUT"], 1),
}


def attempt(server: Agent, path: str, body: Json | None = None) -> Reply | None:
    """Nothing if the outcome is unknown."""
    with suppress(OSError, HTTPException):
        reply = http(server.address + path, body, timeout=12)
        assert reply.status in (200, 409, 503), reply.text
        return None if reply.status == 503 and not reply.text.startswith("No cluster leader") else reply
    return None


def wait_healthy(c: Cluster) -> None:
    wait_for("health", lambda: all(s.api("/v1/operator/autopilot/health", timeout=7)["Healthy"] for s in c.servers))


def scenario_faults_under_writes(c: Cluster) -> None:
    c.start_servers(3)
    c.add_client()
    c.submit(job("steady", task(f"echo $$ >> {c.home}/starts; {IDLE}"), count=3))
    allocs, spec, enough = c.wait_running("steady", 3), parse(c, job("x", task(IDLE), count=0)), threading.Event()
    c.api("/v1/var/register", {"Items": {"value": "first"}})
    acknowledged: set[str] = set()
    refused: set[str] = set()
    history: list[Operation] = []

    def register_jobs(server: Agent) -> None:
        for number in count():
            if enough.wait(0.05):
                return
            name = f"{server.name}-{number}"
            if reply := attempt(server, "/v1/jobs", {"Job": {**spec["Job"], "ID": name, "Name": name}}):
                (acknowledged if reply.status == 200 else refused).add(name)

    def check_and_set(server: Agent) -> None:
        seen = 0
        for number in count():
            if enough.wait(0.02):
                return
            written, began = f"{server.name}-{number}" if seen and number % 2 else "", time.monotonic()
            reply = attempt(server, f"/v1/var/register?cas={seen}", {"Items": {"value": written}}) if written else attempt(server, "/v1/var/register")
            one = Operation(began, time.monotonic(), "unknown", expected=seen, written=written)
            if reply and reply.status != 503:
                one.outcome = "conflict" if reply.status == 409 else "stored" if written else "read"
                one.index = seen = reply.json()["ModifyIndex"]
                one.value = reply.json()["Items"]["value"]
            if not reply or reply.status != 503:  # so a write that was refused and then appears is not found
                history.append(one)

    dice, tally = random.Random(7), Counter()
    with ThreadPoolExecutor(6) as pool:
        workers = [pool.submit(work, server) for work in (register_jobs, check_and_set) for server in c.servers]
        try:
            for _ in range(FAULTS):
                kind = dice.choice(list(KINDS))
                with KINDS[kind](c, leader(c) if dice.random() < 0.7 else dice.choice(c.servers)):
                    time.sleep(dice.choice([0.2, 1, 2, 3, 6]))
                tally[kind] += 1
                if dice.random() < 0.7:  # otherwise the next fault strikes a cluster that is still mending
                    wait_healthy(c)
        finally:
            enough.set()
        for worker in workers:
            worker.result()

    wait_healthy(c)
    stored = ids(c.api("/v1/jobs"))
    assert acknowledged <= stored, f"lost: {sorted(acknowledged - stored)}"
    assert not refused & stored, f"refused, and yet stored: {sorted(refused & stored)}"
    for server in c.servers:
        wait_for(f"agreement on {server.name}", lambda: ids(server.api("/v1/jobs?stale")) == stored)
    versions = check_register(history)
    assert len(acknowledged) > 1000 and versions > 1000
    assert ids(c.allocs("steady")) == ids(c.wait_running("steady", 3)) == ids(allocs)
    assert len(lines(c.home / "starts")) == 3, "a task was restarted"
    terms = sum((s.home / "agent.log").read_text().count("this server leads") for s in c.servers)
    note(f"{dict(tally)}; {terms} terms")
    note(f"{len(acknowledged)} jobs acknowledged, {len(refused)} refused; {len(history)} operations on {versions} versions of a variable")


def scenario_large_job_is_whole_or_absent(c: Cluster) -> None:
    c.start_servers(3, 'heartbeat_grace = "1h"')
    for _ in range(3):
        client = c.add_client()
        wait_for("driver", lambda: c.node(client)["Drivers"].get("raw_exec", {}).get("Healthy"))
        client.stop()
    small = block("resources", cpu=1, memory=10), block("logs", max_files=1, max_file_size=1)
    spec = parse(c, job("x", task(IDLE, *small), block("ephemeral_disk", size=10), count=BIG))

    def placed(server: Agent, name: str, query: str = "") -> int:
        return len(server.api(f"/v1/job/{name}/allocations{query}"))

    def submit(name: str) -> Reply | None:
        return attempt(leader(c), "/v1/jobs", {"Job": {**spec["Job"], "ID": name, "Name": name}})

    started = time.monotonic()
    assert submit("timed") and wait_for("placement", lambda: c.api("/v1/job/timed/summary")["Summary"]["app"]["Starting"] == BIG)
    usual, outcomes = time.monotonic() - started, []
    for fraction in 0.2, 0.4, 0.55, 0.7, 0.85:
        name, old = f"big{fraction}", leader(c)
        with ThreadPoolExecutor() as pool:
            reply = pool.submit(submit, name)
            time.sleep(usual * fraction)
            old.stop()
        for server in c.servers:
            assert server is old or placed(server, name, "?stale") in (0, BIG)
        old.start()
        wait_healthy(c)
        if name in ids(c.api("/v1/jobs")):
            wait_for("all of it", lambda: placed(c.servers[0], name) == BIG)
            outcomes.append("whole")
        else:
            assert placed(c.servers[0], name) == 0 and not reply.result()
            outcomes.append("absent")
    note(f"placing takes {usual:.2f} s; after kills during it: {outcomes}")


def scenario_etcd_is_compacted_and_defragmented(c: Cluster) -> None:
    c.start_servers(3)
    head = leader(c)
    for number in range(1500):
        head.api("/v1/var/bulk", {"Items": {"n": str(number), "filler": os.urandom(24_000).hex()}})

    def sizes() -> list[int]:
        return [(s.home / "data/server/etcd/data/member/snap/db").stat().st_size >> 20 for s in c.servers]

    assert min(grown := sizes()) > 64
    wait_for("small files", lambda: max(sizes()) < 32, 240, 1)
    note(f"from {grown} to {sizes()} MiB")
    assert c.api("/v1/var/bulk")["Items"]["n"] == "1499"
