"""The .deb under a real systemd, in a guest machine."""

from __future__ import annotations

from pathlib import Path

from guest import DebianGuest
from manual import NO_CLOUDS, blocks, pack
from rig import Cluster, wait_for

PAGE = "docs/installing.md"
TOKEN = "export BERTH_TOKEN=$(cat ~/.berth-token)\n"

# An emulated machine is slow. And a stop is to drain the node, so that a restart that does so too is found out.
SETTINGS = f"""{NO_CLOUDS}
leave_on_terminate = true
server {{ heartbeat_grace = "10m" }}
client {{
  cpu_total_compute = 2000
  drain_on_shutdown {{ deadline = "1m" }}
}}
"""

# The shim and the task with their start times and limits, and the volume's mounts.
WHAT_MUST_STAY = """
cd /sys/fs/cgroup/berth.slice
for scope in *.scope; do
  cut -d ' ' -f 1,2,22 /proc/$(sort -n $scope/cgroup.procs | head -n 1)/stat
  cat $scope/memory.max $scope/cpu.weight
done
grep /var/lib/berth/client/csi /proc/self/mountinfo
"""


def writers(lines: list[str]) -> set[str]:
    """The counter ends each line with the time at which its process started."""
    return {line.split()[-1] for line in lines}


def scenario_upgrade_leaves_the_task_alone(c: Cluster) -> None:
    tools = Path(c.binary).parents[2] / "tools"
    assert (tools / "debian").exists(), f"./dev test --full unpacks Debian and its kernel into {tools}"
    files = c.home / "files"
    for revision in ("1", "2"):
        tarball, _ = pack(c, files / "root" / revision, revision)
        tarball.unlink()
    (files / "etc/berth.d").mkdir(parents=True)
    (files / "etc/berth.d/test.hcl").write_text(SETTINGS)
    guest = DebianGuest(tools, files, c.home)

    def agent() -> str:
        return guest.run("systemctl show --property MainPID --value berth")

    def counts() -> list[str]:
        return guest.run("cat /var/lib/berth/client/csi/node/local/per-alloc/*/mount/counts").splitlines()

    guest.run("dpkg --install /root/1/berth_*.deb")
    assert agent() == "0", "the first installation started the agent"
    guest.run("systemctl enable --now berth")
    guest.run(blocks(PAGE, "The first job")[0])
    guest.run("echo '# mine' >>/etc/berth.d/berth.hcl")
    before = guest.run(WHAT_MUST_STAY)
    assert "(berth-shim)" in before and "(sh)" in before and str(16 << 20) in before and "/dev/loop" in before, before

    def check_untouched() -> None:
        written = len(counts())
        wait_for("more lines on the volume", lambda: len(counts()) > written, 120, 1)
        assert guest.run(WHAT_MUST_STAY) == before

    def replace_agent(command: str) -> None:
        old = agent()
        guest.run(command)
        is_active = "systemctl show --property ActiveState --value berth"
        wait_for("a new agent", lambda: agent() not in (old, "0") and guest.run(is_active) == "active", 180, 1)
        guest.run(f"{TOKEN}until berth node status | grep ready; do sleep 1; done; berth alloc exec -job counter true")
        check_untouched()

    replace_agent("dpkg --install /root/2/berth_*.deb")
    assert guest.run(f"readlink /proc/{agent()}/exe") == "/usr/bin/berth", "the old program still runs"
    assert guest.run("tail -n 1 /etc/berth.d/berth.hcl") == "# mine"
    replace_agent("systemctl restart berth")
    replace_agent("systemctl kill --kill-who main --signal KILL berth")

    running = agent()
    guest.run("systemctl reload berth; until journalctl -u berth | grep 'log_level is now'; do sleep 1; done")
    assert agent() == running

    # Without the drain, a removal leaves the task too, and the next installation adopts it.
    replace_agent("sed -i /leave_on_terminate/d /etc/berth.d/test.hcl; systemctl restart berth")
    assert "tasks are still running" in guest.run("dpkg --remove berth")
    check_untouched()
    replace_agent("dpkg --install /root/2/berth_*.deb; systemctl start berth")
    assert len(writers(counts())) == 1, "another process wrote to the volume"

    guest.run("echo 'leave_on_terminate = true' >>/etc/berth.d/test.hcl")  # For the next agent.
    before_reboot = counts()
    guest.reboot()
    (old_writer,) = writers(before_reboot)
    guest.run(f"{TOKEN}until berth alloc logs -job counter | grep 'written by' | grep -vF '{old_writer}'; do sleep 1; done")
    after_reboot = counts()
    assert after_reboot[: len(before_reboot)] == before_reboot and len(writers(after_reboot)) == 2, after_reboot

    guest.run("systemctl stop berth")
    assert "/var/lib/berth/client/csi/node/local/" not in guest.run("cat /proc/self/mountinfo"), "the stop drained nothing"
