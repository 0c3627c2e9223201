"""How fast volumes change hands, with the witness plugin."""

from __future__ import annotations

import json
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from benchmarks.probes import Figures
from rig import Cluster, wait_for
from storage import Stint, Storage, job_spec
from witness.cloud import now

SAMPLES = 5


def engine_events(cluster: Cluster, alloc: str, action: str) -> list[float]:
    """When Docker did that to the allocation's container, on the witness's clock."""
    listed = cluster.docker("events", "--since", "1h", "--until", f"{time.time():.3f}", "--format", "{{json .}}",
                            "--filter", f"label=com.hashicorp.nomad.alloc_id={alloc}", "--filter", f"event={action}")
    boot = time.time() - now()
    return [json.loads(line)["timeNano"] / 1e9 - boot for line in listed.splitlines()]


def plugin_seconds(store: Storage, disk: str, since: float, until: float) -> float:
    """Calls about one disk never overlap, so each reply ends the call before it."""
    stamps = [e for e in store.cloud.ledger() if e.volume == disk and since <= e.time <= until]
    calls = [e.time for e in stamps if e.kind == "call"]
    return sum(reply - call for call, reply in zip(calls, (e.time for e in stamps if e.kind == "reply")))


def time_handovers(store: Storage, disk: str, label: str, move: Callable[[Stint], None]) -> Figures:
    gaps, shares = [], []
    for _ in range(SAMPLES):
        old = store.wait_writing(disk)
        store.cluster.wait_running("writer")
        time.sleep(1)
        move(old)
        new = store.wait_writing(disk, besides=[old], timeout=180)
        (old,) = [stint for stint in store.stints(disk) if stint.alloc == old.alloc]
        gaps.append(new.first - old.last)
        died, created = engine_events(store.cluster, old.alloc, "die")[-1], engine_events(store.cluster, new.alloc, "create")[0]
        shares.append(created - died - plugin_seconds(store, disk, died, created))
    yield f"writer's gap on {label}, median ms", 1000 * statistics.median(gaps)
    yield f"  own share on {label}, at most, ms", 1000 * statistics.median(shares)


def handovers(cluster: Cluster) -> Figures:
    store = Storage(cluster, clients=2).deploy(monolith=True)
    disk = store.create()
    cluster.submit(job_spec())
    store.wait_writing(disk)
    job = cluster.api("/v1/jobs/parse", {"JobHCL": job_spec()})
    nodes = {client.name: cluster.node(client)["ID"] for client in cluster.clients}

    def stop_and_run(_: Stint) -> None:
        cluster.api("/v1/job/writer", method="DELETE")
        wait_for("the stop", lambda: all(a["DesiredStatus"] == "stop" for a in cluster.allocs("writer")), step=0.01)
        cluster.api("/v1/jobs", {"Job": job})

    def drain(old: Stint) -> None:
        for node in nodes.values():
            cluster.api(f"/v1/node/{node}/drain", {"DrainSpec": None, "MarkEligible": True})
        cluster.api(f"/v1/node/{nodes[old.node]}/drain", {"DrainSpec": {"Deadline": 600 * 10**9, "IgnoreSystemJobs": True}})

    yield from time_handovers(store, disk, "a stop and run", stop_and_run)
    yield from time_handovers(store, disk, "a drain", drain)
    store.stop()
    store.check_released()


def many_volumes(cluster: Cluster, count: int = 100) -> Figures:
    store = Storage(cluster, clients=2).deploy(monolith=True)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda index: store.create(f"data[{index}]"), range(count)))
    began = now()
    cluster.submit(job_spec(script="trap exit TERM INT; sleep 9999 & wait", count=count, per_alloc=True))
    wait_for("all mounts", lambda: len(store.cloud.ledger("published")) >= count, 900, 0.5)
    yield f"attach and mount {count} volumes, ms", 1000 * (store.cloud.ledger("published")[count - 1].time - began)
    cluster.wait_running("writer", count, timeout=900)
    began = now()
    store.stop()
    store.check_released(timeout=600)
    yield "stop their tasks and release them all, ms", 1000 * (store.cloud.ledger("detached")[-1].time - began)
