"""What a job may ask of a volume: when it is placed, who owns the volume, and which part of it is mounted."""

from __future__ import annotations

import json

from jobspec import NO_RETRY, block, boot, job, state, task, wait_status
from rig import Cluster, wait_for
from storage import Storage, job_spec


def scenario_job_is_placed_once_its_volume_exists(c: Cluster) -> None:
    store = Storage(c).deploy(monolith=True)
    c.submit(job_spec())
    wait_for("the cause", lambda: "does not exist in namespace" in c.run("job", "status", "writer").stdout)
    disk = store.create()
    wait_for("a placement", lambda: c.allocs("writer"), 5)
    store.wait_writing(disk)
    store.stop()
    store.check_released()


def scenario_two_writers_of_one_volume_are_refused(c: Cluster) -> None:
    c.start_servers()
    for spec, words in (job_spec(count=2), "2 allocations"), (job_spec(group_hcl=block("update", canary=1)), "a canary"):
        done = c.run("job", "run", "-detach", "-", stdin=spec, check=False)
        assert done.returncode == 1 and f"{words} cannot share" in " ".join(done.stderr.split()), done.stderr
    assert c.api("/v1/jobs") == []


def scenario_owner_lets_an_unprivileged_task_write(c: Cluster) -> None:
    store = Storage(c).deploy(monolith=True)
    disk = store.create()
    volume = block('volume "data"', type="csi", source="data", access_mode="single-node-writer",
                   attachment_mode="file-system", owner="70:71")
    mount = block("volume_mount", volume="data", destination="/data", subdirectory="db/${NOMAD_ALLOC_INDEX}")
    writer = task("echo kept >/data/file", mount, 'user = "70:71"', driver="docker", network_mode="none")
    c.own.submit(job("db", NO_RETRY, volume, writer, kind="batch"))
    wait_status(c, "db", "complete")
    root = store.cloud.data(disk)
    assert (root / "db/0/file").read_text() == "kept\n"
    assert {(path.stat().st_uid, path.stat().st_gid) for path in (root, root / "db", root / "db/0")} == {(70, 71)}
    store.check_released()


def scenario_subdirectory_of_a_host_volume_follows_no_link(c: Cluster) -> None:
    shared, outside = c.home / "shared", c.home / "outside"
    for directory in shared, outside:
        directory.mkdir()
        directory.chmod(0o777)
    (shared / "link").symlink_to(outside)
    boot(c, block('host_volume "shared"', path=str(shared)))
    for name, subdirectory in ("inside", "a/b"), ("linked", "link/b"):
        mount = block("volume_mount", volume="v", destination="/data", subdirectory=subdirectory)
        volume = block('volume "v"', type="host", source="shared")
        c.own.submit(job(name, NO_RETRY, volume, task("touch /data/file", mount, driver="exec"), kind="batch"))
    wait_status(c, "inside", "complete")
    (refused,) = wait_status(c, "linked", "failed")
    assert (shared / "a/b/file").exists() and not list(outside.iterdir())
    assert "is a symbolic link" in json.dumps(state(c, refused)["Events"])
