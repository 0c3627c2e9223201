"""The packages, installed as docs/installing.md says. soak_systemd.py has what needs a running systemd."""

from __future__ import annotations

import os
import pty
import re
import select
import signal
import subprocess
from pathlib import Path

from jobspec import IDLE, job, task
from manual import NO_CLOUDS, ROOT, blocks, pack, type_in
from rig import Agent, ApiError, Cluster, sh, wait_for

PAGE = "docs/installing.md"
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def spare_the_machine() -> None:
    """From here on, what is installed lies in layers that end with the sandbox."""
    for name in ("etc", "usr", "var"):
        (upper := Path("/run/layers", name)).mkdir(parents=True)
        (work := Path("/run/layers", f"{name}.work")).mkdir()
        sh("mount", "-t", "overlay", "-o", f"lowerdir=/{name},upperdir={upper},workdir={work}", "overlay", f"/{name}")
    for name in ("/etc/berth.d", "/var/lib/berth", "/usr/local"):
        Path(name).mkdir(exist_ok=True)
        sh("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", name)


def check_installation(c: Cluster, prefix: str, first_job: str) -> None:
    """With the checkout hidden, the unit's own command runs the shipped configuration and the example job."""
    if ROOT.exists():
        sh("mount", "-t", "tmpfs", "tmpfs", ROOT)
    assert type_in("berth config validate /etc/berth.d", c.home, PATH=SYSTEM_PATH) == "The configuration is valid.\n"
    unit = Path(prefix, "lib/systemd/system/berth.service")
    verdict = subprocess.run(["systemd-analyze", "verify", unit], text=True, capture_output=True, env={"PATH": SYSTEM_PATH})
    assert verdict.returncode == 0 and "berth" not in verdict.stderr, verdict.stderr
    command = re.search(r"^ExecStart=(.*)", unit.read_text(), re.MULTILINE)[1]
    assert command.startswith(f'"{prefix}/bin/berth" '), command

    Path("/etc/berth.d/no-clouds.hcl").write_text(NO_CLOUDS)
    type_in(f"{command} >agent.log 2>&1 &", c.home, PATH=SYSTEM_PATH)
    agent = Agent(c.binary, "installed", "127.0.0.1", c.home, None)
    wait_for("the agent", lambda: agent.api("/v1/agent/health"))
    try:
        raise AssertionError(f"a caller without a token got {agent.api('/v1/jobs')}")
    except ApiError as refusal:
        assert refusal.status == 403, refusal
    listening = [line.split()[4] for line in sh("ss", "-Hltun").splitlines()]
    assert listening and all(address.startswith("127.0.0.1:") for address in listening), listening

    output = type_in(first_job, c.home, PATH=SYSTEM_PATH, HOME=str(c.home))
    assert "1 written by the process" in output, output


def scenario_deb(c: Cluster) -> None:
    _, deb = pack(c, c.home)
    depends = sh("dpkg-deb", "--field", deb, "Depends")
    sources = "".join(file.read_text() for file in (ROOT / "src").rglob("*.cpp"))
    on_demand = re.findall(r'SharedLibrary\("(.*?)"\)', sources)
    assert on_demand
    for library in ["libc.so.6", *on_demand]:
        package = sh("dpkg", "--search", f"*/{library}").partition(":")[0]
        assert re.search(rf"\b{package}\b", depends), f"{library} is in {package}, and Depends is {depends}"

    first_job = blocks(PAGE, "The first job")[0]
    spare_the_machine()
    sh("dpkg", "--install", "--no-triggers", deb)
    check_installation(c, "/usr", first_job)

    sh("dpkg", "--purge", "--no-triggers", "berth")
    assert not Path("/usr/bin/berth").exists() and not Path("/etc/berth.d/berth.hcl").exists()
    assert list(Path("/var/lib/berth/local_volumes/volumes").glob("*/image")), "the purge took the volume"


def scenario_tarball(c: Cluster) -> None:
    pack(c, c.home / "build/package")
    unpack, _, configure = blocks(PAGE, "From the tarball or the source")[:3]
    first_job = blocks(PAGE, "The first job")[0].replace("/usr/share/", "/usr/local/share/")
    spare_the_machine()
    type_in(unpack + configure.partition("systemctl")[0], c.home)
    check_installation(c, "/usr/local", first_job)


def install(c: Cluster) -> Path:
    """Naming the one component spares the manifest of a real installation."""
    prefix = c.home / "any prefix"
    sh("cmake", "--install", Path(c.binary).parents[1], "--component", "Unspecified", "--prefix", prefix)
    return prefix


def scenario_man_pages(c: Cluster) -> None:
    """Each command that -h lists is there with its flags, and groff has no complaint."""
    shown = {}
    for page in (install(c) / "share/man/man1").iterdir():
        done = subprocess.run(["man", "--warnings=w", "--local-file", page], text=True, capture_output=True, env={"LANG": "C.UTF-8"})
        assert done.returncode == 0 and not done.stderr, f"{page.name}: {done.stderr}"
        shown[page.stem] = done.stdout
    commands = re.findall(r"^  (\w.*?)  ", sh(c.binary, "-h").partition("Short forms:")[0], re.MULTILINE)
    assert {"agent", "job run", "manual"} < set(commands), commands
    for command in commands:
        assert f"   {command}" in shown["berth"], command
        section = re.search(rf"^{command.upper()}\n(.*?)^\S", shown[f"berth-{command.split()[0]}"], re.DOTALL | re.MULTILINE)
        own_flags = re.findall(r"^  (-\S+)", sh(c.binary, *command.split(), "-h").partition("General options:")[0], re.MULTILINE)
        assert section and all(flag in section[1] for flag in own_flags), command


class Terminal:
    """An interactive shell, in which `berth` completes as ever but, when run, only records its arguments."""

    def __init__(self, argv: list[str], home: Path, env: dict[str, str]) -> None:
        self.record, self.screen = home / "typed", b""
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            os.chdir(home)
            os.execvpe(argv[0], argv, {**env, "TERM": "xterm"})

    def enter(self, keys: str) -> list[str]:
        def recorded() -> list[str] | None:
            while select.select([self.fd], [], [], 0)[0]:
                self.screen += os.read(self.fd, 65536)
            return self.record.read_text().splitlines() if self.record.exists() else None

        self.record.unlink(missing_ok=True)
        os.write(self.fd, f"{keys}\n".encode())
        try:
            return wait_for(f"result of {keys!r}", recorded)
        except AssertionError:
            print(self.screen.decode(errors="replace"))
            raise

    def close(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self.fd)


def scenario_completion(c: Cluster) -> None:
    """Presses Tab in each shell, with the installed scripts and with the line of -autocomplete-install."""
    prefix = install(c)
    c.start_servers()
    odd = "odd:$(id);'x"
    for name in ("website", odd):
        c.submit(job(name, task(IDLE), count=0))
    c.run("namespace", "apply", "staging")

    (home := c.home / "home").mkdir()
    (home / "shop.nomad.hcl").touch()
    (home / "berth").write_text(f"""#!/bin/sh
test "$1" = completion && exec '{prefix}/bin/berth' "$@"
printf '%s\\n' "$@" >draft && mv draft typed
""")
    (home / "berth").chmod(0o755)
    env = {"HOME": str(home), "PATH": f"{home}:{SYSTEM_PATH}", "BERTH_ADDR": c.servers[0].address, "LANG": "C.UTF-8"}
    cases = {
        "berth deploym\tprom\t-verb\t": ["deployment", "promote", "-verbose"],
        "berth stop webs\t": ["stop", "website"],
        "berth stop odd\t": ["stop", odd],
        "berth job status -namespace=stag\t": ["job", "status", "-namespace=staging"],
        "berth job run -var-file=sho\t sho\t": ["job", "run", "-var-file=shop.nomad.hcl", "shop.nomad.hcl"],
    }

    def press_tab_everywhere() -> None:
        for shell in ("bash", "fish", "zsh"):
            terminal = Terminal([shell, "-i"], home, env)
            for keys, words in cases.items():
                assert (got := terminal.enter(keys)) == words, f"{shell} made {got} of {keys!r}"
            terminal.close()

    (home / ".config/fish").mkdir(parents=True)
    (home / ".local/share/fish/generated_completions").mkdir(parents=True)  # Or fish reads all the machine's man pages.
    start_up = {
        home / ".bashrc": f". '{prefix}/share/bash-completion/completions/berth'\n",
        home / ".config/fish/config.fish": f"set -p fish_complete_path '{prefix}/share/fish/vendor_completions.d'\n",
        home / ".zshrc": f"fpath+=('{prefix}/share/zsh/site-functions'); autoload -U compinit; compinit -u -D\n",
    }
    (home / ".zshrc").symlink_to("dotfile")
    for file, text in start_up.items():
        file.write_text(text)
    press_tab_everywhere()

    for file in start_up:
        file.write_text("# mine\n")
        file.chmod(0o640)
    for _ in range(2):
        subprocess.run([c.binary, "-autocomplete-install"], env=env, check=True)
    assert all(len(file.read_text().splitlines()) == 2 for file in start_up)
    press_tab_everywhere()
    subprocess.run([c.binary, "-autocomplete-uninstall"], env=env, check=True)
    assert all(file.read_text() == "# mine\n" and file.stat().st_mode & 0o777 == 0o640 for file in start_up)
    assert (home / ".zshrc").is_symlink()
