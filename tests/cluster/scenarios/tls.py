"""The tls block, the commands that make certificates, and what browsers may do."""

from __future__ import annotations

import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path
from typing import Any

from jobspec import IDLE, block, boot, http, ids, job, leader, parse, task, wait_log
from rig import SUBNET, Agent, Cluster, wait_for

ADDRESSES = [f"-additional-ipaddress={SUBNET}.{number}" for number in (10, 11, 12, 100, 101)]


def context(pki: Path, role: str | None = "cli") -> ssl.SSLContext:
    made = ssl.create_default_context(cafile=pki / "nomad-agent-ca.pem")
    if role:
        made.load_cert_chain(pki / f"global-{role}-nomad.pem", pki / f"global-{role}-nomad-key.pem")
    return made


class SecureAgent(Agent):
    @property
    def address(self) -> str:
        return f"https://{self.ip}:4646"

    def api(self, path: str, body: Any = None, method: str | None = None, timeout: float = 30) -> Any:
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context(self.home.parent / "pki"))
        request = urllib.request.Request(self.address + path, None if body is None else json.dumps(body).encode(),
                                         {"X-Nomad-Token": self.token} if self.token else {}, method=method)
        with urllib.request.build_opener(*handlers).open(request, timeout=timeout) as reply:
            return json.loads(reply.read() or "null")


class SecureCluster(Cluster):
    def _host(self, name: str, number: int, on_hub: bool = False) -> Agent:
        return SecureAgent(**vars(super()._host(name, number, on_hub)))


def tls(program: str, pki: Path, *argv: str, code: int = 0) -> str:
    pki.mkdir(exist_ok=True)
    env = {**os.environ, "CHECKPOINT_DISABLE": "1"}
    done = subprocess.run([program, "tls", *argv], cwd=pki, capture_output=True, text=True, env=env, timeout=60)
    assert done.returncode == code, done
    return done.stdout + done.stderr


def make_pki(c: Cluster, name: str = "pki") -> Path:
    """With --cli, each program signs with the other's CA or uses the other's certificates."""
    pki = c.home / name
    tls(c.cli, pki, "ca", "create")
    tls(c.binary, pki, "cert", "create", "-server", *ADDRESSES)
    tls(c.cli, pki, "cert", "create", "-client", *ADDRESSES)
    tls(c.binary, pki, "cert", "create", "-cli")
    return pki


def tls_block(pki: Path, role: str, trusts: Path | None = None, **settings: Any) -> str:
    files = {"ca_file": (trusts or pki) / "nomad-agent-ca.pem", "cert_file": pki / f"global-{role}-nomad.pem",
             "key_file": pki / f"global-{role}-nomad-key.pem"}
    switches = {"http": True, "rpc": True, "verify_server_hostname": True, "verify_https_client": True}
    return block("tls", **{key: str(path) for key, path in files.items()}, **{**switches, **settings})


def secure(plain: Cluster) -> tuple[Cluster, Path]:
    """A server and a client with mutual TLS on every port, and a command line that is set up for them."""
    c, pki = SecureCluster(plain.binary, plain.cli, plain.home), make_pki(plain)
    os.environ.update(NOMAD_CACERT=f"{pki}/nomad-agent-ca.pem", NOMAD_CLIENT_CERT=f"{pki}/global-cli-nomad.pem",
                      NOMAD_CLIENT_KEY=f"{pki}/global-cli-nomad-key.pem")
    c.start_servers(top_hcl=tls_block(pki, "server"))
    c.add_client(top_hcl=tls_block(pki, "client"))
    return c, pki


def wait_logged(agent: Agent, text: str) -> None:
    wait_for(f"{text!r} in the log of {agent.name}", lambda: text in (agent.home / "agent.log").read_text(), 20)


def restart_with(agent: Agent, tls_hcl: str) -> None:
    """The tls block must be the last of its file."""
    agent.stop()
    config = agent.home / "agent.hcl"
    config.write_text(config.read_text().split("\ntls {")[0] + "\n" + tls_hcl)
    (agent.home / "agent.log").write_text("")
    agent.start()


def served_certificate(agent: Agent, pki: Path) -> str:
    with socket.create_connection((agent.ip, 4646), 10) as raw, context(pki).wrap_socket(raw, server_hostname=agent.ip) as stream:
        return stream.getpeercert()["serialNumber"]


def scenario_three_servers(plain: Cluster) -> None:
    """A client's certificate opens neither the links between servers nor etcd."""
    c, pki = SecureCluster(plain.binary, plain.cli, plain.home), make_pki(plain)
    c.start_servers(3, top_hcl=tls_block(pki, "server"))
    c.add_client(top_hcl=tls_block(pki, "client"))
    old = leader(c)
    member = f"@{old.api('/v1/agent/self')['member']['Tags']['id']}:0 \n".encode()

    def answer(role: str | None, opening: bytes) -> bytes:
        with socket.create_connection((old.ip, 4648), 10) as raw, suppress(OSError):
            raw.sendall(opening)
            stream = context(pki, role).wrap_socket(raw, server_hostname=old.ip) if role else raw
            stream.sendall(b"GET /version HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
            return stream.makefile("rb").read()
        return b""

    assert b"etcdserver" in answer("server", member)
    assert b"only agents use" in answer("server", b"")
    assert answer("client", member) == answer("client", b"") == b""
    assert b"etcdserver" not in answer(None, member)

    old.stop()
    wait_for("a new leader", lambda: c.api("/v1/status/leader") not in ("", f"{old.ip}:4647"))
    c.api("/v1/jobs", parse(c, job("web", task(IDLE))))
    c.wait_running("web")


def scenario_commands_work_over_https(plain: Cluster) -> None:
    c, pki = secure(plain)
    c.submit(job("web", task(f"echo hello; {IDLE}")))
    (alloc,) = c.wait_running("web")
    wait_log(c, alloc, "hello")
    text = "line\n" * 100_000
    assert c.run("alloc", "exec", alloc["ID"], "cat", stdin=text).stdout == text
    assert c.api(f"/v1/node/{alloc['NodeID']}")["TLSEnabled"]
    assert "web" in c.run("job", "status", f"-address={c.clients[0].address}", "-tls-server-name=client.global.nomad").stdout

    def refusal(*flags: str) -> str:
        assert c.run("job", "status", *flags, check=False).returncode == 1, flags
        return c.own.run("job", "status", *flags, check=False).stderr

    other = c.home / "other"
    tls(c.binary, other, "ca", "create")
    tls(c.cli, other, "cert", "create", "-cli")
    assert "unknown CA" in refusal(f"-ca-cert={other}/nomad-agent-ca.pem")
    assert "does not trust the CA" in refusal(f"-client-cert={other}/global-cli-nomad.pem", f"-client-key={other}/global-cli-nomad-key.pem")
    assert "not for elsewhere" in refusal("-tls-server-name=elsewhere")
    assert "use an https:// address" in refusal(f"-address=http://{c.servers[0].ip}:4646")

    del os.environ["NOMAD_CACERT"]
    (trusted := c.home / "trusted").mkdir()
    shutil.copy(pki / "nomad-agent-ca.pem", trusted)
    c.run("job", "status", f"-ca-path={trusted}")
    c.run("job", "status", "-tls-skip-verify")
    del os.environ["NOMAD_CLIENT_CERT"], os.environ["NOMAD_CLIENT_KEY"]
    assert "requires a client certificate" in refusal("-tls-skip-verify")


def scenario_certificate_files(c: Cluster) -> None:
    pki = make_pki(c)
    assert {path.stat().st_mode & 0o777 for path in pki.glob("*-key.pem")} == {0o600}
    for program in (c.cli, c.binary):
        assert "[server.global.nomad localhost]" in tls(program, pki, "cert", "info", "global-server-nomad.pem")
        assert "Agent CA" in tls(program, pki, "ca", "info", "nomad-agent-ca.pem")
        assert "exists" in tls(program, pki, "cert", "create", "-cli", code=1)
    tls(c.cli, pki, "ca", "create", "-name-constraint", "-domain=shop")
    assert "only for names in" in tls(c.binary, pki, "cert", "create", "-cli", "-domain=shop", "-additional-dnsname=a.example", code=1)
    assert not list(pki.glob("global-cli-shop*"))


def scenario_roles_are_kept_apart(plain: Cluster) -> None:
    c, pki = secure(plain)
    (server,), (client,) = c.servers, c.clients
    for tls_hcl, told, noted in (
        (tls_block(pki, "cli"), "another role", "not for client.global.nomad"),
        (tls_block(make_pki(c, "other"), "client", trusts=pki), "does not trust the CA", "unknown CA"),
        ("", "requires tls.rpc", "does not use TLS"),
    ):
        restart_with(client, tls_hcl)
        wait_logged(client, told)
        wait_logged(server, noted)
        assert "is registered" not in (client.home / "agent.log").read_text()

    restart_with(server, tls_block(pki, "server", rpc_upgrade_mode=True))
    wait_logged(client, "is registered")
    restart_with(server, tls_block(pki, "client"))
    wait_logged(server, "needs one for server.global.nomad")
    restart_with(client, tls_block(pki, "client"))
    wait_logged(client, "not for server.global.nomad")


def scenario_reload(plain: Cluster) -> None:
    c, pki = secure(plain)
    (server,), (client,) = c.servers, c.clients
    c.submit(job("web", task(IDLE)))
    before, first = ids(c.wait_running("web")), served_certificate(server, pki)
    certificate, key = pki / "global-server-nomad.pem", pki / "global-server-nomad-key.pem"

    certificate.write_text("not a certificate")
    server.process.send_signal(signal.SIGHUP)
    wait_logged(server, "keeping the old certificates: cannot use")
    shutil.copy(pki / "global-client-nomad.pem", certificate)
    shutil.copy(pki / "global-client-nomad-key.pem", key)
    server.process.send_signal(signal.SIGHUP)
    wait_logged(server, "keeping the old certificates: others would refuse")
    assert served_certificate(server, pki) == first

    certificate.unlink()
    key.unlink()
    tls(c.cli, pki, "cert", "create", "-server", *ADDRESSES)
    server.process.send_signal(signal.SIGHUP)
    wait_logged(server, "reloaded the certificates")
    assert served_certificate(server, pki) != first
    c.submit(job("later", task(IDLE)))
    c.wait_running("later")
    assert ids(c.wait_running("web")) == before
    assert (client.home / "agent.log").read_text().count("is registered") == 1


def scenario_versions_and_limits(plain: Cluster) -> None:
    c, pki = SecureCluster(plain.binary, plain.cli, plain.home), make_pki(plain)
    limits = block("limits", http_max_conns_per_client=3, https_handshake_timeout="3s")
    c.start_servers(top_hcl=limits + "\n" + tls_block(pki, "server", tls_cipher_suites="TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"))
    server, older = c.servers[0], context(pki)
    older.maximum_version = ssl.TLSVersion.TLSv1_2

    def older_cipher() -> str:
        with socket.create_connection((server.ip, 4646), 10) as raw:
            try:
                return older.wrap_socket(raw, server_hostname=server.ip).cipher()[0]
            except ssl.SSLError as error:
                return error.reason

    assert older_cipher() == "ECDHE-ECDSA-AES128-GCM-SHA256"
    config = server.home / "agent.hcl"
    config.write_text(config.read_text() + block("tls", tls_min_version="tls13"))
    server.process.send_signal(signal.SIGHUP)
    wait_logged(server, "reloaded the certificates")
    assert older_cipher() == "TLSV1_ALERT_PROTOCOL_VERSION"

    def status() -> int:
        try:
            return server.api("/v1/status/leader") and 200
        except urllib.error.HTTPError as error:
            return error.code

    silent = []
    wait_for("a refusal", lambda: silent.append(socket.create_connection((server.ip, 4646), 10)) or status() == 429, 10, 0)
    assert silent[0].recv(1) == b""
    wait_for("room for a connection", lambda: status() == 200, 10)


def scenario_pages_cannot_act(c: Cluster) -> None:
    friend, stranger = {"Origin": "https://dashboard.example"}, {"Origin": "https://stranger.example"}
    c.start_servers(top_hcl=f'http_api_response_headers {{ "Access-Control-Allow-Origin" = "{friend["Origin"]}" }}')
    base, spec = c.servers[0].address, parse(c, job("web", task(IDLE), count=0))
    rebound = {"Host": "stranger.example:4646", "Origin": "http://stranger.example:4646"}
    for page in (stranger, rebound, {"Sec-Fetch-Site": "cross-site"}):
        assert http(f"{base}/v1/jobs", spec, headers={**page, "Content-Type": "text/plain"}).status == 403, page
    assert c.api("/v1/jobs") == []
    for caller in (friend, {"Origin": base}, {"Host": "nomad.service.consul", "Content-Type": "text/plain"}):
        assert http(f"{base}/v1/jobs", spec, headers=caller).status == 200, caller


def scenario_files_are_not_pages(c: Cluster) -> None:
    client = boot(c)
    c.submit(job("web", task(f"echo '<html><script>1</script>' | tee local/a.html; {IDLE}")))
    (alloc,) = c.wait_running("web")
    wait_log(c, alloc, "<html>")
    for agent in (c.servers[0], client):
        reply = http(f"{agent.address}/v1/client/fs/cat/{alloc['ID']}?path=main/local/a.html")
        assert reply.headers["Content-Type"].startswith("text/plain")
        assert reply.headers["X-Content-Type-Options"] == "nosniff" and "sandbox" in reply.headers["Content-Security-Policy"]
