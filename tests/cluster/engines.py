"""Private Docker and Podman engines, and clients that use them."""

import signal
import subprocess

from jobspec import IMAGE, block, task
from rig import sh, wait_for


class Docker:
    """A private engine that a scenario can stop and start."""

    driver = "docker"
    image = IMAGE

    def __init__(self, c, *flags):
        self.root, self.flags, self.process = c.home / "engine", flags, None
        self.root.mkdir()
        sh("iptables", "-A", "FORWARD", "-i", "hub", "-o", "hub", "-j", "ACCEPT")  # Docker defaults to DROP.
        self.address = f"unix://{self.root}/sock"

    def server(self):
        return ["dockerd", "--data-root", self.root / "data", "-H", self.address, *self.flags]

    def start(self):
        (self.root / "sock").unlink(missing_ok=True)
        with (self.root / "log").open("ab") as log:
            self.process = subprocess.Popen(self.server(), stdout=log, stderr=log, cwd=self.root)
        version = ["/usr/bin/docker", "-H", self.address, "version"]
        wait_for("engine", lambda: subprocess.run(version, capture_output=True).returncode == 0)
        if not (image := self.root / "image").exists():
            (image / "bin").mkdir(parents=True)
            sh("cp", "/bin/busybox", image / "bin")
            for applet in set(sh("/bin/busybox", "--list").split()) - {"busybox"}:
                (image / "bin" / applet).symlink_to("busybox")
            sh("tar", "-C", image, "-cf", self.root / "image.tar", ".")
            self("import", self.root / "image.tar", self.image)
        return self

    def stop(self, sig=signal.SIGTERM):
        self.process.send_signal(sig)
        self.process.wait(60)

    def __call__(self, *argv):
        return sh("/usr/bin/docker", "-H", self.address, *argv)

    def containers(self):
        return self("ps", "-aq", "--no-trunc").split()

    def plugin(self, *settings):
        return block(f'plugin "{self.driver}"', block("config", *settings, endpoint=self.address))

    def task(self, script, *nested, **config):
        return task(script, 'kill_timeout = "1s"', *nested, driver=self.driver, image=self.image, **config)


class Podman(Docker):
    driver = "podman"
    image = f"localhost/{IMAGE}"

    def server(self):
        # Its default limits on files and processes may be above what this machine lets anyone set.
        (self.root / "containers.conf").write_text(f"""
[containers]
default_ulimits = []
log_driver = "k8s-file"
[network]
network_config_dir = "{self.root}/networks"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
""")
        if not self.process:
            for shared in ("/var/lib", "/dev/shm"):  # It keeps state there that no option moves.
                sh("mount", "-t", "tmpfs", "tmpfs", shared)
        return ["env", f"CONTAINERS_CONF={self.root}/containers.conf", "podman", "--root", self.root / "data",
                "--storage-driver", "vfs", "system", "service", "--time=0", self.address]

    def plugin(self, *settings):
        return block('plugin "podman"', block("config", *settings, socket_path=self.address))


def add_client(c, plugin, on_hub=True):
    """The rig's client, with this block in place of its own for Docker."""
    client = c.add_client(on_hub=on_hub)
    client.stop()
    config = client.home / "agent.hcl"
    config.write_text(config.read_text().partition('plugin "docker"')[0] + plugin)
    client.start()
    return client


def is_healthy(c, client, engine):
    return c.node(client)["Drivers"].get(engine.driver, {}).get("Healthy")


def boot(c, engine, *settings):
    c.start_servers()
    client = add_client(c, engine.start().plugin(*settings))
    wait_for("healthy driver", lambda: is_healthy(c, client, engine))
    return client
