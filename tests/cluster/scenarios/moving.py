"""Moving in from a real Nomad, and the commands whose output must be the same as its own."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from jobspec import IDLE, Json, block, http, job, put_variable, task, web
from rig import SUBNET, Agent, Cluster, wait_for
from scenarios.tls import SecureCluster, tls, tls_block
from storage import Storage, docker_with_sys_admin, job_spec, volume_spec
from witness.faults import Fault

ROOT = Path(__file__).resolve().parents[3]
ACLS = block("acl", enabled=True)


def nomad_program() -> str:
    assert (found := shutil.which("nomad")), "nomad is not on the PATH"
    return found


def nomad_beside(c: Cluster, kind: type[Cluster] = Cluster) -> Cluster:
    return kind(nomad_program(), nomad_program(), c.home, prefix="n")


def bootstrap(c: Cluster) -> str:
    c.servers[0].token = c.api("/v1/acl/bootstrap", {})["SecretID"]
    return c.servers[0].token


def run_import(c: Cluster, source: str, *argv: str, code: int = 0) -> dict[str, Json]:
    """Each object of the report by its name, with all that is said of it as `Text`."""
    done = c.own.run("import", "-from", source, "-json", *argv, check=False, timeout=300)
    assert done.returncode == code, done
    found = json.loads(done.stdout)["Objects"]
    return {one["Name"]: {**one, "Text": " ".join(one["Reasons"] + one["Warnings"])} for one in found}


def verdicts(report: dict[str, Json], *names: str) -> list[str]:
    return [report[name]["Verdict"] for name in names]


def recording_proxy(agent: Agent, seen: list[tuple[str, str]]) -> str:
    """Passes reads on, and notes each request's method and token."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            reply = http(agent.address + self.path, headers={"X-Nomad-Token": self.headers.get("X-Nomad-Token", "")})
            self.send_response(reply.status)
            self.send_header("X-Nomad-NextToken", reply.headers.get("X-Nomad-NextToken", ""))
            self.send_header("Content-Length", str(len(reply.text.encode())))
            self.end_headers()
            self.wfile.write(reply.text.encode())

        def log_request(self, *_: object) -> None:
            seen.append((self.command, self.headers.get("X-Nomad-Token", "")))

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def fill(nomad: Cluster) -> None:
    nomad.api("/v1/namespace", {"Name": "shop", "Description": "Sells", "Meta": {"team": "a"}})
    nomad.api("/v1/node/pools", {"Name": "gpu", "Description": "Fast"})
    nomad.api("/v1/acl/policy/reader", {"Name": "reader", "Rules": block('namespace "default"', policy="read")})
    nomad.api("/v1/acl/role", {"Name": "staff", "Policies": [{"Name": "reader"}]})
    wait_for("Nomad's keyring", lambda: nomad.api("/v1/var/first", {"Items": {"key": "value"}}))
    for number in range(120):  # more than a page
        nomad.api(f"/v1/var/many/{number}?namespace=shop", {"Items": {"password": f"hush-{number}"}})
    nomad.submit(web("web", "hello"))
    nomad.submit(job("once", task("true"), kind="batch"))
    nomad.submit(job("nightly", task("true"), kind="batch", top=block("periodic", crons=["@yearly"])))
    nomad.submit(job("gpu", task(IDLE, block("resources", block('device "nvidia/gpu"')))))
    nomad.submit(job("old", task(IDLE), block("scaling", max=3, enabled=True), top='namespace = "shop"'))
    nomad.run("job", "stop", "-detach", "-namespace=shop", "old")


def scenario_settings_and_jobs(c: Cluster) -> None:
    nomad = nomad_beside(c)
    nomad.start_servers(top_hcl=ACLS)
    c.start_servers(top_hcl=ACLS)
    os.environ["BERTH_FROM_TOKEN"] = secret = bootstrap(nomad)
    bootstrap(c)
    c.add_client()
    fill(nomad)
    seen: list[tuple[str, str]] = []
    source = recording_proxy(nomad.servers[0], seen)
    names = ("shop", "reader", "staff", "many/119", "web")

    text = c.own.run("import", "-from", source, check=False).stdout
    assert "Nothing was changed" in text and "1 ACL token" in text and "hush" not in text, text
    report = run_import(c, source, code=2)
    assert verdicts(report, *names) == ["import"] * 5 and report["web"]["Text"] == "", report["web"]
    assert verdicts(report, "once", "old", "nightly", "gpu") == ["skipped", "skipped", "held", "refused"]
    assert "device" in report["gpu"]["Text"]
    assert c.api("/v1/jobs") == [] and len(c.api("/v1/namespaces")) == 1

    assert verdicts(run_import(c, source, "-apply", code=2), *names) == ["imported"] * 5
    c.wait_running("web")
    assert [j["ID"] for j in c.api("/v1/jobs?namespace=*")] == ["web"]
    assert c.own.run("job", "inspect", "-hcl", "web").stdout == web("web", "hello")
    assert c.own.run("job", "plan", "-", stdin=web("web", "hello")).returncode == 0
    assert len(c.api("/v1/vars?namespace=shop")) == 120
    assert c.api("/v1/var/many/119?namespace=shop")["Items"] == {"password": "hush-119"}
    assert c.api("/v1/namespace/shop")["Meta"] == {"team": "a"} and c.api("/v1/node/pool/gpu")["Description"] == "Fast"
    assert c.api("/v1/acl/role/name/staff")["Policies"] == [{"Name": "reader"}]

    c.api("/v1/var/many/0?namespace=shop", {"Items": {"password": "changed in Berth"}})
    report = run_import(c, source, "-apply", code=2)
    assert verdicts(report, *names, "many/0") == ["present"] * 5 + ["differs"]
    assert c.api("/v1/job/web")["Version"] == 0
    assert c.api("/v1/var/many/0?namespace=shop")["Items"] == {"password": "changed in Berth"}

    nomad.run("job", "stop", "-detach", "nightly")
    report = run_import(c, source, "-apply", "-overwrite", "nightly", "shop/old")
    assert verdicts(report, "nightly", "old", "many/0") == ["imported", "imported", "differs"]
    assert verdicts(run_import(c, source, "-apply", "-overwrite", "-no-jobs"), "many/0") == ["imported"]
    old = c.api("/v1/job/old?namespace=shop")
    assert not old["Stop"] and old["TaskGroups"][0]["Scaling"]["Enabled"]
    assert set(seen) == {("GET", secret)}

    narrow = nomad.api("/v1/acl/token", {"Type": "client", "Policies": ["reader"]})["SecretID"]
    done = c.own.run("import", "-from", source, "-from-token", narrow, "web", check=False)
    assert done.returncode == 2 and "only a management token" in done.stdout, done
    done = c.own.run("import", "-apply", "-from", c.servers[0].address, "-address", source, "-token", secret, check=False)
    assert done.returncode == 1 and "is not Berth" in done.stderr, done


def scenario_source_with_mutual_tls(c: Cluster) -> None:
    c.start_servers()
    nomad, pki = nomad_beside(c, SecureCluster), c.home / "pki"
    tls(c.binary, pki, "ca", "create")
    tls(c.binary, pki, "cert", "create", "-server", f"-additional-ipaddress={SUBNET}.50")
    tls(c.binary, pki, "cert", "create", "-cli")
    nomad.start_servers(top_hcl=tls_block(pki, "server"))
    nomad.api("/v1/namespace", {"Name": "shop"})
    source = nomad.servers[0].address
    files = [f"ca-cert={pki}/nomad-agent-ca.pem", f"client-cert={pki}/global-cli-nomad.pem", f"client-key={pki}/global-cli-nomad-key.pem"]
    done = c.own.run("import", "-from", source, *(f"-{flag}" for flag in files), check=False)
    assert done.returncode == 1 and "cannot read Nomad" in done.stderr, done
    assert verdicts(run_import(c, source, "-apply", *(f"-from-{flag}" for flag in files)), "shop") == ["imported"]


def scenario_a_volume_never_has_two_writers(c: Cluster) -> None:
    nomad = nomad_beside(c)
    storage = Storage(nomad)
    storage.submit_plugin("monolith")
    c.start_servers()
    c.add_client(top_hcl=docker_with_sys_admin(c))
    storage.wait_healthy()
    storage.demand_secrets()
    spec = c.home / "data.hcl"
    spec.write_text(volume_spec("data", more=block("mount_options", mount_flags=["noatime"])))
    nomad.run("volume", "create", str(spec))
    disk = storage.volume()["ExternalID"]
    nomad.submit(job_spec())
    first = storage.wait_writing(disk)
    source = nomad.servers[0].address
    assert "mount_flags cannot be read" in run_import(c, source, code=2)["data"]["Text"]

    report = run_import(c, source, "-apply", f"-volume-file={spec}", code=2)
    assert verdicts(report, "witness-monolith", "data", "writer") == ["imported", "imported", "held"], report
    assert all(hold in report["writer"]["Text"] for hold in ("has a claim", "nomad job stop writer", "provider still has"))

    # Nomad has stopped the task, and cannot get the disk off its node.
    storage.demand_secrets(False)  # Nomad sends none with a detach
    stuck = storage.faults.add(Fault("ControllerUnpublishVolume", hang=True))
    storage.stop()
    storage.wait_call("ControllerUnpublishVolume", stuck)
    assert verdicts(run_import(c, source, "-apply", "writer", code=2), "writer") == ["held"]
    assert [j["ID"] for j in c.api("/v1/jobs")] == ["witness-monolith"]

    storage.faults.lift()
    wait_for("Nomad's release", lambda: not storage.held() and not storage.volume()["AccessMode"], 120)
    wait_for("Nomad's record of the end", lambda: not nomad.allocs("writer", "running"))  # It may follow the release.
    assert verdicts(run_import(c, source, "-apply", "writer"), "writer") == ["imported"]
    assert storage.wait_writing(disk, [first]).node == "c1"
    storage.check_safe()


def scenario_dynamic_host_volume(c: Cluster) -> None:
    nomad = nomad_beside(c)
    nomad.start_servers()
    c.start_servers()
    nomad.add_client()
    capability = block("capability", access_mode="single-node-writer", attachment_mode="file-system")
    nomad.run("volume", "create", "-", stdin=f'type = "host"\nname = "dir"\nplugin_id = "mkdir"\n{capability}')
    source = nomad.servers[0].address
    assert 'node named "nc1"' in run_import(c, source, "-apply", code=2)["dir on nc1"]["Text"]

    client = c.add_client()
    client.stop()
    config = client.home / "agent.hcl"
    config.write_text(config.read_text().replace('"c1"', '"nc1"'))
    client.start()
    wait_for("the new name", lambda: [(n["Name"], n["Status"]) for n in c.api("/v1/nodes")] == [("nc1", "ready")])
    assert verdicts(run_import(c, source, "-apply"), "dir on nc1") == ["imported"]
    paths = [x.api("/v1/volume/host/" + x.api("/v1/volumes?type=host")[0]["ID"])["HostPath"] for x in (nomad, c)]
    assert paths[0] == paths[1]
    assert verdicts(run_import(c, source, "-apply"), "dir on nc1") == ["present"]


def scenario_same_output_as_nomads_commands(c: Cluster) -> None:
    c.start_servers(top_hcl=block("autopilot", min_quorum=5))
    client = c.add_client()
    c.submit(job("web", task(IDLE)))
    alloc = c.wait_running("web")[0]
    put_variable(c, "a/b", key="value")
    theirs = Cluster(c.binary, nomad_program(), c.home, c.servers)
    for argv in [
        ["agent-info"],
        ["agent-info", "-t", "{{.Member.Name}} {{.Stats.nomad.leader}}"],
        ["job", "status", "-t", "{{range .}}{{.Summary.JobID}} {{len .Allocations}}{{end}}", "web"],
        ["job", "inspect", "-t", "{{.ID}} {{.SubmitTime}} {{(index .TaskGroups 0).Count}} {{len .Meta}}", "web"],
        ["job", "allocs", "-t", '{{range .}}{{printf "%s %d\\n" .ID .CreateIndex}}{{end}}', "web"],
        ["job", "history", "-t", "{{range .}}{{.Version}}{{end}}", "web"],
        ["alloc", "status", "-t", "{{.ClientStatus}} {{.TaskStates.main.State}}", alloc["ID"]],
        ["node", "status", "-t", '{{range .}}{{if eq .Status "ready"}}{{.Name}}{{end}}{{end}}'],
        ["namespace", "list", "-t", "{{range .}}{{.Name}}{{end}}"],
        ["server", "members", "-t", "{{range .}}{{.Name}}{{end}}"],
        ["operator", "scheduler", "get-config", "-t", "{{.SchedulerConfig.SchedulerAlgorithm}}"],
        ["var", "get", "-out=go-template", "-template={{.Path}} {{.Items.key}}", "a/b"],
        ["var", "list", "-out=go-template", "-template={{range .}}{{.Path}}{{end}}"],
        ["node", "config", f"-address={client.address}", "-servers"],
        ["operator", "api", "-X", "GET", f"{client.address}/v1/agent/servers"],
    ]:
        own = c.own.run(*argv).stdout
        assert own.strip() and own == theirs.run(*argv).stdout, (argv, own, theirs.run(*argv).stdout)
    for cli in c.own, theirs:
        shown = cli.run("operator", "autopilot", "get-config", f"-address={client.address}").stdout
        assert "CleanupDeadServers = true\n" in shown and "MinQuorum = 5\n" in shown, shown
        cli.run("system", "reconcile", "summaries")


def scenario_fmt_does_as_nomads(c: Cluster) -> None:
    """The examples, with their layout taken out, through both programs."""
    examples = {file.name: re.sub(r"(?m)^ +| +(?==)", "", file.read_text()) for file in (ROOT / "examples").glob("*.hcl")}
    files = {**examples, "sub/deep.nomad": "a=1\r\nbb=2\r\n", "notes.txt": "a=1\n", "broken/a.hcl": "a={\n", "tidy.hcl": "a = 1\n"}
    runs = [["-check"], ["-check", "tidy.hcl"], ["-write=false", "-list=false", "sub"], ["-"], ["-check", "-"], ["notes.txt"],
            ["gone.hcl"], [], ["-check"], ["broken"], ["-recursive"]]
    outcomes = []
    for number, program in enumerate([c.binary, nomad_program()]):
        folder = c.home / f"fmt{number}"
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
            (folder / name).chmod(0o640)
        done = [subprocess.run([program, "fmt", *argv], cwd=folder, input=b"x=1", capture_output=True) for argv in runs]
        left = {name: ((folder / name).read_bytes(), (folder / name).stat().st_mode) for name in files}
        outcomes.append(([(one.returncode, one.stdout) for one in done], left))
    assert outcomes[0] == outcomes[1], outcomes
    assert examples and all(outcomes[0][1][name][0].decode() != text for name, text in examples.items())


def scenario_the_page_lists_nomads_commands(c: Cluster) -> None:
    def completions(words: list[str]) -> list[str]:
        """Nomad completes a command line for the shell if COMP_LINE is set."""
        env = {**os.environ, "COMP_LINE": " ".join(["nomad", *words, ""])}
        return subprocess.run([nomad_program()], env=env, capture_output=True, text=True).stdout.split()

    section = (ROOT / "docs/compatibility.md").read_text().split("### Every command\n")[1].split("\n#")[0]
    listed = set()
    for row in re.findall(r"(?m)^\|.*", section):
        title, *cells = row.split("|")[1:5]  # without Berth's own
        listed |= {" ".join([*re.findall("`(.+?)`", title), name]) for name in re.findall("`(.+?)`", "".join(cells))}
    listed = {name for name in listed if not name.startswith("windows")}  # which Nomad on Linux knows nothing of
    groups = sorted({tuple(name.split()[:length]) for name in listed for length in range(len(name.split()))})
    with ThreadPoolExecutor(4) as pool:
        found = {(*group, word) for group, words in zip(groups, pool.map(completions, map(list, groups))) for word in words}
    in_nomad = {" ".join(words) for words in found - set(groups)}
    short_forms = set(re.findall(r"(?m)^  (\w+) +\w+ \w+$", subprocess.check_output([c.binary, "-h"], text=True).split("Short forms:")[1]))
    assert len(in_nomad) > 150 and in_nomad - short_forms <= listed, sorted(in_nomad - short_forms - listed)
    for name in listed - in_nomad:  # those that it hides
        usage = subprocess.run([nomad_program(), *name.split(), "-h"], capture_output=True, text=True)
        assert re.search(rf"Usage: nomad ({name}|operator debug|node config)", usage.stdout + usage.stderr), name
