"""Runs the manual's commands as they are written."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from pathlib import Path

from rig import Cluster, sh

ROOT = Path(__file__).resolve().parents[2]
NO_CLOUDS = 'client {\n options = { "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean" }\n}\n'


def blocks(page: str, heading: str = "", language: str = "sh") -> list[str]:
    """The page's code blocks, from a heading on if one is named."""
    text = (ROOT / page).read_text()
    start = text.index(f"# {heading}\n") if heading else 0
    return re.findall(rf"^```{language}\n(.*?)^```$", text[start:], re.DOTALL | re.MULTILINE)


def type_in(script: str, directory: Path, timeout: float = 240, **variables: str) -> str:
    """Runs it in bash, up to the first command that fails. What it starts in the background stays."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("BERTH_", "NOMAD_"))}
    with tempfile.NamedTemporaryFile("a+") as log:  # A pipe would be held open by an agent.
        argv = ["timeout", "--foreground", str(timeout), "bash", "-euo", "pipefail", "-c", script]
        done = subprocess.run(argv, cwd=directory, env=env | variables, stdout=log, stderr=log)
        output = Path(log.name).read_text()
    assert done.returncode == 0, f"exit code {done.returncode}: {output[-300:]!r}\n{script}\n{output}"
    return output


def checkout(c: Cluster) -> Path:
    """A stand-in for a checkout in which `./dev build` has nothing left to do."""
    (top := c.home / "checkout").mkdir()
    (top / "build/release").mkdir(parents=True)
    (top / "build/release/bin").symlink_to(Path(c.binary).parent)
    (top / "examples").symlink_to(ROOT / "examples")
    (top / "dev").write_text('#!/bin/sh\ntest "$*" = build\n')
    (top / "dev").chmod(0o755)
    return top


def pack(c: Cluster, output: Path, revision: str = "1") -> tuple[Path, Path]:
    """The tarball and the .deb of the build under test."""
    tarball, deb = sh(ROOT / "packaging/pack", Path(c.binary).parents[1], output, revision).splitlines()
    return Path(tarball), Path(deb)
