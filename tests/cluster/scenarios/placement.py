"""Who runs where: node pools, node meta, preemption, and allocations on a node that is cut off."""

from __future__ import annotations

import json

from jobspec import IDLE, alive, block, boot, details, job, lines, task, wait_status
from rig import Agent, Cluster, wait_for

QUICK_HEARTBEATS = 'min_heartbeat_ttl = "2s"\nheartbeat_grace = "2s"'


def wait_node(c: Cluster, client: Agent, status: str) -> None:
    wait_for(f"{status} {client.name}", lambda: c.node(client)["Status"] == status)


def scenario_pools(c: Cluster) -> None:
    boot(c)
    gpu = c.add_client('node_pool = "gpu"')
    spec = c.home / "pool.hcl"
    c.run("node", "pool", "init", str(spec))
    c.run("node", "pool", "apply", str(spec))
    c.run("node", "pool", "apply", "-", stdin=block('node_pool "gpu"', block("meta", team="ml"), description="Fast"))
    pools = json.loads(c.run("node", "pool", "list", "-json").stdout)
    assert [pool["Name"] for pool in pools] == ["all", "default", "example", "gpu"], pools
    said = c.run("node", "pool", "info", "gp").stdout
    assert "Fast" in said and "team = ml" in said, said

    c.submit(job("train", task(IDLE), top='node_pool = "gpu"'))
    assert c.wait_running("train")[0]["NodeName"] == gpu.name
    said = c.run("node", "pool", "nodes", "gpu").stdout
    assert " c2 " in said and " c1 " not in said, said
    assert "train" in c.run("node", "pool", "jobs", "gpu").stdout
    assert c.run("node", "pool", "delete", "gpu", check=False).returncode == 1
    c.run("node", "pool", "delete", "example")


def scenario_dynamic_meta(c: Cluster) -> None:
    client = boot(c, block("meta", rack="r1"))
    node_id = c.node(client)["ID"]
    c.submit(job("db", task(IDLE), top=block("constraint", attribute="${meta.disk}", value="ssd")))
    c.run("node", "meta", "apply", "-node-id", node_id, "-unset", "rack", "disk=ssd")
    c.wait_running("db")

    client.stop()
    client.start()
    meta = wait_for("meta", lambda: client.api("/v1/client/metadata"))
    assert meta["Meta"]["disk"] == "ssd" and "rack" not in meta["Meta"] and meta["Static"]["rack"] == "r1", meta
    wait_for("meta through the server", lambda: c.api(f"/v1/client/metadata?node_id={node_id}"))
    assert "ssd" in c.run("node", "meta", "read", "-node-id", node_id).stdout


def scenario_preemption_hands_over_a_port(c: Cluster) -> None:
    boot(c)
    log = c.home / "order"
    port = block("network", block('port "http"', static=8080))
    slow_exit = f"trap 'sleep 1; echo low-ended >> {log}; exit' INT; echo low >> {log}; while :; do sleep 0.1; done"
    c.submit(job("low", port, task(slow_exit), top="priority = 20"))
    (low,) = c.wait_running("low")
    wait_for("trap", lambda: lines(log))
    c.submit(job("high", port, task(f"echo high >> {log}; {IDLE}"), top="priority = 80"))

    set_config = ("operator", "scheduler", "set-config", "-preempt-service-scheduler=true")
    assert c.run(*set_config, "-check-index=999", check=False).returncode == 1
    c.run(*set_config)
    assert "Preemption Service Scheduler  = true" in c.run("operator", "scheduler", "get-config").stdout
    (high,) = c.wait_running("high")
    wait_for("start in turn", lambda: lines(log) == ["low", "low-ended", "high"])
    assert details(c, high)["PreemptedAllocations"] == [low["ID"]]
    assert details(c, low)["DesiredStatus"] == "evict"
    c.run("job", "stop", "-detach", "high")
    c.wait_running("low")


def scenario_partition(c: Cluster) -> None:
    c.start_servers(server_hcl=QUICK_HEARTBEATS)
    edge = c.add_client()
    pids = c.home / "pids"
    c.submit(job("patient", block("disconnect", lost_after="1h", reconcile="keep_original"), task(IDLE)))
    alone = task(f"echo $$ >> {pids}; exec sleep 600", 'kill_timeout = "1s"')
    c.submit(job("alone", block("disconnect", stop_on_client_after="6s"), alone))
    (original,) = c.wait_running("patient")
    c.wait_running("alone")
    spare = c.add_client()

    edge.partition()
    wait_node(c, edge, "disconnected")
    wait_status(c, "patient", "unknown")
    assert c.wait_running("patient")[0]["NodeName"] == spare.name
    first, _ = wait_for("replacement", lambda: len(found := lines(pids)) == 2 and found)
    assert not alive(first)

    edge.heal()
    wait_status(c, "patient", "complete")
    assert [alloc["ID"] for alloc in c.wait_running("patient")] == [original["ID"]]
    assert len(c.allocs("patient")) == 2
