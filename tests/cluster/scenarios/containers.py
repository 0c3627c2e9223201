"""The life cycle of containers, on real Docker and Podman engines."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

from engines import Docker, Podman, add_client, boot, is_healthy
from jobspec import IDLE, IMAGE, NO_RETRY, alive, block, events, holds, http, job, logs, port, state, task, wait_log, wait_status
from rig import HUB_IP, note, sh, wait_for

COUNT = "i=0; until [ -e /local/enough ]; do i=$((i+1)); echo $i; echo e$i >&2; usleep 5000; done; echo end $i; exit 9"
QUICK_RESTART = block("restart", attempts=1, delay="1s", mode="fail")


def directory(client, alloc):
    return client.home / "data/alloc" / alloc["ID"]


def output(client, alloc, stream="stdout"):
    file = directory(client, alloc) / f"alloc/logs/main.{stream}.0"
    return file.read_bytes() if file.exists() else b""


def wait_more_output(client, alloc):
    before = len(output(client, alloc))
    wait_for("more output", lambda: len(output(client, alloc)) > before + 100)


def shims(alloc):
    label = f"{alloc['ID'][:8]}/main".encode()
    return [int(p.parent.name) for p in Path("/proc").glob("[0-9]*/cmdline") if alive(p.parent.name) and label in p.read_bytes()]


def ending(c, name, status="failed"):
    (alloc,) = wait_status(c, name, status)
    (event,) = events(c, alloc, "Terminated")
    return event


def logs_survive_restarts(c, engine):
    client = boot(c, engine, block("gc", container=False))
    for name in ("plain", "terminal"):
        c.submit(job(name, NO_RETRY, engine.task(COUNT, tty=name == "terminal")))
    (plain,), (terminal,) = c.wait_running("plain"), c.wait_running("terminal")
    containers = engine.containers()

    def both_go_on():
        wait_more_output(client, plain)
        wait_more_output(client, terminal)

    client.stop()
    both_go_on()
    client.start()
    for sig in (signal.SIGTERM, signal.SIGKILL):
        engine.stop(sig)
        engine.start()
        both_go_on()
    assert engine.containers() == containers

    client.stop()
    for alloc in (plain, terminal):
        (directory(client, alloc) / "main/local/enough").touch()
    wait_for("end of the shims", lambda: not shims(plain) and not shims(terminal))
    client.start()
    assert [ending(c, name)["ExitCode"] for name in ("plain", "terminal")] == [9, 9]

    def check(alloc, stream, *prefixes):
        """Docker may drop a line that it holds as it exits. Nothing else may be missing."""
        command = ["/usr/bin/docker", "-H", engine.address, "logs", f"main-{alloc['ID']}"]
        kept = set(getattr(subprocess.run(command, capture_output=True, text=True, check=True), stream).splitlines())
        got = [line for line in output(client, alloc, stream).decode().splitlines() if not line.startswith("end")]
        written = [f"{prefix}{n + 1}" for n in range(int(output(client, alloc).split()[-1])) for prefix in prefixes]
        dropped = set(written) - kept - set(got)
        if dropped:
            note(f"the engine dropped {sorted(dropped)}")
        assert len(dropped) < len(written) / 10
        expected = [line for line in written if line not in dropped]
        wrong = next((n for n, pair in enumerate(zip(got, expected, strict=False)) if pair[0] != pair[1]), len(got))
        assert got == expected, f"lines lost or repeated: {got[max(wrong - 3, 0):wrong + 3]}"

    check(plain, "stdout", "")
    check(plain, "stderr", "e")
    check(terminal, "stdout", "", "e")


def scenario_docker_logs_survive_restarts(c):
    logs_survive_restarts(c, Docker(c, "--live-restore"))


def scenario_podman_logs_survive_restarts(c):
    logs_survive_restarts(c, Podman(c))


def ends_are_named(c, engine):
    client = boot(c, engine)
    jobs = {
        "burst": engine.task(r"seq 300000; printf 'a\377b'"),
        "hungry": engine.task("sleep 1; x=x; while :; do x=$x$x; done", block("resources", memory=16)),
        "absent": engine.task("", command="/bin/nowhere"),
        "polite": engine.task("trap 'echo hup' HUP; trap 'exit 3' USR1; echo up; while :; do sleep 0.1; done", 'kill_signal = "SIGUSR1"'),
        "deaf": engine.task(f"echo up; {IDLE}"),
    }
    for name, main in jobs.items():
        c.submit(job(name, NO_RETRY, main, kind="batch"))

    (burst,) = wait_status(c, "burst", "complete")
    assert output(client, burst) == "".join(f"{n + 1}\n" for n in range(300000)).encode() + b"a\xffb"
    hungry = ending(c, "hungry")
    assert (hungry["ExitCode"], hungry["Details"]["oom_killed"]) == (137, "true"), hungry
    (absent,) = wait_status(c, "absent", "failed")
    assert "/bin/nowhere" in events(c, absent, "Driver Failure")[0]["DisplayMessage"]

    (polite,), (deaf,) = c.wait_running("polite"), c.wait_running("deaf")
    wait_log(c, polite, "up")
    c.run("alloc", "signal", "-s", "SIGHUP", polite["ID"])
    wait_log(c, polite, "hup")
    for name, code in (("polite", 3), ("deaf", 137)):
        c.run("job", "stop", "-detach", name)
        event = ending(c, name, "complete")
        assert (event["ExitCode"], event["Details"]["oom_killed"]) == (code, "false"), event
    wait_for("removal of the containers", lambda: not engine.containers())
    wait_for("end of the shim", lambda: not shims(deaf))
    wait_for("removal of the runs' files", lambda: not list((client.home / "data/client" / engine.driver).glob("*-*")))


def scenario_docker_ends_are_named(c):
    ends_are_named(c, Docker(c))


def scenario_podman_ends_are_named(c):
    ends_are_named(c, Podman(c))


def commands_and_limits(c, engine):
    client = boot(c, engine)
    attributes = c.api(f"/v1/node/{c.node(client)['ID']}")["Attributes"]
    assert attributes[f"driver.{engine.driver}.version"] == engine("version", "-f", "{{.Server.Version}}").strip()
    c.submit(job("box", engine.task(IDLE, block("resources", memory=32, memory_max=32))))
    (alloc,) = c.wait_running("box")

    def inside(script, **options):
        done = c.run("alloc", "exec", "-t=false", alloc["ID"], "/bin/sh", "-c", script, check=False, **options)
        return done.returncode, done.stdout, done.stderr

    assert inside("tr a-z A-Z; echo oops >&2; exit 5", stdin="typed\n") == (5, "TYPED\n", "oops\n")
    assert inside("seq 100000")[1].split() == [str(n + 1) for n in range(100000)]
    assert inside("cd /sys/fs/cgroup; cat memory.max memory/memory.limit_in_bytes")[1] == f"{32 << 20}\n"

    typed = f"stty rows 31 cols 99; {c.cli} alloc exec -t {alloc['ID']} /bin/sh -c 'until stty size | grep 99; do sleep 0.1; done; exit 4'"
    env = {**os.environ, "NOMAD_ADDR": c.servers[0].address}
    with subprocess.Popen(["script", "-qec", typed, "/dev/null"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as session:
        assert (session.wait(60), b"31 99" in session.stdout.read()) == (4, True)

    with subprocess.Popen([c.cli, "alloc", "exec", "-t=false", alloc["ID"], "/bin/sleep", "777"], stdin=subprocess.PIPE, env=env) as session:
        wait_for("the command", lambda: "777" in inside("ps")[1])
        session.kill()
    wait_for("end of the abandoned command", lambda: "777" not in inside("ps")[1])

    memory = c.api(f"/v1/client/allocation/{alloc['ID']}/stats")["Tasks"]["main"]["ResourceUsage"]["MemoryStats"]
    assert 0 < memory["Usage"] <= 32 << 20, memory

    if os.cpu_count() > 1:
        allowed = "grep Cpus_allowed_list /proc/1/status"
        before = inside(allowed)
        c.submit(job("pinned", task(IDLE, block("resources", cores=1))))
        wait_for("move off the reserved core", lambda: inside(allowed) != before)
        c.run("job", "stop", "-detach", "pinned")
        wait_for("move back", lambda: inside(allowed) == before)


def scenario_docker_commands_and_limits(c):
    commands_and_limits(c, Docker(c))


def scenario_podman_commands_and_limits(c):
    commands_and_limits(c, Podman(c))


def shares_the_allocation_network(c, engine, *settings):
    c.start_servers()
    engine.start()
    client = add_client(c, engine.plugin(*settings))
    network = block("network", block('port "http"', to=8080), block("dns", servers=["10.77.0.53"]), mode="bridge", hostname="inn")
    serve = "(hostname; grep -c inn /etc/hosts; grep nameserver /etc/resolv.conf) > /local/index.html; exec httpd -f -p 8080 -h /local"
    fetch = f"until /bin/busybox wget -qO- http://127.0.0.1:8080; do sleep 0.1; done; {IDLE}"
    c.submit(job("box", network, engine.task(serve), task(fetch, name="beside")))
    (alloc,) = c.wait_running("box")
    page = "inn\n1\nnameserver 10.77.0.53\n"
    assert wait_log(c, alloc, "nameserver", name="beside") == page
    assert http(f"http://{port(c, alloc)}").text == page

    client.stop()
    client.start()
    wait_for("restart", lambda: c.run("alloc", "restart", alloc["ID"], "main", check=False).returncode == 0)
    wait_for("second start", lambda: len(events(c, alloc, "Started")) == 2)
    assert wait_for("page", lambda: http(f"http://{port(c, alloc)}").text) == page
    c.run("job", "stop", "-detach", "box")
    wait_status(c, "box", "complete")
    wait_for("removal of all containers", lambda: not engine.containers())


def scenario_docker_shares_the_allocation_network(c):
    shares_the_allocation_network(c, Docker(c))


def scenario_docker_infra_image(c):
    engine = Docker(c).start()
    engine("import", "-c", 'CMD ["/bin/sleep", "3600"]', engine.root / "image.tar", "local/infra:1")
    engine.stop()
    shares_the_allocation_network(c, engine, 'infra_image = "local/infra:1"')
    assert "berth-pause" not in engine("images")


def scenario_podman_shares_the_allocation_network(c):
    shares_the_allocation_network(c, Podman(c))


def scenario_engine_comes_and_goes(c):
    engine = Docker(c).start()
    engine.stop()
    c.start_servers()
    client = add_client(c, engine.plugin())
    c.submit(job("box", QUICK_RESTART, engine.task("trap 'exit 7' TERM; echo up; sleep 3600 & wait")))
    holds("no driver without an engine", lambda: not is_healthy(c, client, engine) and not c.allocs("box"), 1)
    engine.start()
    (alloc,) = c.wait_running("box")
    wait_log(c, alloc, "up")

    engine.stop()
    wait_for("unhealthy driver", lambda: not is_healthy(c, client, engine))
    engine.start()
    wait_for("second start", lambda: logs(c, alloc) == "up\nup\n")
    assert [e["ExitCode"] for e in events(c, alloc, "Terminated")] == [7]

    # No attempt is left, so this start must wait for the engine.
    engine.stop()
    c.run("alloc", "restart", alloc["ID"])
    wait_for("word of the wait", lambda: any("Waiting" in e["DisplayMessage"] for e in events(c, alloc, "Driver")))
    engine.start()
    wait_for("third start", lambda: logs(c, alloc) == "up\n" * 3)
    assert len(engine.containers()) == 1

    # A stop does not need the engine.
    pid = engine("inspect", "-f", "{{.State.Pid}}", *engine.containers()).strip()
    engine.process.send_signal(signal.SIGSTOP)
    c.run("job", "stop", "-detach", "box")
    wait_status(c, "box", "complete")
    assert not alive(pid)
    engine.process.send_signal(signal.SIGCONT)
    wait_for("removal of the container", lambda: not engine.containers())


def scenario_engine_forgets_a_running_container(c):
    engine = Docker(c, "--live-restore")
    boot(c, engine)
    c.submit(job("box", NO_RETRY, engine.task(IDLE, network_mode="none")))
    c.wait_running("box")
    (container,) = engine.containers()
    pid = engine("inspect", "-f", "{{.State.Pid}}", container).strip()
    engine.stop()
    (engine.root / "data/containers" / container / "config.v2.json").write_text("")
    engine.start()
    wait_status(c, "box", "failed")
    assert not alive(pid), "the task is reported ended while its process lives"


def scenario_old_pause_images_are_removed(c):
    engine = Docker(c).start()
    for tag in ("unused", "used"):
        engine("import", "-m", tag, engine.root / "image.tar", f"berth-pause:{tag}")
    user = engine("create", "berth-pause:used", "true").strip()
    c.start_servers()
    add_client(c, engine.plugin(block("gc", block("dangling_containers", period="1s"))))
    c.submit(job("box", block("network", mode="bridge"), engine.task(IDLE)))
    c.wait_running("box")
    c.run("job", "stop", "-detach", "box")
    wait_for("removal of the job's containers", lambda: engine.containers() == [user])

    def tags():
        return set(engine("images", "--format", "{{.Tag}}", "berth-pause").split())

    (current,) = tags() - {"unused", "used"}
    wait_for("removal of the unused image", lambda: tags() == {current, "used"}, 20)
    engine("rm", user)
    wait_for("removal of the other", lambda: tags() == {current})


def scenario_agent_and_shim_killed(c):
    engine = Docker(c)
    client = boot(c, engine)
    for n, pause in enumerate((0, 0.02, 0.05, 0.1, 0.2, 0.4)):
        c.submit(job(f"box{n}", QUICK_RESTART, engine.task(f"echo up; {IDLE}")))
        time.sleep(pause)
        client.stop()
        client.start()
        (alloc,) = c.wait_running(f"box{n}")
        assert (wait_log(c, alloc, "up"), state(c, alloc)["Restarts"]) == ("up\n", 0)
    before = engine.containers()
    assert len(before) == 6

    (shim,) = shims(alloc)
    os.kill(shim, signal.SIGKILL)
    wait_for("second start", lambda: logs(c, alloc) == "up\nup\n")
    assert len(after := engine.containers()) == 6 and len(set(after) - set(before)) == 1


def scenario_only_own_strays_are_removed(c):
    engine = Docker(c)
    policy = block("gc", block("dangling_containers", period="1s", creation_grace="1s"))
    client = boot(c, engine, policy)
    c.submit(job("box", engine.task(IDLE)))
    c.wait_running("box")
    (own,) = engine.containers()
    other = add_client(c, engine.plugin(policy), on_hub=False)
    wait_for("healthy driver", lambda: is_healthy(c, other, engine))

    labels = json.loads(engine("inspect", "-f", "{{json .Config.Labels}}", own))
    assert str(client.home) in labels["berth.agent"]

    def plant(verb, name, agent):
        flags = [f"--label={k}={v}" for k, v in {**labels, "berth.agent": agent, "berth.run_id": name}.items()]
        return engine(*verb, *flags, f"--name={name}-{labels['com.hashicorp.nomad.alloc_id']}", IMAGE, "sleep", "3600").strip()

    foreign = plant(["run", "-d"], "foreign", "docker@elsewhere:/data")
    plant(["run", "-d"], "running", labels["berth.agent"])
    plant(["create"], "created", labels["berth.agent"])
    wait_for("removal of the strays", lambda: set(engine.containers()) == {own, foreign})
    holds("the others stay", lambda: set(engine.containers()) == {own, foreign})


def scenario_engine_behind_tls(c):
    cert, key = c.home / "cert.pem", c.home / "key.pem"
    sh("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=engine", "-addext", f"subjectAltName=IP:{HUB_IP}",
       "-keyout", key, "-out", cert)
    address = f"tcp://{HUB_IP}:2376"
    engine = Docker(c, "-H", address, "--tlsverify", "--tlscacert", cert, "--tlscert", cert, "--tlskey", key).start()
    c.start_servers()
    tls = block("tls", cert=str(cert), key=str(key), ca=str(cert))
    client = add_client(c, block('plugin "docker"', block("config", tls, endpoint=address)))
    c.submit(job("box", NO_RETRY, engine.task(COUNT)))
    (alloc,) = c.wait_running("box")
    wait_more_output(client, alloc)
    client.stop()
    (directory(client, alloc) / "main/local/enough").touch()
    engine("wait", *engine.containers())
    client.start()
    assert ending(c, "box")["ExitCode"] == 9
    *numbers, _, last = output(client, alloc).decode().split()
    assert numbers == [str(n + 1) for n in range(int(last))], "log lines lost or repeated"


def scenario_memory_per_container(c):
    def kib(pid, field):
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))

    engine = Docker(c)
    client = boot(c, engine)
    main = engine.task(f"seq 10000; {IDLE}", network_mode="none")
    c.submit(job("first", main))
    c.wait_running("first")
    before = kib(client.process.pid, "Anonymous")
    c.submit(job("more", main, count=10))
    allocs = c.wait_running("more", 10, 120)
    wait_for("all output", lambda: all(output(client, alloc).endswith(b"10000\n") for alloc in allocs))
    shim = sum(kib(pid, "Pss") for alloc in allocs for pid in shims(alloc)) // 10
    note(f"per container: {shim} KiB in its shim, {(kib(client.process.pid, 'Anonymous') - before) // 10} KiB in the agent")
    assert 0 < shim < 512  # The agent may be built with sanitizers, so its share is only noted.
