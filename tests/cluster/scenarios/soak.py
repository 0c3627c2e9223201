"""What takes minutes: a guest machine, and random faults that are seeded so that their order repeats."""

from __future__ import annotations

import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from guest import build_guest
from jobspec import IDLE, NO_RETRY, block, boot, events, job, leader, lines, logs, parse, port, task, wait_log, wait_status
from rig import Agent, Cluster, note, wait_for
from silence import check_moved, power_off, start_covered
from storage import Storage
from witness.cloud import now

ROUNDS = 120
BACKLOG = 30_000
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


def scenario_unplaceable_backlog(c: Cluster) -> None:
    """Tens of thousands of batch jobs that fit nowhere harm nothing else, and run once they do fit."""
    c.start_servers(server_hcl='min_heartbeat_ttl = "2s"\nheartbeat_grace = "3s"')
    client, server = c.add_client(), c.servers[0]
    c.submit(job("site", task(IDLE)))
    (site,) = c.wait_running("site")
    needs = [block("constraint", attribute="${node.class}", value="roomy"), task("true", block("resources", cpu=500))]
    c.submit(job("work", *needs, kind="batch", top=block("parameterized")))
    plain = parse(c, job("plain", *needs, kind="batch"))["Job"]

    def add(number: int) -> None:
        if number % 2:
            server.api("/v1/job/work/dispatch", {})
        else:
            server.api("/v1/jobs", {"Job": {**plain, "ID": f"plain{number}"}})

    def memory_kib() -> int:
        return int(Path(f"/proc/{server.process.pid}/status").read_text().split("VmRSS:")[1].split()[0])

    def count(status: str) -> int:
        return len(server.api(f"/v1/evaluations?status={status}", timeout=300))

    idle = memory_kib()
    with ThreadPoolExecutor(16) as pool:
        for part in range(3):
            began = time.monotonic()
            list(pool.map(add, range(part * BACKLOG // 3, (part + 1) * BACKLOG // 3)))
            note(f"third {part + 1} of {BACKLOG} jobs took {time.monotonic() - began:.1f} s")
    wait_for("no pending evaluation", lambda: count("pending") == 0, 600, 1)
    each = (memory_kib() - idle) / BACKLOG
    note(f"a waiting job takes {each:.1f} KiB")
    # A sanitizer keeps freed memory aside.
    assert each < 40 or "asan" in c.binary
    for _ in range(5):
        c.add_client().stop(signal.SIGTERM)
    assert count("blocked") == BACKLOG

    server.stop()
    began = time.monotonic()
    server.start()
    wait_for("the server", lambda: server.api("/v1/status/leader"), 600)
    note(f"the restart took {time.monotonic() - began:.1f} s")
    assert count("blocked") == BACKLOG
    c.add_client('node_class = "roomy"')
    wait_for("finished children", lambda: c.api("/v1/job/work/summary")["Children"]["Dead"] >= 50, 300)

    assert [alloc["ID"] for alloc in c.allocs("site", "running")] == [site["ID"]]
    history = c.api(f"/v1/node/{c.node(client)['ID']}")["Events"]
    assert not [event for event in history if "heartbeat" in event["Message"].lower()], history


def scenario_cgroup_v2_in_a_guest(c: Cluster) -> None:
    """The qemu driver runs a machine with cgroup v2, and the Berth inside it runs exec tasks."""
    unpacked = Path(c.binary).parents[2] / "tools/kernel"
    assert unpacked.exists(), f"./dev test --full unpacks Debian's kernel into {unpacked}"
    kernel, initrd = build_guest(c.binary, unpacked, c.home)
    (c.home / "disk.img").write_bytes(bytes(1 << 20))
    c.start_servers()
    c.add_client(top_hcl=block('plugin "qemu"', block("config", image_paths=[str(c.home)])))
    args = ["-smp", "2", "-kernel", str(kernel), "-initrd", str(initrd), "-append", "console=ttyS0 quiet panic=-1", "-no-reboot"]
    config = block("config", image_path=f"{c.home}/disk.img", args=args, graceful_shutdown=True, port_map={"api": 4646})
    machine = block('task "main"', config, block("resources", memory=1024), driver="qemu", kill_timeout="30s")
    c.submit(job("vm", NO_RETRY, block("network", block('port "api"')), machine))
    (vm,) = c.wait_running("vm")

    guest = SimpleNamespace(address=f"http://{port(c, vm, 'api')}", process=True, token="")
    guest.api = partial(Agent.api, guest, timeout=10)
    inner = Cluster(c.binary, c.cli, c.home, servers=[guest])

    def has_node():
        assert c.allocs("vm", "running"), f"the guest stopped: {logs(c, vm)}"
        return inner.api("/v1/nodes")

    wait_for("node in the guest", has_node, 180, 1)

    def run(name, script, **resources):
        inner.submit(job(name, NO_RETRY, task(script, block("resources", **resources), driver="exec"), kind="batch"))

    settings = "cd /cgroups$(cut -d: -f3 /proc/self/cgroup); cat cpu.weight memory.low memory.max"
    run("common", f"{settings}; echo end; {IDLE}", cpu=500, memory=32, memory_max=64)
    (common,) = inner.wait_running("common", timeout=120)
    assert wait_log(inner, common, "end").split() == ["19", str(32 << 20), str(64 << 20), "end"]
    memory = inner.api(f"/v1/client/allocation/{common['ID']}/stats")["ResourceUsage"]["MemoryStats"]
    assert 0 < memory["Usage"] < 32 << 20, memory

    def common_cores():
        return inner.run("alloc", "exec", "-t=false", common["ID"], "grep", "Cpus_allowed_list", "/proc/2/status").stdout.split()[1]

    assert common_cores() == "0-1"
    run("owner", f"grep Cpus_allowed_list /proc/self/status; {IDLE}", cores=1, memory=32)
    (owner,) = inner.wait_running("owner", timeout=120)
    assert wait_log(inner, owner, "\n").split()[1] == "0"
    wait_for("move off the reserved core", lambda: common_cores() == "1")

    for name, memory_max in (("roomy", 128), ("tight", 40)):
        run(name, "exec dd if=/dev/zero of=/dev/null bs=64M count=1", memory=32, memory_max=memory_max)
    wait_status(inner, "roomy", "complete", timeout=120)
    (tight,) = wait_status(inner, "tight", "failed", timeout=120)
    assert events(inner, tight, "Terminated")[0]["Details"]["oom_killed"] == "true"

    c.run("job", "stop", "-detach", "vm")
    wait_status(c, "vm", "complete")
    assert "power button" in logs(c, vm)


def scenario_failover_from_the_leaders_machine_with_default_settings(c: Cluster) -> None:
    store = Storage(c, clients=0, servers=3, clients_beside_servers=True).deploy(monolith=True)
    holder = leader(c)
    disk, old = start_covered(store, holder)
    assert leader(c) is holder
    began = now()
    power_off(store, holder)
    note(f"new writer {check_moved(store, disk, old, began, 40).first - began:.1f} s after the power cut")


def scenario_failover_with_default_settings(c: Cluster) -> None:
    store = Storage(c, clients=2).deploy()
    disk, old = start_covered(store, c.clients[1])
    began = now()
    c.clients[1].partition()
    new = check_moved(store, disk, old, began, 40)
    (detach,) = store.cloud.ledger("detached")
    note(f"after the cut: last write {store.stints(disk)[0].last - began:.1f} s, detach {detach.time - began:.1f} s, "
         f"new writer {new.first - began:.1f} s")
