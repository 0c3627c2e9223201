"""Tasks that log in to a real Vault."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from pathlib import Path

from consul_agent import Consul
from jobspec import (
    IDLE, IMAGE, block, deployment, holds, http, job, lines, messages, state, task, template, wait_deployment, wait_log,
    wait_status,
)
from rig import HUB_IP, Agent, Cluster, sh, wait_for
from vault_server import SERVER_BLOCK, Vault


def boot_vault(c: Cluster) -> tuple[Vault, Agent]:
    vault = Vault(c)
    c.start_servers(top_hcl=SERVER_BLOCK)
    vault.trust(c)
    return vault, c.add_client(top_hcl=vault.block())


def assert_nowhere(c: Cluster, name: str, *secrets: str) -> None:
    """Neither in an event nor in any file of an agent's, apart from those in memory."""
    assert secrets and all(len(secret) > 5 for secret in secrets)
    told = json.dumps([state(c, alloc) for alloc in c.allocs(name)]).encode()
    for agent in (*c.servers, *c.clients):
        for file in sh("find", agent.home, "-xdev", "-type", "f").splitlines():
            assert not any(secret.encode() in told + Path(file).read_bytes() for secret in secrets), file


def scenario_stored_secrets_and_a_sealed_vault(c: Cluster) -> None:
    vault, client = boot_vault(c)
    starts = c.home / "starts"
    vault.api("sys/mounts/old", {"type": "kv", "options": {"version": "1"}})
    vault.api("old/app", {"word": "first-v1", "ttl": "2s"})
    vault.api("secret/data/team/app", {"data": {"word": "first-v2"}})
    vault.api("secret/data/team/app", {"data": {"word": "second-v2"}})
    text = " ".join([
        'WORDS="{{ (secret "old/app").Data.word }}', '{{ (secret "secret/team/app").Data.data.word }}',
        '{{ (secret "secret/data/team/app?version=1").Data.data.word }}', '{{ secrets "secret/team/" }}"',
    ])
    c.submit(job("app", task(f"echo $WORDS >> {starts}; {IDLE}", block("vault"), template(text, "secrets/env", env=True))))
    wait_for("start", lambda: lines(starts) == ["first-v1 second-v2 first-v2 [app]"], 30)
    (alloc,) = c.wait_running("app")

    vault.seal()
    client.stop()
    client.start()
    wait_for("Vault's reason", lambda: "Vault is sealed" in messages(c, alloc), 40)
    assert (len(lines(starts)), state(c, alloc)["State"]) == (1, "running")
    vault.unseal()
    wait_for("unsealed Vault", lambda: vault.api("old/app", {"word": "later-v1", "ttl": "2s"}) == {})
    wait_for("restart", lambda: lines(starts)[1:] == ["later-v1 second-v2 first-v2 [app]"], 40)
    token = (client.home / "data/alloc" / alloc["ID"] / "main/secrets/vault_token").read_text()
    assert_nowhere(c, "app", token, "first-v1", "later-v1", "second-v2")


def scenario_token_is_renewed_then_replaced(c: Cluster) -> None:
    vault, _ = boot_vault(c)
    tokens = c.home / "tokens"
    vault.role("brief", token_ttl="6s", token_max_ttl="18s")
    script = f"note() {{ echo $(cat secrets/vault_token) >> {tokens}; }}; trap note USR1; note; while :; do sleep 0.1; done"
    c.submit(job("app", task(script, block("vault", role="brief", change_mode="signal", change_signal="SIGUSR1"))))
    (first,) = wait_for("start", lambda: lines(tokens), 30)
    holds("the first token is good", lambda: vault.api("auth/token/lookup-self", token=first), 8)
    second = wait_for("a new token", lambda: lines(tokens)[1:], 30)[0]
    assert second != first and vault.api("auth/token/lookup-self", token=second)
    assert state(c, c.wait_running("app")[0])["Restarts"] == 0


def scenario_denied_secret_is_told_and_waited_for(c: Cluster) -> None:
    vault, _ = boot_vault(c)
    vault.role("narrow", token_policies=["narrow"])
    c.submit(job("app", task(f"cat secrets/word; {IDLE}", block("vault", role="narrow"), template('{{ (secret "secret/data/app").Data.data.word }}\n', "secrets/word"))))
    (alloc,) = wait_status(c, "app", "pending")
    wait_for("Vault's reason", lambda: "permission denied" in messages(c, alloc) and "secret/data/app" in messages(c, alloc), 30)
    vault.api("sys/policies/acl/narrow", {"policy": block('path "secret/data/app"', capabilities=["read"])})
    vault.api("secret/data/app", {"data": {"word": "hello"}})
    wait_log(c, alloc, "hello")


def scenario_certificate_matches_its_key(c: Cluster) -> None:
    vault, client = boot_vault(c)
    vault.api("sys/mounts/pki", {"type": "pki"})
    vault.api("pki/root/generate/internal", {"common_name": "example.test", "ttl": "24h", "key_type": "ec"})
    vault.api("pki/roles/web", {"allowed_domains": ["example.test"], "allow_subdomains": True, "key_type": "ec", "not_before_duration": "1s"})
    issue = 'secret "pki/issue/web" "common_name=a.example.test" "ttl=20s"'
    script = (
        f"echo $(openssl x509 -in secrets/cert -noout -pubkey | md5sum) $(openssl pkey -in secrets/key -pubout | md5sum) "
        f"$(openssl x509 -in secrets/bundle -noout -serial) >> {c.home}/starts; {IDLE}"
    )
    bundle = '{{ with pkiCert "pki/issue/web" "common_name=b.example.test" "ttl=1h" }}{{ .Cert }}{{ .Key }}{{ .CA }}{{ end }}'
    c.submit(job("app", task(
        script, block("vault"), template(bundle, "secrets/bundle"),
        template(f"{{{{ with {issue} }}}}{{{{ .Data.certificate }}}}{{{{ end }}}}", "secrets/cert"),
        template(f"{{{{ with {issue} }}}}{{{{ .Data.private_key }}}}{{{{ end }}}}", "secrets/key"),
    )))
    wait_for("start", lambda: lines(c.home / "starts"), 30)
    client.stop()
    client.start()
    wait_for("a new certificate", lambda: len(lines(c.home / "starts")) == 2, 40)
    first, second = map(str.split, lines(c.home / "starts"))
    assert first[0] == first[2] != second[0] == second[2], (first, second)
    assert first[4] == second[4], "the certificate that had not expired was issued again"
    assert len(vault.api("pki/certs?list=true")["data"]["keys"]) == 4  # The root, the bundle and the two.


def scenario_database_credentials_are_renewed(c: Cluster) -> None:
    programs, data = max(Path("/usr/lib/postgresql").glob("*/bin")), c.home / "postgres"
    data.mkdir()
    shutil.chown(data, "postgres")
    subprocess.run([programs / "initdb", "--no-sync", "-A", "trust", "-D", data], user="postgres", cwd=data, check=True, capture_output=True)
    subprocess.Popen([programs / "postgres", "-D", data, "-k", data], user="postgres", cwd=data, stderr=subprocess.DEVNULL)

    def users() -> list[str]:
        query = "select usename from pg_user where usename like 'v-%' and valuntil > now()"
        done = subprocess.run([programs / "psql", "-h", "127.0.0.1", "-U", "postgres", "-tAc", query], capture_output=True, text=True, env={"PATH": os.defpath})
        return done.stdout.split()

    vault, client = boot_vault(c)
    vault.api("sys/mounts/database", {"type": "database"})
    connection = {"plugin_name": "postgresql-database-plugin", "allowed_roles": ["app"], "connection_url": "postgresql://postgres@127.0.0.1/postgres?sslmode=disable"}
    wait_for("PostgreSQL", lambda: [vault.api("database/config/pg", connection)])
    create = "create role \"{{name}}\" with login password '{{password}}' valid until '{{expiration}}';"
    vault.api("database/roles/app", {"db_name": "pg", "creation_statements": [create], "default_ttl": "6s", "max_ttl": "20s"})

    env = template('DB_USER={{ with secret "database/creds/app" }}{{ .Data.username }}{{ end }}', "secrets/env", env=True)
    c.submit(job("app", task(f"echo $DB_USER >> {c.home}/starts; {IDLE}", block("vault"), env)))
    (first,) = wait_for("start", lambda: lines(c.home / "starts"), 30)
    client.stop()
    client.start()
    holds("one user, past its first lease", lambda: users() == [first] == lines(c.home / "starts"), 8)
    second = wait_for("another before max_ttl", lambda: lines(c.home / "starts")[1:], 30)[0]
    assert second != first and second in users()


def old_style_job(release: str) -> str:
    return f"""
job "shop" {{
  datacenters = ["dc1"]
  vault {{
    policies = ["shop"]
  }}
  update {{
    canary           = 1
    auto_promote     = true
    min_healthy_time = "1s"
  }}

  group "api" {{
    task "main" {{
      driver = "docker"
      config {{
        image   = "{IMAGE}"
        command = "/bin/httpd"
        args    = ["-f", "-p", "8080", "-h", "/local"]
        port_map {{
          http = 8080
        }}
      }}
      kill_timeout = "1s"
      template {{
        data        = "{release} {{{{ with secret \\"secret/shop\\" }}}}{{{{ .Data.data.motto }}}}{{{{ end }}}}"
        destination = "local/index.html"
      }}
      resources {{
        memory = 32
        network {{
          mbits = 1
          port "http" {{}}
        }}
      }}
      service {{
        name        = "shop-api"
        port        = "http"
        tags        = ["live"]
        canary_tags = ["canary"]
        check {{
          type     = "http"
          path     = "/"
          interval = "1s"
          timeout  = "1s"
        }}
      }}
    }}
  }}

  group "worker" {{
    restart {{
      attempts = 0
      mode     = "fail"
    }}
    task "main" {{
      driver = "docker"
      config {{
        image       = "{IMAGE}"
        command     = "/bin/sh"
        args        = ["-c", "echo $1 $(grep ^nameserver /etc/resolv.conf); {IDLE}", "worker", "${{API_ADDRESS}}"]
        dns_servers = ["${{attr.unique.network.ip-address}}"]
      }}
      kill_timeout = "1s"
      template {{
        data = <<EOH
{{{{ range service "live.shop-api" }}}}
API_ADDRESS={{{{ .Address }}}}:{{{{ .Port }}}}
{{{{ end }}}}
EOH
        destination = "secrets/api.env"
        env         = true
        splay       = "1s"
      }}
      resources {{
        memory = 32
      }}
    }}
  }}
}}
"""


def scenario_job_in_the_style_of_2019(c: Cluster) -> None:
    c.start_docker()
    consul, vault = Consul(c).start(), Vault(c)
    c.start_servers(top_hcl=SERVER_BLOCK)
    vault.trust(c)
    vault.api("secret/data/shop", {"data": {"motto": "open"}})
    c.add_client(top_hcl=consul.block() + "\n" + vault.block(), on_hub=True)

    def serves(release: str) -> str | None:
        addresses = [f"{s['Address']}:{s['Port']}" for s in consul.passing("shop-api") if s["Tags"] == ["live"]]
        return addresses[0] if len(addresses) == 1 and http(f"http://{addresses[0]}").text == f"{release} open" else None

    for version, release in enumerate(("v1", "v2")):
        done = c.run("job", "run", "-detach", "-", stdin=old_style_job(release))
        assert "default role" in " ".join((done.stdout + done.stderr).split()), done
        wait_deployment(c, "shop", version)
        address = wait_for(f"{release} alone in Consul", lambda release=release: serves(release))
        (worker,) = [a for a in c.allocs("shop") if a["TaskGroup"] == "worker"]
        wait_log(c, worker, f"{address} nameserver {HUB_IP}\n", timeout=60)
    assert deployment(c, "shop", 1)["TaskGroups"]["api"]["Promoted"]
    assert not c.allocs("shop", "failed")
