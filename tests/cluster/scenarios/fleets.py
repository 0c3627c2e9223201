"""A server under the light clients that the benchmarks use, at a size that checks behaviour and not speed."""

from __future__ import annotations

from benchmarks.fleet import Fleet, cycle_volumes, submit_mixed_jobs
from benchmarks.probes import nodes_marked_down
from jobspec import ids
from rig import Cluster, wait_for


def scenario_allocations_outlast_a_kill_and_leave_vanished_nodes(c: Cluster) -> None:
    c.start_servers(server_hcl='min_heartbeat_ttl = "5s"\nheartbeat_grace = "10s"')
    server = c.servers[0]
    survivors, doomed = Fleet(c, 90), Fleet(c, 10, first=91)

    def running() -> set[str]:
        return ids([a for a in c.api("/v1/allocations?task_states=false") if a["ClientStatus"] == "running"])

    wait_for("the nodes", lambda: survivors.is_in_step() and doomed.is_in_step())
    submit_mixed_jobs(c, 4000)
    before = wait_for("all running", lambda: len(found := running()) == 4000 and found, 180, 1)

    server.stop()
    wait_for("the nodes to notice", lambda: survivors.counts["Connected"] + doomed.counts["Connected"] == 0)
    server.start()
    wait_for("their return", lambda: survivors.is_in_step() and doomed.is_in_step(), 120)
    assert running() == before
    assert nodes_marked_down(server) == 0

    lost = doomed.counts["Assigned"]
    doomed.stop()
    survivors.wait_until("Assigned", 4000)
    assert lost > 0 and len(running() - before) == lost


def scenario_a_thousand_volumes_are_attached_and_released(c: Cluster) -> None:
    c.start_servers()
    fleet = Fleet(c, 50)
    fleet.wait_until("Connected", 50)
    cycle_volumes(c, fleet, 1000)
    volumes = c.api("/v1/volumes?type=csi")
    assert len(volumes) == 1000 and not any(volume["CurrentWriters"] for volume in volumes)
