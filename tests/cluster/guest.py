"""A virtual machine with Debian's kernel, which has cgroup v2 whatever the host has."""

import re
import shutil
from pathlib import Path

from rig import sh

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
