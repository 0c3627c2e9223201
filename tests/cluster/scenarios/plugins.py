"""CSI plugins are run, watched and counted truthfully."""

from __future__ import annotations

import json
import os
import shutil
import signal
from pathlib import Path
from typing import Any

import witness
from engines import Docker, Podman
from rig import Agent, ApiError, Cluster, sh, wait_for
from storage import PLUGIN, SECRET_FLAGS, hcl_map, volume_spec
from witness.cloud import Cloud
from witness.faults import Fault, Faults

SERVE = "exec /usr/bin/python3 -m witness $ROLE $NODE $PYTHONPATH"


class Witness:
    """The witness plugin as a job, by default under raw_exec."""

    def __init__(self, c: Cluster) -> None:
        self.c = c
        self.cloud = Cloud(c.home / "cloud")
        self.faults = Faults(self.cloud.folder)
        shutil.copytree(Path(witness.__file__).parent, self.cloud.folder / "witness")

    def submit(self, role: str = "monolith", *, job: str = "plugin", kind: str = "system", count: int = 1,
               script: str = SERVE, health_timeout: str = "2m", driver: str = "raw_exec", config: str = "") -> None:
        env = {"PYTHONPATH": str(self.cloud.folder), "ROLE": role, "NODE": "${node.unique.name}"}
        self.c.submit(f"""
job "{job}" {{
  type = "{kind}"
  group "plugin" {{
    count = {count}
    {'constraint { distinct_hosts = true }' if count > 1 else ''}
    restart {{
      attempts = 10
      delay    = "1s"
    }}
    task "plugin" {{
      driver = "{driver}"
      env {hcl_map(env)}
      config {{
        command = "/bin/sh"
        args    = {json.dumps(["-c", script])}
        {config}
      }}
      csi_plugin {hcl_map({"id": PLUGIN, "type": role, "health_timeout": health_timeout})}
    }}
  }}
}}""")

    def status(self) -> Any:
        return self.c.api(f"/v1/plugin/csi/{PLUGIN}")

    def wait_counts(self, controllers: tuple[int, int], nodes: tuple[int, int]) -> None:
        """Each pair is healthy and expected."""
        keys = "ControllersHealthy", "ControllersExpected", "NodesHealthy", "NodesExpected"
        wait_for(f"counts {controllers} and {nodes}",
                 lambda: tuple(map(self.status().get, keys)) == (*controllers, *nodes))

    def instance(self) -> Any:
        return next(iter(self.status()["Nodes"].values()), {})

    def wait_instance(self, state: str, saying: str = "") -> Any:
        def found() -> Any:
            info = self.instance()
            return info if info.get("State") == state and saying in info["HealthDescription"] else None
        return wait_for(f"instance that is {state} and says {saying!r}", found)


def one_node(c: Cluster) -> tuple[Witness, Agent]:
    c.start_servers()
    return Witness(c), c.add_client()


def sockets(client: Agent) -> list[Path]:
    return list(client.home.glob("**/csi/run/*/*.sock"))


def scenario_starting_and_broken_are_shown_apart(c: Cluster) -> None:
    plugin, client = one_node(c)
    gate = c.home / "gate"
    plugin.submit(script=f"echo loading modules >&2; until [ -e {gate} ]; do sleep 0.1; done; {SERVE}")
    assert "loading modules" in plugin.wait_instance("starting", "last words")["HealthDescription"]
    plugin.faults.add(Fault("Probe", error="FAILED_PRECONDITION"))
    gate.touch()
    plugin.wait_instance("broken", "Probe failed with FAILED_PRECONDITION")
    if c.cli == c.binary:
        assert "broken" in c.run("plugin", "status", PLUGIN).stdout
        assert f"{PLUGIN} (broken)" in c.run("node", "status", c.node(client)["ID"]).stdout
    plugin.faults.lift()
    plugin.wait_counts((1, 1), (1, 1))
    assert len(plugin.cloud.ledger("started")) == 1, "the plugin was restarted"

    assert "witness.csi.test" in c.run("plugin", "status").stdout
    shown = c.run("plugin", "status", "-verbose", PLUGIN[:4]).stdout
    assert "CONTROLLER_ATTACH_DETACH" in shown and "STAGE_UNSTAGE_VOLUME" in shown, shown
    assert PLUGIN in c.run("node", "status", c.node(client)["ID"]).stdout
    assert c.api("/v1/search", {"Prefix": "wit", "Context": "plugins"})["Matches"]["plugins"] == [PLUGIN]


def scenario_missed_health_timeout_restarts_the_task(c: Cluster) -> None:
    plugin, _ = one_node(c)
    tried = c.home / "tried"
    plugin.submit(health_timeout="5s", script=f"[ -e {tried} ] && {SERVE}; touch {tried}; echo stuck >&2; exec sleep 600")
    plugin.wait_counts((1, 1), (1, 1))
    events = [event["DisplayMessage"] for event in c.allocs("plugin")[0]["TaskStates"]["plugin"]["Events"]]
    assert any("health_timeout of 5s" in text and "stuck" in text for text in events), events


def scenario_dead_socket_is_left_behind_with_its_run(c: Cluster) -> None:
    plugin, client = one_node(c)
    plugin.submit(script=f"echo $$ >{c.home}/pid; {SERVE}")
    old, [dead] = plugin.wait_instance("ready"), sockets(client)
    os.kill(int((c.home / "pid").read_text()), signal.SIGKILL)
    wait_for("new instance", lambda: plugin.wait_instance("ready")["Instance"] != old["Instance"])
    assert len(sockets(client)) == 1 and not dead.exists()
    c.run("volume", "create", "-", stdin=volume_spec("data"))
    assert len(plugin.cloud.read().disks) == 1
    c.run("volume", "delete", "-type=csi", *SECRET_FLAGS, "data")
    c.run("job", "stop", "-detach", "plugin")
    plugin.wait_counts((0, 0), (0, 0))
    wait_for("removal of the socket", lambda: not sockets(client))
    c.run("system", "gc")
    assert PLUGIN not in [row["ID"] for row in c.api("/v1/plugins?type=csi")]


def scenario_old_instance_leaves_without_a_gap(c: Cluster) -> None:
    plugin, _ = one_node(c)
    plugin.submit(job="old")
    old = plugin.wait_instance("ready")
    plugin.submit(job="new")

    def serving() -> str:
        assert (info := plugin.instance())["Healthy"], info
        return str(info["Instance"])

    new = wait_for("new instance", lambda: serving() != old["Instance"] and serving())
    c.run("job", "stop", "-detach", "old")
    wait_for("end of the old one", lambda: serving() == new and c.allocs("old", "complete"))
    assert serving() == new


def scenario_agent_restart_keeps_the_instance(c: Cluster) -> None:
    plugin, client = one_node(c)
    plugin.submit()
    before = plugin.wait_instance("ready")
    client.stop()
    probes = len(plugin.cloud.ledger("reply", "Probe"))
    client.start()
    wait_for("probe by the new agent", lambda: len(plugin.cloud.ledger("reply", "Probe")) > probes)
    wait_for("agent's link", lambda: client.api("/v1/nodes"))
    assert plugin.instance() == before


def scenario_counts_cannot_drift(c: Cluster) -> None:
    c.start_servers(server_hcl='min_heartbeat_ttl = "3s"\nheartbeat_grace = "3s"')
    plugin, clients = Witness(c), [c.add_client(), c.add_client()]
    plugin.submit("node")
    plugin.wait_counts((0, 0), (2, 2))
    assert not plugin.status()["ControllerRequired"]
    clients[1].partition()
    plugin.wait_counts((0, 0), (1, 1))
    clients[1].heal()
    plugin.wait_counts((0, 0), (2, 2))
    c.run("job", "stop", "-detach", "-purge", "plugin")
    plugin.submit("monolith", kind="service", count=3)
    plugin.wait_counts((2, 3), (2, 3))
    plugin.submit("controller", kind="service")
    plugin.wait_counts((1, 1), (0, 0))


def scenario_controller_route_is_not_public(c: Cluster) -> None:
    plugin, client = one_node(c)
    plugin.submit()
    path = f"/internal/csi/controller?instance={plugin.wait_instance('ready')['Instance']}&deadline=5000000000"
    for agent in client, c.servers[0]:
        try:
            agent.api(path, {"Rpc": "ListVolumes", "Request": {}}, "PUT")
        except ApiError as error:
            assert error.status == 404, error
    assert not plugin.cloud.ledger("call", "ListVolumes")


def check_mounts_reach_the_node(c: Cluster, engine: Docker, allowed: str = "", binds: tuple[str, ...] = ()) -> None:
    c.start_servers()
    plugin, client = Witness(c), c.add_client(top_hcl=engine.start().plugin("volumes { enabled = true }", allowed))
    volumes = ["/usr:/usr:ro", "/lib:/lib:ro", "/lib64:/lib64:ro", f"{plugin.cloud.folder}:{plugin.cloud.folder}", *binds]
    mark = "cd /local/csi; [ -e m/mark ] || { mkdir m && mount -t tmpfs tmpfs m && touch m/mark; }"
    plugin.submit(driver=engine.driver, script=f"{mark} && [ -e /dev/kmsg -a -e /dev/pts/ptmx ] && {SERVE}", config=f"""
        image        = "{engine.image}"
        network_mode = "none"
        cap_add      = ["sys_admin"]
        volumes      = {json.dumps(volumes)}""")
    first = plugin.wait_instance("ready")
    c.run("alloc", "restart", first["AllocID"])  # The second run starts only if it sees the mount of the first.
    wait_for("second run", lambda: plugin.wait_instance("ready")["Instance"] != first["Instance"])
    [seen] = client.home.glob(f"**/csi/node/{PLUGIN}/m/mark")
    sh("umount", seen.parent)
    c.run("job", "stop", "-detach", "plugin")
    wait_for("end of all mounts", lambda: "/csi/node/" not in Path("/proc/self/mountinfo").read_text())


def scenario_docker_mounts_reach_a_node_whose_root_is_private(c: Cluster) -> None:
    """This job also mounts /dev itself, as some guides have it."""
    sh("mount", "--make-rprivate", "/")
    check_mounts_reach_the_node(c, Docker(c), 'allow_caps = ["all"]', binds=("/dev:/dev",))


def scenario_podman_mounts_reach_the_node(c: Cluster) -> None:
    engine = Podman(c)
    # runc makes private the mount that holds a container's files, which with the vfs driver would be the node's.
    sh("mount", "--bind", engine.root, engine.root)
    check_mounts_reach_the_node(c, engine)


def scenario_controller_under_exec(c: Cluster) -> None:
    """It runs as nobody, with a cloud of its own."""
    c.start_servers()
    plugin = Witness(c)
    lent = {folder: folder for folder in ("/bin", "/lib", "/lib64", "/usr", "/etc")} | {str(plugin.cloud.folder): "/code"}
    c.add_client("chroot_env " + hcl_map({json.dumps(source): target for source, target in lent.items()}))
    plugin.submit("controller", driver="exec", script="PYTHONPATH=/code exec /usr/bin/python3 -m witness $ROLE $NODE /local")
    plugin.wait_counts((1, 1), (0, 0))
