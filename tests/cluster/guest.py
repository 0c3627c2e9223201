"""Virtual machines with Debian's kernel, which has cgroup v2 whatever the host has."""

import re
import shutil
import socket
import subprocess
from pathlib import Path

from rig import sh, wait_for

# In the order of their dependencies.
MODULES = """virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci failover net_failover virtio_net
             button evdev""".split()

# The root stays the initial RAM disk, which cannot be pivoted away from.
INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
for module in {" ".join(MODULES)}; do insmod /modules/$module.ko; done
ip link set lo up
ip link set eth0 up
ip addr add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2
acpid -f &
exec /opt/berth agent -config /etc/agent.hcl
"""

AGENT = """
data_dir  = "/var/berth"
bind_addr = "10.0.2.15"
server {
  enabled          = true
  bootstrap_expect = 1
  heartbeat_grace  = "10m"
  default_scheduler_config { memory_oversubscription_enabled = true }
}
client {
  enabled           = true
  network_interface = "eth0"
  cpu_total_compute = 4000
  disk_total_mb     = 10000
  options           = { "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean" }
  chroot_env        = { "/bin" = "/bin", "/sys/fs/cgroup" = "/cgroups" }
}
plugin "exec" {
  config { no_pivot_root = true }
}
"""

FILES = {
    "init": INIT,
    "etc/agent.hcl": AGENT,
    "etc/passwd": "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n",
    "etc/acpi/PWRF/00000080": "#!/bin/sh\necho power button > /dev/console\npoweroff -f\n",
}


def build_guest(berth, unpacked_kernel, home):
    """Returns the kernel, and an initial RAM disk that runs a one-machine cluster on port 4646."""
    root = home / "guest"
    for name in ("bin", "dev", "proc", "sys", "tmp", "var/log", "var/run", "opt", "modules"):
        (root / name).mkdir(parents=True)
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        (root / name).chmod(0o755)
    shutil.copy("/bin/busybox", root / "bin")
    for program in (berth, f"{berth}-shim"):
        shutil.copy(program, root / "opt")
    for library in re.findall(r"(/\S+) \(0x", sh("ldd", berth)):
        sh("install", "-D", library, f"{root}{library}")
    for module in MODULES:
        shutil.copy(next(Path(unpacked_kernel).rglob(f"{module}.ko")), root / "modules")
    sh("sh", "-c", 'cd "$0" && find . | busybox cpio -o -H newc > ../initrd', root)
    return next(Path(unpacked_kernel, "boot").glob("vmlinuz-*")), home / "initrd"


# The second serial port is a root shell. There is no udev, so the usual logins would wait for their devices.
CONSOLE_UNIT = """[Unit]
Wants=multi-user.target
After=multi-user.target
[Service]
ExecStart=/bin/sh -c 'exec <>/dev/ttyS1 >&0 2>&0; stty raw -echo; echo "@@ 0"; cat | HOME=/root sh'
"""
KERNEL_OPTIONS = "root=/dev/nvme0n1 rw console=ttyS0 quiet systemd.unit=shell.service systemd.mask=getty.target"


class DebianGuest:
    """Debian with systemd, one processor and no network. `files` is a directory that is laid over its root."""

    def __init__(self, tools: Path, files: Path, home: Path) -> None:
        root, disk, port = home / "root", home / "disk.img", home / "shell.sock"
        sh("cp", "-a", tools / "debian", root)
        sh("cp", "-r", f"{files}/.", root)
        (modules,) = (tools / "kernel/lib/modules").iterdir()
        sh("install", "-Dt", root / "usr/lib/modules" / modules.name, *modules.glob("modules.*"), *modules.rglob("loop.ko"))
        sh("chroot", root, "/sbin/depmod", modules.name)
        (root / "etc/systemd/system/shell.service").write_text(CONSOLE_UNIT)
        sh("mkfs.ext4", "-q", "-d", root, disk, "4G")
        shutil.rmtree(root)

        # The kernel has NVMe and ext4 built in, so it needs no initial RAM disk.
        self.process = subprocess.Popen([
            "nice", "qemu-system-x86_64", "-m", "1024", "-nodefaults", "-display", "none",
            "-kernel", next((tools / "kernel/boot").glob("vmlinuz-*")), "-append", f"{KERNEL_OPTIONS} init=/lib/systemd/systemd",
            "-drive", f"file={disk},if=none,id=root,format=raw,cache=unsafe", "-device", "nvme,drive=root,serial=root",
            "-serial", f"file:{home}/console.log", "-serial", f"unix:{port},server=on",
        ])
        line = socket.socket(socket.AF_UNIX)
        wait_for("the guest's serial port", lambda: line.connect_ex(str(port)) == 0)
        line.settimeout(600)
        self.shell = line.makefile("rw", errors="replace")
        self._answer("boot")

    def run(self, script: str) -> str:
        """Its output and errors. The script stops at a command that fails, and that fails the scenario."""
        self.shell.write(f"(set -e\n{script}\n) </dev/null; printf '\\n@@ %d\\n' $?\n")
        self.shell.flush()
        return self._answer(script)

    def reboot(self) -> None:
        self.shell.write("systemctl reboot\n")
        self.shell.flush()
        self._answer("reboot")

    def _answer(self, script: str) -> str:
        output = ""
        for line in self.shell:
            if line.startswith("@@ "):
                print(f"$ {script}\n{output}", flush=True)
                assert line.split()[1] == "0", f"{script!r} exited {line.split()[1]}: {output[-300:]!r}"
                return output.strip()
            output += line
        raise AssertionError(f"the guest stopped during {script!r}")
