"""The light clients of berth-fleet, which start no tasks, and work for them. Only Berth speaks their protocol."""

from __future__ import annotations

import json
import subprocess
import threading
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks.probes import seconds_until
from benchmarks.traffic import request, send_all
from rig import Cluster, sh

JOB_SIZE = 1000


class Fleet:
    """It runs on the first server's host, so it reaches that one over loopback. Where both want a core, it gives way."""

    def __init__(self, cluster: Cluster, size: int, first: int = 1) -> None:
        self.size = size
        self.counts: dict[str, int] = defaultdict(int)
        program = Path(cluster.binary).parents[1] / "bench/berth-fleet"
        enter = ["nsenter", f"--net=/run/netns/{cluster.servers[0].netns}"]
        servers = [f"{host.ip}:4647" for server in cluster.servers for host in server.hosts]
        # Its nodes share one address, whose ports they would use up when they all dial again.
        sh(*enter, "sysctl", "net.ipv4.tcp_max_tw_buckets=0", "net.ipv4.ip_local_port_range=5000 65000")
        self.process = subprocess.Popen([*enter, "nice", "-n", "5", str(program), str(first), str(size), *servers], stdout=subprocess.PIPE)
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        for line in self.process.stdout or ():
            self.counts = json.loads(line)

    def is_in_step(self) -> bool:
        return self.counts["Connected"] == self.counts["VouchedFor"] == self.size and self.counts["Unacknowledged"] == 0

    def wait_until(self, count: str, value: int) -> None:
        """And until the server has stored their reports of it."""
        seconds_until(f"{value} {count}", lambda: self.counts[count] == value and self.is_in_step(), time.monotonic())

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


def light_job(name: str, kind: str = "service", **group: Any) -> dict[str, Any]:
    """A node has room for 145 of its tasks."""
    task = {"Name": "t", "Driver": "raw_exec", "Config": {"command": "/bin/true"}, "Resources": {"CPU": 100, "MemoryMB": 1800}}
    return {"Job": {"ID": name, "Type": kind, "Datacenters": ["*"], "TaskGroups": [{"Name": "g", "Tasks": [task], **group}]}}


def submit_mixed_jobs(cluster: Cluster, allocations: int) -> None:
    """A quarter each: plain, with a port, with constraints, and spread over the racks."""
    constraints = [{"LTarget": "${meta.disk}", "Operand": "=", "RTarget": "ssd"},
                   {"LTarget": "${attr.kernel.version}", "Operand": "version", "RTarget": ">= 5.10"}]
    extras: list[dict[str, Any]] = [{}, {"Networks": [{"DynamicPorts": [{"Label": "http"}]}]}, {"Constraints": constraints},
                                    {"Spreads": [{"Attribute": "${meta.rack}", "Weight": 100}]}]
    jobs = (light_job(f"j{n}", Count=JOB_SIZE, **extras[n % 4]) for n in range(allocations // JOB_SIZE))
    send_all(cluster.servers, (request("PUT", "/v1/jobs", json.dumps(job)) for job in jobs), 4)


def cycle_volumes(cluster: Cluster, fleet: Fleet, count: int) -> None:
    """Creates CSI volumes, has each attached and mounted for an allocation of its own, and has them all released."""
    modes = {"AccessMode": "single-node-writer", "AttachmentMode": "file-system"}
    jobs = [f"v{n}" for n in range(count // JOB_SIZE)]

    def creation(name: str) -> bytes:
        volume = {"ID": name, "Name": name, "PluginID": "light", "RequestedCapabilities": [modes], "RequestedCapacityMin": 1 << 30}
        return request("PUT", f"/v1/volume/csi/{name.replace('[', '%5B').replace(']', '%5D')}/create", json.dumps({"Volumes": [volume]}))

    send_all(cluster.servers, (creation(f"{job}[{index}]") for job in jobs for index in range(JOB_SIZE)), 32)
    for job in jobs:
        volume = {"Name": "data", "Type": "csi", "Source": job, "PerAlloc": True, **modes}
        cluster.api("/v1/jobs", light_job(job, Count=JOB_SIZE, Volumes={"data": volume}))
    fleet.wait_until("Mounted", count)
    for job in jobs:
        cluster.api(f"/v1/job/{job}", method="DELETE")
    fleet.wait_until("Mounted", 0)
    log = cluster.servers[0].home / "agent.log"
    seconds_until("the detaches", lambda: log.read_bytes().count(b"is detached from") == count, time.monotonic())
