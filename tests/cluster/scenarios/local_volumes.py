"""The built-in CSI plugin, with real loop devices."""

from __future__ import annotations

import os
import signal
import subprocess
from pathlib import Path
from typing import Any

from jobspec import Json, block, boot, events, holds, job, lines, task, wait_log, wait_status
from rig import Agent, Cluster, wait_for

MIB = 1 << 20
COUNT = "read began _ </proc/uptime; while true; do echo $began >>/data/log; sleep 0.05; done"


def spec(name: str, size: str = "32MiB", *nested: str, attachment: str = "file-system", **fields: str) -> str:
    capability = block("capability", access_mode="single-node-writer", attachment_mode=attachment)
    fields = {"type": "csi", "id": name, "name": name, "plugin_id": "local", "capacity_min": size, **fields}
    return "\n".join([*(f'{key} = "{value}"' for key, value in fields.items()), capability, *nested, ""])


def wait_plugin(c: Cluster, nodes: int = 1) -> None:
    wait_for("the plugin local", lambda: c.api("/v1/plugin/csi/local")["NodesHealthy"] == nodes)


def create(c: Cluster, name: str = "data", *more: str, **fields: str) -> Json:
    c.run("volume", "create", "-", stdin=spec(name, *more, **fields))
    return volume(c, name)


def volume(c: Cluster, name: str = "data") -> Any:
    return c.api(f"/v1/volume/csi/{name}")


def user(name: str, script: str, source: str = "data", kind: str = "service", attachment: str = "file-system") -> str:
    is_block = attachment == "block-device"
    request = block('volume "data"', "" if is_block else 'owner = "65534"',
                    type="csi", source=source, access_mode="single-node-writer", attachment_mode=attachment)
    mount = block("volume_mount", volume="data", destination="/data")
    return job(name, request, task(script, mount, 'user = "root"' if is_block else "", driver="exec"), kind=kind)


def run_once(c: Cluster, name: str, script: str, source: str = "data", attachment: str = "file-system") -> str:
    c.own.submit(user(name, f"set -e; {script}; echo done", source, "batch", attachment))
    return wait_log(c, wait_status(c, name, "complete", timeout=30)[0], "done").removesuffix("done\n")


def loops(c: Cluster) -> list[str]:
    found = []
    for file in Path("/sys/block").glob("loop*/loop/backing_file"):
        try:
            found += [file.parts[3]] if c.home.name in file.read_text() else []
        except OSError:  # it has just been detached
            continue
    return found


def staged(c: Cluster) -> Path:
    """Where the one volume in use is mounted."""
    def find() -> Path | None:
        devices = [f"/dev/{name}" for name in loops(c)]
        return next((Path(line.split()[1]) for line in lines(Path("/proc/mounts")) if line.split()[0] in devices), None)

    return wait_for("mounted volume", find)


def wait_writing(log: Path) -> None:
    before = len(lines(log))
    wait_for("more lines", lambda: len(lines(log)) > before + 2)


def wait_released(c: Cluster) -> None:
    wait_for("release of every loop device", lambda: not loops(c))
    wait_for("end of every claim", lambda: not any(v["CurrentWriters"] for v in c.api("/v1/volumes?type=csi")))


def disks(client: Agent, kind: str = "volumes") -> list[Path]:
    return list((client.home / "data/local_volumes" / kind).glob("*"))


def snapshot(c: Cluster, name: str = "first") -> str:
    c.run("volume", "snapshot", "create", "data", name)
    [found] = c.api("/v1/volumes/snapshot?plugin_id=local")["Snapshots"]
    return str(found["ID"])


def scenario_task_and_mount_outlive_the_agent(c: Cluster) -> None:
    client = boot(c)
    wait_plugin(c)
    create(c)
    c.own.submit(user("writer", COUNT))
    [alloc] = c.wait_running("writer")
    log = staged(c) / "log"
    for how in signal.SIGKILL, signal.SIGTERM:
        client.stop(how)
        wait_writing(log)
        client.start()
        wait_for("the client's answer", lambda: c.run("alloc", "exec", alloc["ID"], "true", check=False).returncode == 0)
    assert len(set(lines(log))) == 1 and len(events(c, alloc, "Started")) == 1 and len(loops(c)) == 1
    assert c.run("volume", "delete", "data", check=False).returncode != 0

    written = len(lines(log))
    c.run("job", "stop", "-detach", "writer")
    wait_released(c)
    assert int(run_once(c, "reader", "wc -l </data/log")) >= written
    wait_released(c)
    c.run("volume", "delete", "data")
    assert not disks(client)


def scenario_a_volume_pins_its_jobs_and_copies_to_its_node(c: Cluster) -> None:
    first = boot(c)
    second = c.add_client()
    wait_plugin(c, 2)
    for client in first, second:
        node = c.node(client)["ID"]
        there = block("topology_request", block("required", block("topology", f'segments = {{ "berth.node" = "{node}" }}')))
        assert create(c, client.name, "32MiB", there)["ExternalID"].startswith(f"{node}.")
        run_once(c, f"fill-{client.name}", f"echo {client.name} >/data/file", client.name)
        create(c, f"clone-{client.name}", clone_id=volume(c, client.name)["ExternalID"])
        assert run_once(c, f"read-{client.name}", "cat /data/file", f"clone-{client.name}") == f"{client.name}\n"
        assert c.allocs(f"read-{client.name}")[0]["NodeID"] == node and len(disks(client)) == 2
    wait_released(c)
    for name in "c1", "c2", "clone-c1", "clone-c2":
        c.run("volume", "delete", name)
    assert not disks(first) and not disks(second)


def scenario_snapshot_in_use_and_restore(c: Cluster) -> None:
    client = boot(c)
    wait_plugin(c)
    create(c)
    c.own.submit(user("writer", COUNT))
    wait_writing(log := staged(c) / "log")
    written = len(lines(log))
    taken = snapshot(c)
    wait_writing(log)
    assert subprocess.run(["e2fsck", "-fn", disks(client, "snapshots")[0] / "image"], capture_output=True).returncode == 0

    create(c, "restored", "64MiB", snapshot_id=taken)
    count, size = run_once(c, "reader", "wc -l </data/log; df -k --output=size /data | tail -1", "restored").split()
    assert written <= int(count) < len(lines(log)) and int(size) > 48 * 1024
    c.run("volume", "snapshot", "delete", "local", taken)
    assert not disks(client, "snapshots")


def scenario_a_kill_during_a_snapshot_leaves_nothing_frozen(c: Cluster) -> None:
    client = boot(c)
    wait_plugin(c)
    create(c, "data", "512MiB")
    c.own.submit(user("writer", COUNT))
    wait_writing(log := staged(c) / "log")
    (log.parent / "ballast").write_bytes(os.urandom(MIB) * 300)

    command = subprocess.Popen([c.cli, "volume", "snapshot", "create", f"-address={c.servers[0].address}", "data", "first"])
    wait_for("a copy under way", lambda: any(f.stat().st_blocks for d in disks(client, "drafts") for f in d.glob("image")), step=0.001)
    client.stop()
    wait_writing(log)
    command.kill()
    assert disks(client, "drafts") and not disks(client, "snapshots")

    client.start()
    wait_for("the client's answer", lambda: c.run("volume", "snapshot", "create", "data", "first", check=False).returncode == 0)
    assert len(disks(client, "snapshots")) == 1 and not disks(client, "drafts")


def scenario_size_is_a_limit_that_can_be_raised(c: Cluster) -> None:
    boot(c)
    wait_plugin(c)
    create(c)
    fill = "if head -c 48M /dev/zero >/data/file; then echo fits; else echo full; fi"
    assert run_once(c, "small", fill) == "full\n"
    c.own.submit(user("holder", "exec sleep 3600"))
    [alloc] = c.wait_running("holder")
    assert create(c, "data", "128MiB")["Capacity"] == 128 * MIB

    def grown_or_told() -> bool:
        space = os.statvfs(staged(c))
        return space.f_blocks * space.f_frsize > 96 * MIB or "next mounted" in c.own.run("volume", "status", "data").stdout

    wait_for("a larger file system, or word of when it grows", grown_or_told)
    holds("the task runs", lambda: len(events(c, alloc, "Started")) == 1, 1)
    c.run("job", "stop", "-detach", "holder")
    wait_released(c)
    assert run_once(c, "large", fill) == "fits\n"


def scenario_block_device(c: Cluster) -> None:
    c.start_servers()
    c.add_client(top_hcl='client { options { "user.denylist" = "" } }')
    wait_plugin(c)
    create(c, attachment="block-device")
    try:
        run_once(c, "writer", "test -b /data; printf raw >/data", attachment="block-device")
        assert run_once(c, "reader", "head -c 3 /data", attachment="block-device") == "raw"
        wait_released(c)
    finally:  # unlike a mounted one, such a device would outlast the sandbox
        for name in loops(c):
            subprocess.run(["losetup", "--detach", f"/dev/{name}"])


def scenario_it_costs_nothing_unused_and_can_be_moved_or_turned_off(c: Cluster) -> None:
    c.start_servers()
    c.add_client(block("local_volumes", enabled=False))
    moved = c.add_client(block("local_volumes", directory=str(directory := c.home / "elsewhere")))
    wait_plugin(c)
    assert list(c.api("/v1/plugin/csi/local")["Nodes"]) == [c.node(moved)["ID"]]

    def threads() -> set[str]:
        assert moved.process
        return {line for file in Path(f"/proc/{moved.process.pid}/task").glob("*/comm") for line in lines(file)}

    holds("gRPC has not started", lambda: "berth-csi" not in threads() and not directory.exists(), 1)
    create(c)
    assert "berth-csi" in threads() and len(list(directory.glob("volumes/*/image"))) == 1


def scenario_tasks_get_nothing_of_grpc(c: Cluster) -> None:
    boot(c)
    wait_plugin(c)
    create(c)
    found = run_once(c, "probe", "ls /proc/$$/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status").split()
    assert found == ["0", "1", "2", "SigBlk:", "0" * 16, "SigIgn:", "0" * 16], found
