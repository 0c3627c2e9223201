"""A real Consul agent beside the hub, where every host of the sandbox reaches it."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
from typing import Any

from jobspec import Json, block, http
from rig import HUB_IP, ApiError, Cluster, wait_for


class Consul:
    """`config` adds to its configuration. It keeps its state across a restart, and ends with the sandbox."""

    address = f"{HUB_IP}:8500"

    def __init__(self, c: Cluster, token: str = "", **config: Any) -> None:
        assert shutil.which("consul"), "this scenario needs `consul` on the PATH"
        self.home, self.token = c.home / "consul", token
        self.process: subprocess.Popen[bytes] | None = None
        self.home.mkdir()
        (self.home / "config.json").write_text(json.dumps({
            "node_name": "hub", "server": True, "bootstrap_expect": 1, "data_dir": str(self.home / "data"),
            "bind_addr": HUB_IP, "client_addr": HUB_IP, "disable_update_check": True, "log_level": "debug",
            "performance": {"raft_multiplier": 1}, **config,
        }))

    def start(self) -> Consul:
        env = {**os.environ, "HOME": str(self.home), "CHECKPOINT_DISABLE": "1"}
        with (self.home / "log").open("ab") as log:
            self.process = subprocess.Popen(["consul", "agent", "-config-file", self.home / "config.json"],
                                            stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env)
        wait_for("Consul", lambda: self.api("catalog/nodes"))
        return self

    def signal(self, number: int) -> None:
        assert self.process
        self.process.send_signal(number)

    def kill(self, forget: bool = False) -> None:
        assert self.process
        self.signal(signal.SIGKILL)
        self.process.wait()
        if forget:
            shutil.rmtree(self.home / "data")

    def block(self, **settings: Any) -> str:
        """For an agent's configuration."""
        return block("consul", **{"address": self.address, **settings})

    def api(self, path: str, body: Any = None, method: str | None = None) -> Any:
        method = method or ("GET" if body is None else "PUT")
        reply = http(f"http://{self.address}/v1/{path}", body, method, {"X-Consul-Token": self.token})
        if reply.status != 200:
            raise ApiError(reply.status, reply.text)
        return json.loads(reply.text or "null")

    def services(self, name: str) -> list[Json]:
        """As the agent holds them, which the catalogue follows a moment later."""
        return [s for s in self.api("agent/services").values() if s["Service"] == name]

    def checks(self, name: str) -> dict[str, str]:
        return {k["Name"]: k["Status"] for k in self.api("agent/checks").values() if k["ServiceName"] == name}

    def passing(self, name: str) -> list[Json]:
        return [entry["Service"] for entry in self.api(f"health/service/{name}?passing")]

    def registrations(self) -> int:
        """How many times anybody has asked to register a service."""
        return (self.home / "log").read_text().count("url=/v1/agent/service/register")
