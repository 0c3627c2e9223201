"""Images and container options, with real engines and Debian's docker-registry on loopback."""

import base64
import json
import os
import signal
import socket
import subprocess

from engines import Docker, Podman, boot
from jobspec import IDLE, NO_RETRY, block, events, holds, http, ids, job, logs, port, state, wait_deployment, wait_status
from rig import HUB_IP, sh, wait_for

REGISTRY = "127.0.0.1:5000"
PRIVATE = f"{REGISTRY}/team/app:1"
PASSWORD = "s3cret???>>>"  # In base64 it has the characters in which the two alphabets differ.
PASSWORD_HASH = "$2y$04$AyxdgAiaamPPmQF2eLopDuaFtnwHWVcaq4Yrn6sCPZflsZiBpfu3u"
LOGIN = block("auth", username="ada", password=PASSWORD)


def write_login_file(file, content):
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(content))


def stored_login(password=PASSWORD):
    return {"auths": {REGISTRY: {"auth": base64.b64encode(f"ada:{password}".encode()).decode()}}}


def start_registry(c, private=True):
    (c.home / "htpasswd").write_text(f"ada:{PASSWORD_HASH}\n")
    config = {"version": 0.1, "http": {"addr": REGISTRY}, "storage": {"filesystem": {"rootdirectory": f"{c.home}/registry"}}}
    if private:
        config["auth"] = {"htpasswd": {"realm": "test", "path": f"{c.home}/htpasswd"}}
    (c.home / "registry.yml").write_text(json.dumps(config))
    with (c.home / "registry.log").open("wb") as log:
        registry = subprocess.Popen(["docker-registry", "serve", c.home / "registry.yml"], stdout=log, stderr=log)
    wait_for("registry", lambda: http(f"http://{REGISTRY}/").status == 200)
    return registry


def publish(c, engine, name=PRIVATE, version="one"):
    """Leaves an image whose $VERSION is `version` in the registry, and not in the engine."""
    write_login_file(c.home / "pusher/config.json", stored_login())
    engine("import", "--change", f"ENV VERSION={version}", engine.root / "image.tar", name)
    engine("--config", c.home / "pusher", "push", name)
    engine("rmi", name)


def serve_saved_image(c, engine):
    """Offers the image saved:1 as http://127.0.0.1:8000/saved.tar."""
    engine("import", "--change", "ENV VERSION=saved", engine.root / "image.tar", "saved:1")
    (site := c.home / "site").mkdir()
    engine("save", "-o", site / "saved.tar", "saved:1")
    engine("rmi", "saved:1")
    sh("/bin/busybox", "httpd", "-p", "127.0.0.1:8000", "-h", site)


def install_helper(c, name, script):
    (directory := c.home / "bin").mkdir(exist_ok=True)
    (helper := directory / f"docker-credential-{name}").write_text(f"#!/bin/sh\n{script}\n")
    helper.chmod(0o755)
    os.environ["PATH"] += f":{directory}"


def answer(password=PASSWORD):
    """A helper's script that knows the one registry."""
    return f"""[ "$1 $(cat)" = "get {REGISTRY}" ] && echo '{json.dumps({"Username": "ada", "Secret": password})}'"""


def submit(c, name, image, *in_config, script="echo $VERSION", in_task=(), in_group=(), driver="docker", count=1, **config):
    config = block("config", *in_config, image=image, command="/bin/sh", args=["-c", script], **config)
    main = block('task "main"', config, *in_task, driver=driver, kill_timeout="1s")
    c.submit(job(name, NO_RETRY, main, *in_group, kind="batch", count=count))


def output_of(c, name, *args, **options):
    submit(c, name, *args, **options)
    (alloc,) = wait_for(f"end of {name}", lambda: c.allocs(name, "complete") or c.allocs(name, "failed"))
    assert alloc["ClientStatus"] == "complete", [event["DisplayMessage"] for event in state(c, alloc)["Events"]]
    return logs(c, alloc).strip()


def failure_of(c, name, *args, **options):
    submit(c, name, *args, **options)
    (alloc,) = wait_status(c, name, "failed")
    (event,) = events(c, alloc, "Driver Failure")
    return event["DisplayMessage"]


def names(engine):
    return set(engine("images", "--format", "{{.Repository}}:{{.Tag}}").split())


def scenario_pull_with_a_login(c):
    client = boot(c, engine := Docker(c))
    start_registry(c)
    publish(c, engine)
    assert f'cannot pull "{PRIVATE}"' in failure_of(c, "anonymous", PRIVATE)
    wrong = failure_of(c, "wrong", PRIVATE, block("auth", username="ada", password="guess-42"))
    assert "guess-42" not in wrong and "nauthorized" in wrong, wrong
    assert "manifest unknown" in failure_of(c, "missing", f"{REGISTRY}/team/app:2", LOGIN)

    assert output_of(c, "right", f"https://{PRIVATE}", LOGIN) == "one"
    (event,) = events(c, c.allocs("right")[0], "Driver")
    assert (event["DisplayMessage"], event["Details"]["image"]) == ("Downloading image", PRIVATE)
    assert PASSWORD not in (client.home / "agent.log").read_text()


def scenario_each_source_of_logins(c):
    install_helper(c, "good", answer())
    install_helper(c, "unaware", "echo credentials not found in native keychain; exit 1")
    install_helper(c, "fallback", f"[ -e {c.home}/fall-back ] || {{ echo vault is sealed >&2; exit 3; }}; {answer()}")
    file = c.home / "logins/config.json"
    boot(c, engine := Docker(c), block("auth", config=str(file), helper="fallback"))
    start_registry(c)
    publish(c, engine)
    assert str(file) in failure_of(c, "no-file", PRIVATE)
    assert output_of(c, "inline", PRIVATE, LOGIN) == "one"

    for name, content in {
        "auths": stored_login(),
        "cred-helpers": {"auths": {REGISTRY: {}}, "credHelpers": {REGISTRY: "good"}, "credsStore": "absent"},
        "creds-store": {"credsStore": "good"},
    }.items():
        write_login_file(file, content)
        assert output_of(c, name, PRIVATE, force_pull=True) == "one"

    write_login_file(file, {"credsStore": "unaware"})
    assert "vault is sealed" in failure_of(c, "sealed", PRIVATE, force_pull=True)
    (c.home / "fall-back").touch()
    assert output_of(c, "helper", PRIVATE, force_pull=True) == "one"


def scenario_latest_is_pulled_and_soft_fail_needs_no_login(c):
    install_helper(c, "broken", "exit 1")
    boot(c, engine := Docker(c), block("auth", helper="broken"))
    start_registry(c, private=False)
    latest = f"{REGISTRY}/team/app"
    publish(c, engine, latest)
    assert "docker-credential-broken" in failure_of(c, "strict", latest)
    assert output_of(c, "first", latest, auth_soft_fail=True) == "one"
    older = engine("images", "-q", latest).strip()
    publish(c, engine, latest, "two")
    engine("tag", older, latest)
    assert output_of(c, "second", latest, auth_soft_fail=True) == "two"


def scenario_one_pull_is_shared(c):
    install_helper(c, "slow", f"echo >> {c.home}/asked; until [ -e {c.home}/go ]; do sleep 0.1; done; {answer()}")
    boot(c, engine := Docker(c), block("auth", helper="slow"))
    start_registry(c)
    publish(c, engine)
    submit(c, "many", PRIVATE, count=4)
    submit(c, "quitter", PRIVATE)
    for name, count in (("many", 4), ("quitter", 1)):
        wait_for(f"{name} waiting", lambda: sum(bool(events(c, a, "Driver")) for a in c.allocs(name)) == count)
    c.run("job", "stop", "-detach", "quitter")
    wait_status(c, "quitter", "complete")
    (c.home / "go").touch()
    wait_status(c, "many", "complete", 4)
    assert (c.home / "asked").read_text() == "\n"
    downloads = [line for line in (c.home / "registry.log").read_text().splitlines() if '"GET /v2/team/app/blobs/' in line]
    assert len(downloads) == 1, downloads  # The image's configuration: the engine has its layer already.


def scenario_pull_is_retried_and_times_out(c):
    boot(c, Docker(c))
    submit(c, "refused", PRIVATE)
    (alloc,) = wait_status(c, "refused", "failed")
    assert sum("again" in event["DisplayMessage"] for event in events(c, alloc, "Driver")) == 2
    assert "connection refused" in events(c, alloc, "Driver Failure")[0]["DisplayMessage"]
    with socket.create_server(("127.0.0.1", 5000)):
        assert "image_pull_timeout of 1s" in failure_of(c, "silent", PRIVATE, image_pull_timeout="1s")


def scenario_only_its_own_unused_images_are_removed(c):
    client = boot(c, engine := Docker(c), block("gc", image_delay="1s"))
    start_registry(c, private=False)
    publish(c, engine)
    submit(c, "user", PRIVATE, script=IDLE)
    c.wait_running("user")
    assert output_of(c, "brief", PRIVATE) == "one"
    assert output_of(c, "local", engine.image) == ""
    client.stop()
    client.start()
    holds("an image in use stays", lambda: PRIVATE in names(engine))
    c.run("job", "stop", "-detach", "user")
    wait_for("removal of the image", lambda: names(engine) == {engine.image})


def scenario_load_from_an_artifact(c):
    boot(c, engine := Docker(c))
    serve_saved_image(c, engine)
    artifact = block("artifact", block("options", archive=False), source="http://127.0.0.1:8000/saved.tar")
    assert "no such file" in failure_of(c, "absent", "saved:1", load="saved.tar")
    assert output_of(c, "loaded", "saved:1", load="saved.tar", in_task=[artifact]) == "saved"
    assert 'holds "saved:1"' in failure_of(c, "other", "other:1", load="saved.tar", in_task=[artifact])


def scenario_podman_pulls_and_loads(c):
    start_registry(c)
    publish(c, pusher := Docker(c).start())
    publish(c, pusher, f"{REGISTRY}/open/app:1", "two")
    serve_saved_image(c, pusher)
    pusher.stop()
    pusher.root.rename(c.home / "pusher-engine")
    (c.home / "registries.conf").write_text(f'[[registry]]\nlocation = "{REGISTRY}/open"\ninsecure = true\n')
    os.environ["CONTAINERS_REGISTRIES_CONF"] = str(c.home / "registries.conf")
    boot(c, Podman(c))
    podman = {"driver": "podman", "network_mode": "host"}
    assert "cannot pull" in failure_of(c, "anonymous", PRIVATE, block("auth", tls_verify=False), **podman)
    login = block("auth", username="ada", password=PASSWORD, tls_verify=False)
    assert output_of(c, "unverified", f"docker://{PRIVATE}", login, **podman) == "one"
    assert output_of(c, "trusted", f"{REGISTRY}/open/app:1", LOGIN, **podman) == "two"

    artifact = block("artifact", source="http://127.0.0.1:8000/saved.tar?archive=false")
    assert output_of(c, "archive", "docker-archive:local/saved.tar", in_task=[artifact], **podman) == "saved"


def scenario_defaults_are_safe(c):
    boot(c, engine := Docker(c))
    assert "allow_privileged" in failure_of(c, "privileged", engine.image, privileged=True)
    assert "allow_caps" in failure_of(c, "capable", engine.image, cap_add=["sys_admin"])
    assert "enabled = true" in failure_of(c, "host-path", engine.image, volumes=[f"{c.home}:/host"])
    assert output_of(c, "plain", engine.image, script="grep CapEff /proc/self/status").split()[1] == "00000000a80405fb"


PROBE = (
    "echo $(hostname) $(pwd) $(ulimit -n) $(cat /proc/sys/net/core/somaxconn) $(grep -c 10.9.8.7.db /etc/hosts)"
    " $(grep -c 10.9.8.1 /etc/resolv.conf) $(df -k /dev/shm | awk 'END {print $2}') $(cat /conf/a);"
    " touch /x 2>/dev/null || touch /scratch/x && echo scratch"
)


def options_take_effect(c, engine, **own):
    boot(c, engine)
    group = block("network", block("dns", servers=["10.9.8.1"]))
    lines = output_of(
        c, "options", engine.image, script=f"echo shared > /local/a; {PROBE}", driver=engine.driver, in_group=[group],
        hostname="box", ulimit={"nofile": "100:200", "nproc": 500}, sysctl={"net.core.somaxconn": "77"}, extra_hosts=["db:10.9.8.7"],
        volumes=["local:/conf:ro"], readonly_rootfs=True, cpu_hard_limit=True, pids_limit=50, cap_drop=["all"], **own,
    )
    assert lines == "box /local 100 77 1 1 2048 shared\nscratch", lines


def scenario_docker_options_take_effect(c):
    options_take_effect(c, Docker(c), work_dir="/local", shm_size=2 << 20, mounts=[{"type": "tmpfs", "target": "/scratch"}])


def scenario_podman_options_take_effect(c):
    options_take_effect(c, Podman(c), working_dir="/local", shm_size="2m", tmpfs=["/scratch"])


def scenario_names_and_seccomp_in_a_bridge_network(c):
    boot(c, engine := Docker(c))
    profile = {"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["mkdir", "mkdirat"], "action": "SCMP_ACT_ERRNO"}]}
    (c.home / "profile.json").write_text(json.dumps(profile))
    lines = output_of(
        c, "bridged", engine.image, script="cat /etc/resolv.conf; tail -n 1 /etc/hosts; mkdir /local/d || echo filtered",
        in_group=[block("network", mode="bridge")], dns_servers=["${attr.unique.network.ip-address}"],
        extra_hosts=["db:10.9.8.7"], security_opt=[f"seccomp={c.home}/profile.json"],
    )
    assert lines == f"nameserver {HUB_IP}\n10.9.8.7 db\nfiltered", lines


def scenario_port_map_and_limits(c):
    boot(c, engine := Docker(c))
    resources = block("resources", block("network", block('port "http"')), cpu=250, memory=32)
    script = "echo $NOMAD_PORT_http > /local/index.html; exec httpd -f -p 8080 -h /local"
    submit(c, "old", engine.image, block("port_map", http=8080), script=script, in_task=[resources], memory_hard_limit=48)
    (alloc,) = c.wait_running("old")
    (network,) = c.api(f"/v1/allocation/{alloc['ID']}")["AllocatedResources"]["Tasks"]["main"]["Networks"]
    assert wait_for("page", lambda: http(f"http://{network['IP']}:{network['DynamicPorts'][0]['Value']}").text) == "8080\n"
    host = json.loads(engine("inspect", f"main-{alloc['ID']}"))[0]["HostConfig"]
    assert (host["Memory"], host["MemoryReservation"], host["CpuShares"]) == (48 << 20, 32 << 20, 250)


def scenario_image_is_pulled_first(c):
    boot(c, engine := Docker(c))
    registry = start_registry(c, private=False)
    for version in ("1", "2"):
        publish(c, engine, f"{REGISTRY}/app:{version}", version)

    def spec(version):
        serve = "echo $VERSION > /local/index.html; exec httpd -f -p 8080 -h /local"
        config = block("config", image=f"{REGISTRY}/app:{version}", network_mode="host", command="/bin/sh", args=["-c", serve])
        return job("site", NO_RETRY, block("update", min_healthy_time="1s", auto_revert=True),
                   block("network", block('port "http"', static=8080)), block('task "main"', config, driver="docker", kill_timeout="1s"))

    c.run("job", "run", "-", stdin=spec("1"))
    (old,) = c.wait_running("site")
    url = f"http://{port(c, old)}"

    failed = c.run("job", "run", "-", stdin=spec("absent"), check=False)
    assert failed.returncode == 1
    (lost_cause,) = c.allocs("site", "failed")
    assert f"allocation {old['ID'][:8]} keeps running" in events(c, lost_cause, "Driver Failure")[0]["DisplayMessage"]
    wait_deployment(c, "site", 2)
    assert ids(c.allocs("site", "running")) == {old["ID"]} and not events(c, old, "Killing")

    registry.send_signal(signal.SIGSTOP)
    c.submit(spec("2"))
    (fresh,) = wait_status(c, "site", "pending")
    wait_for("start of the pull", lambda: events(c, fresh, "Driver"))
    holds("the old version serves while the pull hangs", lambda: http(url).text == "1\n", 2)
    registry.send_signal(signal.SIGCONT)
    wait_deployment(c, "site", 3)
    assert http(url).text == "2\n"
