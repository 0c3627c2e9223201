"""Variables, their locks, the keyring, and the keys that verify workload identities."""

from __future__ import annotations

import base64
import json
import os
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from jobspec import IDLE, Json, block, holds, http, job, lines, task
from rig import Cluster, wait_for

KEYRING = ("operator", "root", "keyring")
SECRET = "correct-horse-battery"


def items(c: Cluster, path: str, *flags: str) -> Json:
    return json.loads(c.run("var", "get", *flags, path).stdout)["Items"]


def key_states(c: Cluster) -> dict[str, str]:
    return {key["KeyID"]: key["State"] for key in c.api("/v1/operator/keyring/keys")}


def server_dir(c: Cluster) -> Path:
    return c.servers[0].home / "data/server"


def start_again(c: Cluster) -> None:
    c.servers[0].start()
    wait_for("leader", lambda: c.api("/v1/status/leader"))


def files_showing(c: Cluster, secret: str) -> list[str]:
    files = [file for file in c.servers[0].home.rglob("*") if file.is_file()]
    forms = (secret.encode(), base64.b64encode(secret.encode())[:-4])
    return [file.name for file in files if any(form in file.read_bytes() for form in forms)]


def start_locker(c: Cluster, *argv: str) -> subprocess.Popen[bytes]:
    env = {**os.environ, "NOMAD_ADDR": c.servers[0].address, "SHELL": "/bin/sh", "CHECKPOINT_DISABLE": "1"}
    return subprocess.Popen([c.cli, "var", "lock", *argv], env=env, stdin=subprocess.DEVNULL)


def scenario_put_get_list_purge(c: Cluster) -> None:
    c.start_servers()
    (c.home / "cert").write_text("line 1\nline 2\n")
    made = json.loads(c.run("var", "put", "app/db", "user=ada", f"cert=@{c.home}/cert", "pass=-", stdin="p=w").stdout)
    assert made["Items"] == items(c, "app/db") == {"user": "ada", "cert": "line 1\nline 2\n", "pass": "p=w"}
    assert c.run("var", "get", "-item", "pass", "app/db").stdout == "p=w"
    assert "user = ada" in c.run("var", "get", "-out", "table", "app/db").stdout

    index = str(made["ModifyIndex"])
    refused = c.run("var", "put", "app/db", "user=eve", check=False)
    assert refused.returncode == 1 and f"-check-index={index}" in refused.stderr and "p=w" not in refused.stderr, refused
    c.run("var", "put", "-check-index", index, "app/db", "user=bob")
    assert c.run("var", "purge", "-check-index", index, "app/db", check=False).returncode == 1
    assert items(c, "app/db") == {"user": "bob"}

    c.run("var", "put", "-in", "json", "app/json", "-", "b=", "c=3", stdin='{"Items": {"a": "1", "b": "2"}}')
    assert items(c, "app/json") == {"a": "1", "c": "3"}
    spec = c.home / "spec.nv.hcl"
    c.run("var", "init", str(spec))
    c.run("var", "put", "other", f"@{spec}")
    spec.write_text(c.run("var", "get", "-out", "hcl", "other").stdout)
    c.run("var", "put", f"@{spec}", "key2=new")
    assert items(c, "other") == {"key1": "value 1", "key2": "new"}
    assert c.run("var", "put", f"@{spec}", check=False).returncode == 1, "the file's index is stale"

    c.run("namespace", "apply", "team")
    c.run("var", "put", "-namespace", "team", "app/db", "user=team")
    assert c.run("var", "list", "-out", "terse", "app").stdout.split() == ["app/db", "app/json"]
    everywhere = json.loads(c.run("var", "list", "-namespace", "*", "app/d").stdout)
    assert [(v["Namespace"], v.get("Items")) for v in everywhere] == [("default", None), ("team", None)]
    token = json.loads(c.run("var", "list", "-per-page", "2").stdout)["QueryMeta"]["NextToken"]
    assert c.run("var", "list", "-out", "terse", "-per-page", "2", "-page-token", token).stdout.split() == ["other"]
    assert c.api("/v1/search", {"Prefix": "app/j", "Context": "vars"}, "PUT")["Matches"]["vars"] == ["app/json"]

    assert c.run("namespace", "delete", "team", check=False).returncode == 1
    c.run("var", "purge", "-namespace", "team", "app/db")
    c.run("namespace", "delete", "team")
    for argv in (("get", "absent"), ("get", "-item", "absent", "other"), ("put", "a.b", "k=v"), ("put", "nomad/x", "k=v"), ("put", "a")):
        assert c.run("var", *argv, check=False).returncode == 1, argv


def scenario_watch_through_a_client(c: Cluster) -> None:
    c.start_servers()
    url = f"{c.add_client().address}/v1/var/later"
    missing = http(url)
    assert missing.status == 404
    with ThreadPoolExecutor() as pool:
        watch = pool.submit(http, f"{url}?index={missing.headers['X-Nomad-Index']}")
        holds("a blocked read", lambda: not watch.done(), 1)
        c.run("var", "put", "later", "k=v")
        assert watch.result().json()["Items"] == {"k": "v"}
    conflict = http(f"{url}?cas=0", {"Items": {"k": "w"}}, "PUT")
    assert (conflict.status, conflict.json()["Items"]) == (409, {"k": "v"})
    assert [http(url, method="DELETE").status, http(url).status] == [204, 404]


def scenario_lock_runs_one_at_a_time(c: Cluster) -> None:
    c.start_servers()
    log, go = c.home / "log", c.home / "go"
    first = start_locker(c, "-ttl=10s", "leader", f"echo first >> {log}; until [ -e {go} ]; do sleep 0.1; done; echo done >> {log}")
    wait_for("the first holder", lambda: lines(log))
    second = start_locker(c, "-ttl=10s", "leader", f"echo second >> {log}")
    assert c.run("var", "lock", "-early-return", "leader", "echo ran").stdout == ""
    assert c.run("var", "put", "-force", "leader", "k=v", check=False).returncode == 1
    assert http(f"{c.servers[0].address}/v1/var/leader", method="DELETE").status == 409
    holds("one holder", lambda: lines(log) == ["first"], 2)
    go.touch()
    assert (first.wait(30), second.wait(60)) == (0, 0)
    assert lines(log) == ["first", "done", "second"]
    assert c.run("var", "lock", "leader", "exit 3", check=False).returncode == 1
    assert not c.api("/v1/var/leader").get("Lock")


def scenario_lock_outlasts_a_restart_but_not_its_holder(c: Cluster) -> None:
    c.start_servers()
    c.api("/v1/var/silent?lock-acquire", {"Items": {"k": "v"}, "Lock": {"TTL": "10s", "LockDelay": "1s"}}, "PUT")
    log = c.home / "log"
    holder = start_locker(c.own, "-ttl=10s", "-delay=1s", "held", f"trap 'echo stopped >> {log}; exit' TERM; echo up >> {log}; sleep 600 & wait")
    wait_for("the holder", lambda: lines(log))
    c.servers[0].stop()
    start_again(c)
    restarted = time.monotonic()
    wait_for("the lock's end", lambda: not c.api("/v1/var/silent").get("Lock"), 40)
    assert time.monotonic() - restarted > 11, "the lock ended before its TTL and delay"
    assert items(c, "silent") == {"k": "v"}

    lock = c.api("/v1/var/held")["Lock"]
    assert lines(log) == ["up"]
    c.api("/v1/var/held?lock-release", {"Lock": {"ID": lock["ID"]}}, "PUT")
    assert (holder.wait(20), lines(log)) == (1, ["up", "stopped"])


def scenario_rotation_across_a_restart(c: Cluster) -> None:
    c.start_servers()
    paths = [f"many/{n}" for n in range(200)]
    for path in paths:
        c.api(f"/v1/var/{path}", {"Items": {"secret": SECRET + path}}, "PUT")
    (first,) = key_states(c)
    assert c.run(*KEYRING, "remove", first, check=False).returncode == 1, "the active key was removed"
    assert c.run(*KEYRING, "rotate", check=False).returncode == 1
    assert "active" in c.run(*KEYRING, "rotate", "-now").stdout
    assert "in use" in c.run(*KEYRING, "remove", first, check=False).stderr

    c.run(*KEYRING, "rotate", "-now", "-full")
    c.servers[0].stop()
    assert files_showing(c, SECRET) == []
    start_again(c)
    wait_for("the end of rekeying", lambda: "rekeying" not in key_states(c).values())
    assert first in c.run(*KEYRING, "list", "-verbose").stdout
    c.run(*KEYRING, "remove", first)
    c.servers[0].stop()
    start_again(c)
    assert all(c.api(f"/v1/var/{path}")["Items"] == {"secret": SECRET + path} for path in paths)
    assert files_showing(c, SECRET) == []

    before = set(key_states(c))
    c.run(*KEYRING, "rotate", "-prepublish", "2s")
    (announced,) = set(key_states(c)) - before
    wait_for("the prepublished key's turn", lambda: key_states(c)[announced] == "active", 20)


def scenario_missing_wrapping_key_loses_nothing(c: Cluster) -> None:
    c.start_servers()
    server, key = c.servers[0], server_dir(c) / "wrapping.key"
    assert not key.exists()
    c.run("var", "put", "a", f"k={SECRET}")
    assert key.stat().st_mode & 0o777 == 0o600
    server.stop()
    kept = key.rename(c.home / "kept")
    for reason in ("restore that file", "does not open it"):
        server.start()
        assert server.process and server.process.wait(30) == 1
        assert reason in (server.home / "agent.log").read_text()
        key.write_bytes(base64.b64encode(bytes(32)))
    key.unlink()
    key.symlink_to(kept)
    start_again(c)
    c.run(*KEYRING, "rotate", "-now")
    assert key.is_symlink() and items(c, "a") == {"k": SECRET}


def scenario_upgrade_seals_volume_secrets(c: Cluster) -> None:
    """A database in format 1, with one volume that is still there and the remains of others."""
    c.start_servers()
    c.submit(job("kept", task(IDLE)))
    c.servers[0].stop()
    database = server_dir(c) / "berth.db"
    with closing(sqlite3.connect(database, isolation_level=None)) as db:
        db.executescript("PRAGMA secure_delete = OFF; PRAGMA user_version = 1")
        db.execute("UPDATE t_cluster SET value = json_remove(CAST(value AS TEXT), '$.Scrubbed')")
        db.execute("CREATE TABLE t_csi_volumes (key BLOB NOT NULL UNIQUE, value BLOB NOT NULL)")
        for name in ("data", *(f"gone{n}" for n in range(50))):
            volume = {"ID": name, "Namespace": "default", "ExternalID": name, "PluginID": "p", "Secrets": {"token": SECRET * 300}}
            db.execute("INSERT INTO t_csi_volumes VALUES (?, ?)", (f"default\0{name}".encode(), json.dumps(volume).encode()))
        db.execute("DELETE FROM t_csi_volumes WHERE key != ?", (b"default\0data",))
    assert files_showing(c, SECRET) == ["berth.db"]

    start_again(c)
    wait_for("no secret on disk", lambda: not files_showing(c, SECRET), 20)
    c.servers[0].stop()
    with closing(sqlite3.connect(database)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (3,)
        assert db.execute("SELECT length(value) FROM t_csi_volumes").fetchone()[0] > len(SECRET) * 300
    start_again(c)
    assert (c.api("/v1/volume/csi/data")["ExternalID"], c.api("/v1/job/kept")["ID"]) == ("data", "kept")


def scenario_public_keys(c: Cluster) -> None:
    c.start_servers(server_hcl='oidc_issuer = "https://berth.example"', top_hcl=block("vault", block("default_identity", aud=["v"])))
    client = c.add_client()
    discovery = client.api("/.well-known/openid-configuration")
    assert (discovery["issuer"], discovery["jwks_uri"]) == ("https://berth.example", "https://berth.example/.well-known/jwks.json")
    (key,) = client.api("/.well-known/jwks.json")["keys"]
    assert (key["kty"], key["alg"], key["e"], len(key["n"])) == ("RSA", "RS256", "AQAB", 342)
    c.run(*KEYRING, "rotate", "-prepublish", "1h")
    c.servers[0].stop()
    start_again(c)
    published = c.api("/.well-known/jwks.json")["keys"]
    assert key in published and {k["kid"] for k in published} == set(key_states(c)) and len(published) == 2


def scenario_only_a_node_gets_identities(c: Cluster) -> None:
    c.start_servers()
    client = c.add_client()
    c.submit(job("web", task(IDLE)))
    (alloc,) = c.wait_running("web")
    request = {"AllocID": alloc["ID"], "Task": "main", "Names": ["default"]}
    for agent in (c.servers[0], client):
        assert http(f"{agent.address}/v1/node/identities/sign", request, "PUT").status == 403
        assert http(f"{agent.address}/v1/identity/self", headers={"X-Nomad-Token": "a.b.c"}).status == 403
