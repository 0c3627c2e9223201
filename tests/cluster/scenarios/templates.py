"""Templates on real agents: files, change modes, outages, and the sandbox."""

from __future__ import annotations

import json
import stat
import time
from pathlib import Path

from consul_agent import Consul
from jobspec import (
    IDLE, NO_RETRY, QUICK_UPDATE, Json, block, boot, holds, ids, job, lines, messages, port, put_variable, state, task,
    template, wait_log, wait_status, web,
)
from rig import Agent, Cluster, wait_for

VALUE = '{{ with nomadVar "nomad/jobs/app" }}{{ .value }}{{ end }}'


def task_file(client: Agent, alloc: Json, path: str) -> Path:
    return client.home / "data/alloc" / alloc["ID"] / "main" / path


def scenario_files_signals_and_scripts(c: Cluster) -> None:
    client = boot(c)
    put_variable(c, "nomad/jobs/app", value="one")
    script = block("change_script", command="/bin/sh", args=["-c", f"cat local/scripted >> {c.home}/heard"])
    scripted = block("template", script, block("wait", min="100ms", max="1s"), data=f"script {VALUE}\n", destination="local/scripted", change_mode="script", splay="0s")
    c.submit(job("app", task(
        f"trap 'cat local/deep/er/conf >> {c.home}/heard' HUP; echo up; while :; do sleep 0.1; done",
        template(f"signal {VALUE}\n", "local/deep/er/conf", change_mode="signal", change_signal="SIGHUP", perms="640", uid=1234, gid=4321),
        template('[[ env "NOMAD_TASK_NAME" ]] on [[ env "node.unique.name" ]] {{ as is }}', "$${NOMAD_ALLOC_DIR}/about", left_delimiter="[[", right_delimiter="]]"),
        template(VALUE, "local/first", once=True),
        scripted,
    )))
    (alloc,) = c.wait_running("app")
    wait_log(c, alloc, "up")
    assert task_file(client, alloc, "../alloc/about").read_text() == "main on c1 {{ as is }}"
    info = task_file(client, alloc, "local/deep/er/conf").stat()
    assert (stat.S_IMODE(info.st_mode), info.st_uid, info.st_gid) == (0o640, 1234, 4321)

    put_variable(c, "nomad/jobs/app", value="two")
    wait_for("signal and script", lambda: sorted(lines(c.home / "heard")) == ["script two", "signal two"], 20)
    assert task_file(client, alloc, "local/first").read_text() == "one"
    assert state(c, alloc)["Restarts"] == 0


def scenario_any_bytes_pass_through_env(c: Cluster) -> None:
    boot(c)
    secret = "a \"b\" \\n 'c' # $d ${e} é\nsecond line\t"
    put_variable(c, "nomad/jobs/app", value=secret)
    quoted = template('SECRET={{ with nomadVar "nomad/jobs/app" }}{{ .value.Value | toJSON }}{{ end }}', "secrets/env", env=True)
    c.submit(job("app", task(f'printf %s "$SECRET" > {c.home}/got; echo up; {IDLE}', quoted)))
    wait_log(c, c.wait_running("app")[0], "up")
    assert (c.home / "got").read_text() == secret

    put_variable(c, "nomad/jobs/bare", value='hunter2"')
    c.submit(job("bare", NO_RETRY, task(IDLE, template('A=1\nSECRET={{ (nomadVar "nomad/jobs/bare").value }}', "secrets/env", env=True))))
    (failed,) = wait_status(c, "bare", "failed")
    assert "line 2" in messages(c, failed) and "hunter2" not in json.dumps(state(c, failed)), messages(c, failed)


def scenario_outages_and_restarts_of_agents(c: Cluster) -> None:
    client = boot(c)
    server, starts = c.servers[0], c.home / "starts"
    put_variable(c, "nomad/jobs/app", value="one")
    env = template(f"VALUE={VALUE}\nAT={{{{ timestamp }}}}", "secrets/env", env=True)
    c.submit(job("app", block("restart", delay="1s"), task(f"echo $VALUE >> {starts}; until rm local/quit 2>/dev/null; do sleep 0.1; done", env)))
    (alloc,) = c.wait_running("app")
    wait_for("first start", lambda: lines(starts) == ["one"])

    time.sleep(1)
    client.stop()
    client.start()
    holds("no restart for an agent's", lambda: lines(starts) == ["one"], 4)

    client.stop()
    put_variable(c, "nomad/jobs/app", value="two")
    client.start()
    wait_for("restart for a change meanwhile", lambda: lines(starts) == ["one", "two"], 20)

    server.stop()
    client.stop()
    client.start()
    holds("the task outlives the server", lambda: lines(starts) == ["one", "two"])
    task_file(client, alloc, "local/quit").touch()
    wait_for("restart on the last render", lambda: lines(starts) == ["one", "two", "two"], 20)

    server.start()
    wait_for("server", lambda: c.api("/v1/status/leader"))
    put_variable(c, "nomad/jobs/app", value="three")
    wait_for("rendering again", lambda: lines(starts) == ["one", "two", "two", "three"], 30)
    assert ids(c.allocs("app")) == {alloc["ID"]}


def scenario_config_waits_for_a_service_that_is_gone(c: Cluster) -> None:
    boot(c)
    starts = c.home / "starts"
    c.submit(web("api", "v1", QUICK_UPDATE))
    first = port(c, c.wait_running("api")[0])
    env = template('{{ range nomadService "api" }}API={{ .Address }}:{{ .Port }}{{ end }}', "local/api.env", env=True)
    c.submit(job("app", NO_RETRY, task(f"echo ${{API}} >> {starts}; {IDLE}", env)))
    (alloc,) = c.wait_running("app")
    wait_for("first start", lambda: lines(starts) == [first])

    c.run("job", "stop", "-detach", "api")
    wait_for("event", lambda: all(word in messages(c, alloc) for word in ("${API}", "config.args[1]", "local/api.env")), 20)
    c.submit(web("api", "v2", QUICK_UPDATE))
    second = port(c, c.wait_running("api")[0])
    wait_for("second start", lambda: lines(starts) == [first, second], 20)
    assert ids(c.wait_running("app")) == {alloc["ID"]}


def scenario_sandbox_and_denylist(c: Cluster) -> None:
    boot(c, block("template", function_denylist=["sprig_*"]))
    (c.home / "host-secret").write_text("hunter2")
    plant = task(f"ln -s {c.home}/host-secret $NOMAD_ALLOC_DIR/link; ln -s {c.home} $NOMAD_ALLOC_DIR/out", block("lifecycle", hook="prestart"), name="plant")
    cases = {
        "absolute": (template(f'{{{{ file "{c.home}/host-secret" }}}}', "local/out"), "disable_file_sandbox"),
        "relative": (template('{{ file "../../../../../host-secret" }}', "local/out"), "leads out"),
        "source": (block("template", source="$${NOMAD_ALLOC_DIR}/link", destination="local/out"), "leads out"),
        "destination": (template("mine", "$${NOMAD_ALLOC_DIR}/out/host-secret"), "leads elsewhere"),
        "denied": (template('{{ sprig_upper "a" }}', "local/out"), "sprig_upper"),
    }
    for name, (spec, _) in cases.items():
        c.submit(job(name, NO_RETRY, plant, task(IDLE, spec)))
    for name, (_, cause) in cases.items():
        (alloc,) = wait_status(c, name, "failed")
        assert cause in messages(c, alloc), (name, messages(c, alloc))
    assert (c.home / "host-secret").read_text() == "hunter2"


def scenario_exec_task_sees_its_files(c: Cluster) -> None:
    boot(c)
    run = template("#!/bin/sh\ncat /secrets/word /alloc/shared /etc/app.conf; echo\nexec sleep 3600\n", "local/run", perms="755")
    files = [template("a", "$${NOMAD_SECRETS_DIR}/word"), template("b", "alloc/shared"), template("c", "/etc/app.conf")]
    c.submit(job("app", block('task "main"', block("config", command="/local/run"), run, *files, driver="exec")))
    assert wait_log(c, c.wait_running("app")[0], "\n") == "abc\n"


def scenario_consul_lookups(c: Cluster) -> None:
    consul = Consul(c).start()
    c.start_servers()
    client = c.add_client(top_hcl=consul.block())
    for name, tags in (("db1", ["primary"]), ("db2", ["replica"])):
        consul.api("agent/service/register", {"ID": name, "Name": "db", "Tags": tags, "Port": 5430 + int(name[-1])})
    text = "\n".join([
        '{{ key "app/name" }} {{ keyOrDefault "app/absent" "usual" }} {{ keyExists "app/absent" }}',
        '{{ range ls "app" }}{{ .Key }}={{ .Value }} {{ end }}| {{ range tree "app" }}{{ .Key }} {{ end }}',
        '{{ range service "primary.db@dc1" }}{{ .Port }}{{ end }} {{ len (service "db|any") }} {{ range services }}{{ .Name }} {{ end }}',
        "{{ with node }}{{ .Node.Node }}{{ end }} {{ range nodes }}{{ .Node }}{{ end }} {{ datacenters }}",
    ])
    c.submit(job("app", task(IDLE, template(text, "local/out", change_mode="noop")), count=3))
    waiting = wait_status(c, "app", "pending", 3)[0]
    wait_for("event naming the key", lambda: 'key "app/name"' in messages(c, waiting), 20)
    consul.api("kv/app/deep/er", 2)
    consul.api("kv/app/name", 1)
    file = task_file(client, c.wait_running("app", 3)[0], "local/out")
    expected = ["1 usual false", "name=1 | deep/er name ", "5431 2 consul db ", "hub hub [dc1]"]
    wait_for("whole file", lambda: lines(file) == expected, 20)

    consul.kill()
    holds("the file outlives Consul", lambda: lines(file) == expected)
    consul.start()
    consul.api("kv/app/name", 3)
    wait_for("rendering again", lambda: lines(file)[0] == "3 usual false", 40)
    assert all(state(c, alloc)["Restarts"] == 0 for alloc in c.wait_running("app", 3))
