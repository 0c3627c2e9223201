"""What failover scenarios share: a covered writer, ways to silence its node, and the verdict from the disk."""

from __future__ import annotations

import os
from pathlib import Path

from rig import Agent, Cluster, sh, wait_for
from storage import Stint, Storage, job_spec
from witness.cloud import now

LEASE_S = 8
QUICK = 'min_heartbeat_ttl = "3s"\nheartbeat_grace = "5s"\nfailover_heartbeat_ttl = "8s"'
BY_ITSELF = "it moves by itself once the node's lease has run out"


def status(c: Cluster, volume: str = "data") -> str:
    return " ".join(c.own.run("volume", "status", volume, check=False).stdout.split())


def wait_status(c: Cluster, text: str, volume: str = "data") -> None:
    wait_for(f"{text!r} in the status of {volume}", lambda: text in status(c, volume), step=0.25)


def start_covered(store: Storage, holder: Agent, job_hcl: str = "", volume: str = "data") -> tuple[str, Stint]:
    """Returns the disk and its writer, once the holder's lease binds that. A fence may leave mounts behind."""
    disk = store.create(volume)
    store.cloud.data(disk).chmod(0o777)
    stint = store.start_on(holder, job_hcl or job_spec(), disk)
    wait_status(store.cluster, BY_ITSELF, volume)
    store.fence(holder)
    return disk, stint


def check_moved(store: Storage, disk: str, old: Stint, since: float, within: float) -> Stint:
    """Another node writes, and the old writer's last line came before that and before any detach."""
    new = store.wait_writing(disk, besides=[old])
    last = max(stint.last for stint in store.stints(disk) if stint.alloc == old.alloc)
    detaches = [e.time for e in store.cloud.ledger("detached") if (e.volume, e.node) == (disk, old.node)]
    assert new.node != old.node and last < min([new.first, *detaches]), f"{old} wrote until {last}; then {detaches}, {new}"
    assert new.first - since < within, f"the new writer began after {new.first - since:.1f} s"
    store.check_safe()
    return new


def check_undisturbed(store: Storage, disk: str, stint: Stint) -> None:
    """That process is the last to have written, still does, and has never paused for long."""
    assert store.wait_writing(disk, timeout=5).first == stint.first == store.stints(disk)[-1].first
    times = [float(line.split()[1]) for line in (store.cloud.data(disk) / "log").read_text().split("\n")[:-1]]
    times = [time for time in times if time >= stint.first] + [now()]
    assert (pause := max(b - a for a, b in zip(times, times[1:], strict=False))) < 3, f"{stint} paused for {pause:.1f} s"


def volume_mounts(client: Agent) -> list[str]:
    points = [line.split()[4] for line in Path("/proc/self/mountinfo").read_text().splitlines()]
    return sorted({p for p in points if p.startswith(f"{client.home}/") and p.endswith("/mount")})


def power_off(store: Storage, client: Agent) -> None:
    """Takes the agent, the shims, the containers and the mounts at once."""
    client.partition()
    store.kill(client)
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "comm").read_text().strip() == "berth-shim" and (process / "ns/net").stat().st_ino == Path(
                    f"/run/netns/{client.netns}").stat().st_ino:
                os.kill(int(process.name), 9)
        except OSError:
            continue
    for container in store.cluster.docker("ps", "-q").split():
        if str(client.home) + "/" in store.cluster.docker("inspect", container):
            store.cluster.docker("kill", container)
    for point in volume_mounts(client):
        sh("umount", point)


def cut_between(one: Agent, other: Agent) -> None:
    for host in other.hosts:
        sh("ip", "-n", str(one.netns), "route", "add", "blackhole", host.ip)
        sh("ip", "-n", str(host.netns), "route", "add", "blackhole", one.ip)
