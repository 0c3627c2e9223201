"""The exec, java and qemu drivers, and what the node does around any task."""

from __future__ import annotations

import socket
from pathlib import Path

from jobspec import (
    IDLE, NO_RETRY, block, boot, events, job, lines, logs, port, state, task, wait_log, wait_status,
)
from rig import Cluster, sh, wait_for


def driver_task(driver, *nested, **config):
    return block('task "main"', block("config", **config), *nested, driver=driver)


def node_with(c, client, driver):
    def ready():
        node = c.api(f"/v1/node/{c.node(client)['ID']}")
        return node["Drivers"].get(driver, {}).get("Healthy") and node

    return wait_for(f"healthy {driver} driver", ready)


def scenario_exec_with_the_default_root(c: Cluster) -> None:
    """Nothing is copied, the task outlives its agent, and its end leaves no mount."""
    client = boot(c)
    c.submit(job("plain", task("echo $(id -un) $(ls /bin/sh /usr/bin/env); " + IDLE, driver="exec")))
    (alloc,) = c.wait_running("plain")
    assert wait_log(c, alloc, "\n") == "nobody /bin/sh /usr/bin/env\n"
    directory = client.home / "data/alloc" / alloc["ID"]
    assert int(sh("du", "-sk", directory).split()[0]) < 1024

    client.stop()
    client.start()
    inside = ("alloc", "exec", "-t=false", alloc["ID"], "cat", "/proc/2/comm")
    wait_for("command in the adopted task", lambda: c.run(*inside, check=False).stdout == "sleep\n")
    assert state(c, alloc)["Restarts"] == 0
    c.run("job", "stop", "-detach", "plain")
    wait_status(c, "plain", "complete")
    wait_for("no mount", lambda: alloc["ID"] not in Path("/proc/self/mountinfo").read_text())


def scenario_exec_plugin_options(c: Cluster) -> None:
    c.start_servers()
    options = block("config", allow_caps=["net_raw"], default_pid_mode="host", denied_host_uids="1-2")
    c.add_client(top_hcl=block('plugin "exec"', options))
    script = "grep CapEff /proc/self/status; test $$ -gt 2 && echo shared"
    c.submit(job("allowed", NO_RETRY, task(script, driver="exec", cap_add=["net_raw"]), kind="batch"))
    c.submit(job("greedy", NO_RETRY, task("true", driver="exec", cap_add=["chown"]), kind="batch"))
    c.submit(job("daemon", NO_RETRY, task("true", 'user = "daemon"', driver="exec"), kind="batch"))
    (alloc,) = wait_status(c, "allowed", "complete")
    assert logs(c, alloc) == "CapEff:\t0000000000002000\nshared\n"
    for name, reason in (("greedy", "allow_caps"), ("daemon", "denied_host_uids")):
        (alloc,) = wait_status(c, name, "failed")
        assert reason in events(c, alloc, "Driver Failure")[0]["DisplayMessage"]


def scenario_java_jar_and_class(c: Cluster) -> None:
    classes = c.home / "classes"
    classes.mkdir()
    (classes / "Hello.java").write_text("""
        public class Hello {
          public static void main(String[] args) {
            System.out.println(System.getProperty("greeting") + " " + args[0] + " " + System.getProperty("user.name"));
          }
        }""")
    sh("javac", classes / "Hello.java")
    sh("jar", "--create", "--file", classes / "hello.jar", "--main-class", "Hello", "-C", classes, "Hello.class")
    client = boot(c)
    node = node_with(c, client, "java")
    assert node["Attributes"]["driver.java.version"][0].isdigit(), node["Attributes"]
    assert "driver.java.vm" in c.run("node", "status", "-verbose", node["ID"]).stdout

    copy = f"mkdir -p ../main/local; cp {classes}/* ../main/local"
    fetch = task(copy, block("lifecycle", hook="prestart"), name="fetch")
    ways = {"jar": {"jar_path": "local/hello.jar"}, "class": {"class": "Hello", "class_path": "${NOMAD_TASK_DIR}"}}
    for name, config in ways.items():
        java = driver_task("java", jvm_options=["-Dgreeting=hello", "-Xmx32m"], args=[name], **config)
        c.submit(job(name, NO_RETRY, fetch, java, kind="batch"))
    for name in ways:
        (alloc,) = wait_status(c, name, "complete")
        assert logs(c, alloc) == f"hello {name} nobody\n"


def boot_sector():
    """Says that it is up on the serial port, waits for the power button, says so and powers off."""

    def out(io_port, value):  # mov dx, PORT; mov ax, VALUE; out dx, ax
        return b"\xba" + io_port.to_bytes(2, "little") + b"\xb8" + value.to_bytes(2, "little") + b"\xef"

    def say(text):  # mov dx, 0x3f8; and for each letter: mov al, LETTER; out dx, al
        return b"\xba\xf8\x03" + b"".join(b"\xb0" + bytes([letter]) + b"\xee" for letter in text)

    enable_button, power_off = out(0x602, 0x0100), out(0x604, 0x2000)
    wait_for_button = b"\xba\x00\x06" + b"\xed\xf6\xc4\x01\x74\xfa"  # mov dx, 0x600; in ax, dx; test ah, 1; jz back
    code = enable_button + say(b"guest up\n") + wait_for_button + say(b"guest down\n") + power_off + b"\xeb\xfe"
    return code.ljust(510, b"\0") + b"\x55\xaa"


def scenario_qemu_forwards_ports_and_shuts_down_gracefully(c: Cluster) -> None:
    image = c.home / "images/tiny,1.img"
    image.parent.mkdir()
    image.write_bytes(boot_sector().ljust(1 << 20, b"\0"))
    (c.home / "images/link.img").symlink_to("/etc/passwd")
    c.start_servers()
    client = c.add_client(top_hcl=block('plugin "qemu"', block("config", image_paths=[str(image.parent)])))
    assert node_with(c, client, "qemu")["Attributes"]["driver.qemu.version"][0].isdigit()

    machine = driver_task("qemu", 'kill_timeout = "30s"', image_path=str(image), graceful_shutdown=True, port_map={"ssh": 22})
    c.submit(job("vm", block("network", block('port "ssh"')), machine))
    (alloc,) = c.wait_running("vm")
    wait_log(c, alloc, "guest up", timeout=120)
    host, number = port(c, alloc, "ssh").split(":")
    socket.create_connection((host, int(number)), 10).close()
    assert c.run("alloc", "exec", "-t=false", alloc["ID"], "true", check=False).returncode != 0

    client.stop()
    client.start()
    c.run("job", "stop", "-detach", "vm")
    wait_status(c, "vm", "complete")
    assert "guest down" in logs(c, alloc)
    assert events(c, alloc, "Terminated")[0]["ExitCode"] == 0

    c.submit(job("stray", NO_RETRY, driver_task("qemu", image_path=str(image.parent / "link.img")), kind="batch"))
    (alloc,) = wait_status(c, "stray", "failed")
    assert "image_paths" in events(c, alloc, "Driver Failure")[0]["DisplayMessage"]


def scenario_others_make_way_for_reserved_cores(c: Cluster) -> None:
    boot(c)
    c.submit(job("common", task(f"echo $$ > {c.home}/pid; {IDLE}")))
    (pid,) = wait_for("process", lambda: lines(c.home / "pid"))

    def cores():
        return set(sh("taskset", "-cp", pid).split()[-1].replace("-", ",").split(","))

    assert "0" in cores() and len(cores()) > 1, "this needs two cores"
    c.submit(job("owner", task("grep Cpus_allowed_list /proc/self/status; " + IDLE, block("resources", cores=1), driver="exec")))
    (alloc,) = c.wait_running("owner")
    assert wait_log(c, alloc, "\n") == "Cpus_allowed_list:\t0\n"
    wait_for("move off the reserved core", lambda: "0" not in cores())
    c.run("job", "stop", "-detach", "owner")
    wait_for("move back", lambda: "0" in cores())


def scenario_raw_exec_has_limits(c: Cluster) -> None:
    boot(c)
    shares = "cat $(find /sys/fs/cgroup/ -path \"*/$BERTH_RUN_ID.scope/cpu.*\" \\( -name cpu.shares -o -name cpu.weight \\) | head -1)"
    script = f"{shares}; exec dd if=/dev/zero of=/dev/null bs=128M count=1"
    c.submit(job("greedy", NO_RETRY, task(script, block("resources", cpu=500, memory=32)), kind="batch"))
    (alloc,) = wait_status(c, "greedy", "failed")
    assert logs(c, alloc) in ("500\n", "19\n")
    assert events(c, alloc, "Terminated")[0]["Details"]["oom_killed"] == "true"


def scenario_secrets_stay_in_memory(c: Cluster) -> None:
    client = boot(c)
    script = "stat -fc %T /secrets; cat /secrets/kept; echo kept > /secrets/kept; head -c 2M /dev/zero > /secrets/big || echo full"
    c.submit(job("vault", task(f"{script}; rm /secrets/big; echo done; {IDLE}", driver="exec")))
    (alloc,) = c.wait_running("vault")
    assert wait_log(c, alloc, "done") == "tmpfs\nfull\ndone\n"
    c.run("alloc", "restart", alloc["ID"])
    wait_log(c, alloc, "tmpfs\nkept\nfull\ndone\n")

    client.stop()
    c.run("job", "stop", "-detach", "vault")
    client.start()
    wait_status(c, "vault", "complete")
    secrets = client.home / "data/alloc" / alloc["ID"] / "main/secrets"
    wait_for("empty secrets/", lambda: not secrets.is_mount() and not list(secrets.iterdir()))


def scenario_full_disk_costs_the_oldest_directories(c: Cluster) -> None:
    disk = c.home / "disk"
    disk.mkdir()
    sh("mount", "-t", "tmpfs", "-o", "size=10m,mode=755", "tmpfs", disk)
    boot(c, f'alloc_dir = "{disk}"\ndisk_total_mb = 10000\ngc_disk_usage_threshold = 80')
    kept = []
    for name in ("first", "second", "third"):
        c.submit(job(name, NO_RETRY, task("head -c 3M /dev/zero > local/big"), kind="batch"))
        kept.append(wait_status(c, name, "complete")[0]["ID"])
    wait_for("room on the disk", lambda: {path.name for path in disk.iterdir()} == set(kept[1:]))
