"""Static and dynamic host volumes, mounted by real tasks."""

import json
import re
from contextlib import suppress
from pathlib import Path

from jobspec import IDLE, NO_RETRY, block, boot, events, holds, job, lines, task, wait_log, wait_status
from rig import sh, wait_for

SOLE = "single-node-single-writer"

# Keeps a volume on a tmpfs, which a reboot would take. It waits while `gate` exists and fails while `fault` does.
PLUGIN = """#!/bin/sh
cd "$(dirname "$0")"
[ "$1" = fingerprint ] && exec echo '{"version": "0.3.1"}'
echo "$1 $DHV_VOLUME_NAME $DHV_PARAMETERS" >> calls
while [ -e gate ]; do sleep 0.05; done
[ -e fault ] && { echo '{"error": "pool is offline"}'; exit 1; }
path=$DHV_VOLUMES_DIR/$DHV_VOLUME_ID
if [ "$1" = create ]; then
  mkdir -p "$path"
  mountpoint -q "$path" || mount -t tmpfs tmpfs "$path"
  mount -o remount,size=$DHV_CAPACITY_MIN_BYTES "$path"
  printf '{"path": "%s", "bytes": %s}' "$path" "$DHV_CAPACITY_MIN_BYTES"
elif [ -d "$path" ]; then
  umount "$path"; rmdir "$path"
fi
"""


def user(name, script, source="data", driver="exec", top="", count=1, kind="service", mount=None, **request):
    volume = block('volume "v"', type="host", source=source, **request)
    mounted = block("volume_mount", volume="v", destination="/data", **(mount or {}))
    return job(name, volume, top, task(script, mounted, driver=driver), count=count, kind=kind)


def spec(*blocks, **attributes):
    return "\n".join([*(f"{key} = {json.dumps(value)}" for key, value in {"type": "host", "name": "data", **attributes}.items()), *blocks])


def create(c, *blocks, verb="create", **attributes):
    """Returns the volume, once it is ready."""
    printed = c.run("volume", verb, "-", stdin=spec(*blocks, **attributes)).stdout
    return volume(c, re.search(r"with ID ([0-9a-f-]{36})", printed)[1])


def volume(c, id):
    return c.api(f"/v1/volume/host/{id}")


def refusal(c, *argv, stdin=""):
    done = c.run("volume", *argv, stdin=stdin, check=False)
    assert done.returncode == 1, done
    return " ".join((done.stdout + done.stderr).split())


def blockage(c, name):
    return json.dumps([one["FailedTGAllocs"] for one in c.api(f"/v1/job/{name}/evaluations")])


def boot_with_plugin(c):
    folder = c.home / "plugins"
    folder.mkdir()
    (folder / "memory").write_text(PLUGIN)
    (folder / "memory").chmod(0o755)
    client = boot(c, f'host_volume_plugin_dir = "{folder}"')
    node = f"/v1/node/{c.node(client)['ID']}"
    wait_for("plugin", lambda: c.api(node)["Attributes"].get("plugins.host_volume.memory.version") == "0.3.1")
    return client, folder


def scenario_static(c):
    """A job goes to the node that has its volume, and can write only where all three settings let it."""
    for name in ("data", "docs", "shard0", "shard1"):
        (c.home / name).mkdir()
        (c.home / name).chmod(0o777)
    boot(c)
    holder = c.add_client("\n".join([
        block('host_volume "data"', path=str(c.home / "data")),
        block('host_volume "docs"', path=str(c.home / "docs"), read_only=True),
        *(block(f'host_volume "shard[{i}]"', path=str(c.home / f"shard{i}")) for i in range(2)),
    ]))
    assert "data,docs" in c.run("node", "status", c.node(holder)["ID"]).stdout

    c.submit(user("writer", f"echo kept > /data/file; {IDLE}"))
    c.submit(user("shards", f"echo $NOMAD_ALLOC_INDEX > /data/file; {IDLE}", "shard", count=2, per_alloc=True))
    for name, content in (("data", "kept"), ("shard0", "0"), ("shard1", "1")):
        wait_for(f"file in {name}", lambda name=name, content=content: lines(c.home / name / "file") == [content])
    probe = f"touch /data/new 2>&1; {IDLE}"
    for name, options in (("a", {"read_only": True}), ("b", {"mount": {"read_only": True}}), ("c", {"source": "docs", "read_only": True})):
        c.submit(user(name, probe, **options))
        wait_log(c, c.wait_running(name)[0], "Read-only file system")

    c.submit(user("greedy", IDLE, "docs"))
    wait_for("placement failure", lambda: "is read-only" in blockage(c, "greedy"))
    c.submit(user("raw", IDLE, driver="raw_exec", top=NO_RETRY))
    (alloc,) = wait_status(c, "raw", "failed")
    assert "cannot mount volumes" in events(c, alloc, "Failed Validation")[0]["DisplayMessage"]

    c.run("job", "stop", "-purge", "-detach", "writer")
    wait_for("collection", lambda: c.run("system", "gc") and not c.allocs("writer"))
    assert lines(c.home / "data/file") == ["kept"]


def scenario_life_cycle(c):
    """From `volume init` to `volume delete`, with a job that was waiting and a restart of both agents."""
    client = boot(c)
    c.submit(user("db", f"echo run >> /data/file; {IDLE}"))
    wait_for("placement failure", lambda: "missing host volume" in blockage(c, "db"))
    made = create(c, block("parameters", mode="0750", uid=65534), plugin_id="mkdir")
    path = Path(made["HostPath"])
    assert (path.stat().st_mode & 0o777, path.stat().st_uid) == (0o750, 65534)
    (alloc,) = c.wait_running("db")
    wait_for("write", lambda: lines(path / "file") == ["run"])

    assert made["ID"][:8] in c.run("volume", "status").stdout
    shown = c.run("volume", "status", "-type", "host", made["ID"][:8]).stdout
    assert str(path) in shown and alloc["ID"][:8] in shown, shown
    assert f"in use by allocation {alloc['ID'][:8]}" in refusal(c, "delete", "-type", "host", made["ID"])

    for agent in (client, c.servers[0]):
        agent.stop()
        agent.start()
    wait_for("restart", lambda: c.run("alloc", "restart", alloc["ID"], check=False).returncode == 0)
    wait_for("second write", lambda: lines(path / "file") == ["run", "run"])
    c.run("job", "stop", "-detach", "db")
    wait_status(c, "db", "complete")
    c.run("volume", "delete", "-type", "host", made["ID"][:8])
    assert not path.exists() and c.api("/v1/volumes?type=host") == []

    (c.home / "own").mkdir()
    where = {"node_id": c.node(client)["ID"], "host_path": str(c.home / "own")}
    c.run("volume", "delete", "-type", "host", create(c, verb="register", capacity="1GiB", **where)["ID"])
    assert (c.home / "own").exists()
    assert "no such file" in refusal(c, "register", "-", stdin=spec(**{**where, "host_path": str(c.home / "absent")}))
    assert "not a type of volume" in refusal(c.own, "create", "-", stdin=spec(type="ebs", id="data"))

    if c.cli == c.binary:  # Nomad's examples name a plugin and a node that do not exist.
        for name, flags in (("volume.hcl", []), ("volume.json", ["-json"])):
            c.run("volume", "init", "-type", "host", *flags)
            c.run("volume", "delete", "-type", "host", c.run("volume", "create", "-detach", name).stdout.split()[-1])


def scenario_single_writer(c):
    """Through an update and a change of hands, each writer has ended before the next begins."""
    boot(c)
    made = create(c, block("capability", access_mode=SOLE, attachment_mode="file-system"), block("parameters", mode="0777"))
    log = Path(made["HostPath"], "log")

    def writer(name, tag):
        script = f"trap 'sleep 1; echo {tag} out >> /data/log; exit' INT; echo {tag} in >> /data/log; while :; do sleep 0.1; done"
        return user(name, script, access_mode=SOLE, top='update { min_healthy_time = "0s" }')

    c.submit(writer("one", "a"))
    wait_for("first writer", lambda: lines(log))
    c.submit(writer("two", "c"))
    wait_for("placement failure", lambda: "allows one writer" in blockage(c, "two"))
    c.submit(writer("one", "b"))
    wait_for("second writer", lambda: "b in" in lines(log))
    c.run("job", "stop", "-purge", "-detach", "one")
    wait_for("third writer", lambda: "c in" in lines(log))
    assert lines(log) == ["a in", "a out", "b in", "b out", "c in"]


def scenario_sticky(c):
    """A replacement waits for its own volume, although another node has one of that name."""
    home = boot(c)
    first = create(c)
    c.submit(user("db", IDLE, sticky=True))
    (alloc,) = c.wait_running("db")
    c.add_client()
    second = create(c)
    c.run("node", "eligibility", "-disable", c.node(home)["ID"])
    c.run("alloc", "stop", "-detach", alloc["ID"])
    wait_for("placement failure", lambda: "sticky" in blockage(c, "db"))
    assert first["ID"][:8] in c.run("volume", "claim", "list").stdout
    c.run("volume", "claim", "delete", "-y", c.api("/v1/volumes/claims")[0]["ID"])
    wait_for("move", lambda: [one["NodeID"] for one in c.allocs("db", "running")] == [second["NodeID"]])


def scenario_plugin(c):
    """An external plugin makes, grows and restores a volume, and no task starts on one that is not restored."""
    client, folder = boot_with_plugin(c)
    (folder / "fault").touch()
    assert "pool is offline" in refusal(c, "create", "-", stdin=spec(plugin_id="memory"))
    assert c.api("/v1/volumes?type=host") == []
    (folder / "fault").unlink()

    made = create(c, block("parameters", tier="hot"), plugin_id="memory", capacity_min="1MiB")
    assert lines(folder / "calls")[-1] == 'create data {"tier":"hot"}'
    assert create(c, id=made["ID"], plugin_id="memory", capacity_min="2MiB")["CapacityBytes"] == 2 << 20
    assert "cannot shrink" in refusal(c, "create", "-", stdin=spec(id=made["ID"], plugin_id="memory", capacity_max="1MiB"))

    client.stop()
    sh("umount", made["HostPath"])
    (folder / "fault").touch()
    client.start()
    wait_for("unavailable volume", lambda: "pool is offline" in volume(c, made["ID"]).get("StateDescription", ""))
    c.submit(user("db", f"busybox df -k /data; {IDLE}"))
    holds("nothing placed", lambda: not c.allocs("db"), 1)
    (folder / "fault").unlink()
    assert re.search(r"tmpfs +2048", wait_log(c, c.wait_running("db")[0], "/data"))


def scenario_crash_during_plugin_call(c):
    """Whichever agent dies while the plugin works, the creation or deletion is finished with no help."""
    client, folder = boot_with_plugin(c)

    def interrupt(victim, *request):
        (folder / "gate").touch()
        before = len(lines(folder / "calls"))
        try:
            c.servers[0].api(*request, timeout=0.5)
        except TimeoutError:
            wait_for("plugin call", lambda: len(lines(folder / "calls")) > before)
        victim.stop()
        (folder / "gate").unlink()
        victim.start()

    for victim in (client, c.servers[0]):
        interrupt(victim, "/v1/volume/host/create", {"Volume": {"Name": "data", "PluginID": "memory", "RequestedCapacityMinBytes": 4096}}, "PUT")
        (row,) = wait_for("ready volume", lambda: [one for one in c.api("/v1/volumes?type=host") if one["State"] == "ready"])
        assert Path(volume(c, row["ID"])["HostPath"]).is_mount()
        interrupt(victim, f"/v1/volume/host/{row['ID']}", None, "DELETE")
        wait_for("deletion", lambda: c.api("/v1/volumes?type=host") == [])
        assert not [*(client.home / "data/host_volumes").iterdir(), *(client.home / "data/client/host_volumes").iterdir()]


def scenario_plugin_outlives_agent(c):
    """A restarted client does not call the plugin again while the call of its predecessor still runs."""
    client, folder = boot_with_plugin(c)
    (folder / "gate").touch()
    with suppress(TimeoutError):
        c.servers[0].api("/v1/volume/host/create", {"Volume": {"Name": "data", "PluginID": "memory", "RequestedCapacityMinBytes": 4096}}, "PUT", timeout=0.5)
    wait_for("plugin call", lambda: lines(folder / "calls"))
    client.stop()
    client.start()
    holds("one call", lambda: len(lines(folder / "calls")) == 1, 5)
    (folder / "gate").unlink()
    wait_for("ready volume", lambda: c.api("/v1/volumes?type=host")[0]["State"] == "ready")
    assert len(lines(folder / "calls")) == 2


def scenario_docker(c):
    c.start_docker()
    c.start_servers()
    c.add_client(on_hub=True)
    path = Path(create(c)["HostPath"])
    c.submit(user("db", f"echo kept > /data/file; {IDLE}", driver="docker"))
    wait_for("write", lambda: lines(path / "file") == ["kept"])
    c.submit(user("reader", f"cat /data/file; touch /data/new 2>&1; {IDLE}", driver="docker", read_only=True))
    wait_log(c, c.wait_running("reader")[0], "kept\ntouch: /data/new: Read-only file system")
