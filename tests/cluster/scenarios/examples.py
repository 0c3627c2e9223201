"""The files in examples/ do what their comments say."""

from __future__ import annotations

import tempfile
from pathlib import Path

from jobspec import boot, http, port, services, wait_log, wait_status
from rig import Cluster, sh, wait_for

ROOT = Path(__file__).resolve().parents[3]
EXAMPLES = ROOT / "examples"


def scenario_all_validate(c: Cluster) -> None:
    c.start_servers()
    jobs = set(EXAMPLES.glob("*.nomad.hcl"))
    configs = set(EXAMPLES.glob("*.hcl")) - jobs - set(EXAMPLES.glob("*.volume.hcl"))
    assert jobs and configs
    for file in jobs:
        has_own_keys = file.name in ("counter.nomad.hcl", "postgres.nomad.hcl")
        done = (c.own if has_own_keys else c).run("job", "validate", str(file))
        assert "warning" not in (done.stdout + done.stderr).lower(), f"{file.name}: {done.stdout}{done.stderr}"
    for file in configs:
        c.run("config", "validate", str(file))


def scenario_jobs_run(c: Cluster) -> None:
    boot(c)
    for name in ("hello", "system", "web"):
        c.run("job", "run", "-detach", str(EXAMPLES / f"{name}.nomad.hcl"))
    c.run("job", "run", "-detach", "-var", 'words=["port", "starboard"]', str(EXAMPLES / "batch.nomad.hcl"))

    wait_log(c, c.wait_running("hello")[0], "hello from hello.greeter[0] on c1", "greet")
    wait_log(c, c.wait_running("system")[0], "load: ", "load")
    shouts = {wait_log(c, alloc, "\n", "shout") for alloc in wait_status(c, "batch", "complete", 2)}
    assert shouts == {"PORT\n", "STARBOARD\n"}
    for alloc in c.wait_running("web", 2):
        assert wait_for("page", lambda: http(f"http://{port(c, alloc)}").text) == f"hello from {alloc['Name']}\n"
        wait_for("a healthy instance", lambda alloc=alloc: port(c, alloc) in services(c, "web?healthy=true"))


def scenario_postgres_keeps_its_rows(c: Cluster) -> None:
    """The steps of docs/volumes.md, with no pause between them."""
    def sql(query: str) -> str:
        return c.run("alloc", "exec", "-task", "postgres", "-job", "postgres", "psql", "-d", "postgres", "-c", query).stdout

    assert Path("/usr/lib/postgresql").exists(), "Debian's postgresql is not installed"
    boot(c)
    wait_for("the plugin local", lambda: c.api("/v1/plugin/csi/local")["ControllersHealthy"])
    c.own.run("job", "run", str(EXAMPLES / "postgres.nomad.hcl"))
    sql("create table notes as select 'still here' as note")
    c.run("job", "stop", "-purge", "postgres")
    c.own.run("job", "run", str(EXAMPLES / "postgres.nomad.hcl"))
    assert "still here" in sql("select * from notes")
    c.run("volume", "snapshot", "create", "postgres", "before-upgrade")
    c.run("job", "stop", "postgres")
    c.run("volume", "delete", "postgres")


def scenario_demo(c: Cluster) -> None:
    (scratch := Path(tempfile.mkdtemp(dir="/run"))).chmod(0o755)
    output = sh("env", f"TMPDIR={scratch}", ROOT / "tools/demo", c.binary)
    assert "The same process" in output, output
    assert not list(scratch.iterdir()) and str(scratch) not in Path("/proc/self/mountinfo").read_text()
