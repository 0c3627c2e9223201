"""A real Vault in development mode beside the hub, which trusts the cluster's workload identities."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from typing import Any

from jobspec import Json, block, http
from rig import HUB_IP, ApiError, Cluster, wait_for

SERVER_BLOCK = block("vault", block("default_identity", aud=["vault.io"], ttl="1h"), enabled=True)
EVERYTHING = block('path "*"', capabilities=["create", "read", "update", "list"])


class Vault:
    """It ends with the sandbox."""

    address = f"http://{HUB_IP}:8200"

    def __init__(self, c: Cluster) -> None:
        assert shutil.which("vault"), "this scenario needs `vault` on the PATH"
        self.log = c.home / "vault.log"
        command = ["vault", "server", "-dev", "-dev-root-token-id=root", "-dev-no-store-token", f"-dev-listen-address={HUB_IP}:8200"]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env={**os.environ, "HOME": str(c.home)})
        wait_for("Vault", lambda: self.api("secret/config"))

    def trust(self, c: Cluster) -> None:
        """Once the servers run. The default role may do everything."""
        jwks = f"{c.servers[0].address}/.well-known/jwks.json"
        wait_for("signing key", lambda: http(jwks).json().get("keys"))
        self.api("sys/policies/acl/everything", {"policy": EVERYTHING})
        self.api("sys/auth/jwt-nomad", {"type": "jwt"})
        self.api("auth/jwt-nomad/config", {"jwks_url": jwks, "jwt_supported_algs": ["RS256"], "default_role": "workloads"})
        self.role("workloads")

    def role(self, name: str, **settings: Any) -> None:
        usual = {"role_type": "jwt", "bound_audiences": ["vault.io"], "user_claim": "nomad_job_id", "token_policies": ["everything"], "token_ttl": "1h"}
        self.api(f"auth/jwt-nomad/role/{name}", {**usual, **settings})

    def block(self, **settings: Any) -> str:
        """For a client's configuration."""
        return block("vault", **{"enabled": True, "address": self.address, **settings})

    def api(self, path: str, body: Any = None, token: str = "root") -> Json:
        reply = http(f"{self.address}/v1/{path}", body, headers={"X-Vault-Token": token})
        if reply.status >= 300:
            raise ApiError(reply.status, reply.text)
        return json.loads(reply.text or "{}")

    def seal(self) -> None:
        self.api("sys/seal", {})

    def unseal(self) -> None:
        key = next(line for line in self.log.read_text().splitlines() if line.startswith("Unseal Key:")).split()[-1]
        self.api("sys/unseal", {"key": key})
