"""Reaching into tasks through any agent: commands, actions, followed logs and statistics."""

import base64
import fcntl
import hashlib
import json
import os
import pty
import random
import re
import select
import socket
import struct
import subprocess
import termios
import urllib.parse

from jobspec import IDLE, alive, block, boot, events, http, job, lines, task, wait_log
from rig import wait_for

HANDSHAKE = {"Upgrade": "websocket", "Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ=="}


def environment(agent):
    return {**os.environ, "NOMAD_ADDR": agent.address, "CHECKPOINT_DISABLE": "1"}


def idle(c, *nested):
    c.submit(job("web", task(IDLE, block("env", GREETING="hello"), *nested)))
    return c.wait_running("web")[0]


def exec_path(alloc, *command):
    return f"/v1/client/allocation/{alloc['ID']}/exec?" + urllib.parse.urlencode({"task": "main", "command": json.dumps(command)})


class WebSocket:
    def __init__(self, agent, path):
        self.socket = socket.create_connection((agent.ip, 4646), 30)
        headers = {**HANDSHAKE, "Connection": "Upgrade", "Host": f"{agent.ip}:4646", "Origin": agent.address}
        self.socket.sendall((f"GET {path} HTTP/1.1\r\n" + "".join(f"{k}: {v}\r\n" for k, v in headers.items()) + "\r\n").encode())
        self.reader = self.socket.makefile("rb")
        head = b"".join(iter(self.reader.readline, b"\r\n"))
        assert head.startswith(b"HTTP/1.1 101") and b"s3pPLMBiTxaQ9kYGzzhZRbK+xOo=" in head, head

    def send(self, message):
        payload = json.dumps(message).encode()
        assert len(payload) < 126
        self.socket.sendall(bytes([0x81, 0x80 | len(payload), 0, 0, 0, 0]) + payload)

    def messages(self):
        while (head := self.reader.read(2)) and head[0] != 0x88:
            size = int.from_bytes(self.reader.read(2 if head[1] == 126 else 8), "big") if head[1] > 125 else head[1]
            yield json.loads(self.reader.read(size))


class Terminal:
    """The command line, on a terminal of its own."""

    def __init__(self, c, *argv):
        self.master, self.slave = pty.openpty()
        self.resize(31, 97)
        self.modes, self.seen = termios.tcgetattr(self.slave), ""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.process = subprocess.Popen(["setsid", "--ctty", c.cli, *argv], env=environment(c.servers[0]), **streams)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, text):
        os.write(self.master, text.encode())

    def expect(self, text, typing=""):
        def shown():
            self.type(typing)
            while select.select([self.master], [], [], 0.1)[0]:
                self.seen += os.read(self.master, 4096).decode()
            return text in self.seen

        wait_for(f"{text!r} on the terminal", shown, 30)


def scenario_exec_through_any_agent(c):
    home = boot(c)
    alloc = idle(c)
    other = c.add_client()
    script = "echo $GREETING $1; cat; echo problem >&2; exit 7"
    for agent in (c.servers[0], home, other):
        done = c.run("alloc", "exec", "-address", agent.address, alloc["ID"][:8], "sh", "-c", script, "sh", "-job & é", stdin="piped\n", check=False)
        assert (done.stdout, done.stderr, done.returncode) == ("hello -job & é\npiped\n", "problem\n", 7), done

    assert c.run("exec", "-i=false", "-job", "-group", "app", "-task", "main", "web", "cat", stdin="unsent").stdout == ""
    assert c.run("exec", alloc["ID"], "sh", "-c", "kill -9 $$", check=False).returncode == 137
    for argv, named in ((["-task", "absent", alloc["ID"], "true"], "absent"), ([alloc["ID"], "no-such-program"], "no-such-program")):
        done = c.run("exec", *argv, check=False)
        assert done.returncode != 0 and named in done.stderr, done

    session = WebSocket(other, exec_path(alloc, "tr", "a-z", "A-Z") + "&ws_handshake=true")
    for message in ({"version": 1, "auth_token": ""}, {}, {"stdin": {"data": "YWJj"}}, {"stdin": {"close": True}}):
        session.send(message)
    heard = list(session.messages())
    assert b"".join(base64.b64decode(m.get("stdout", {}).get("data", "")) for m in heard) == b"ABC"
    assert heard[-1] in ({"exited": True, "result": result} for result in ({"exit_code": 0}, {})), heard  # Nomad omits a 0.


def scenario_isolated_tasks_are_reached_too(c):
    c.start_docker()
    c.start_servers()
    c.add_client(on_hub=True)
    drivers = ("docker", "exec")
    c.submit(job("web", *(task(f"echo {d} > /local/name; echo up; {IDLE}", name=d, driver=d) for d in drivers)))
    (alloc,) = c.wait_running("web")
    for driver in drivers:
        wait_log(c, alloc, "up", name=driver)
        done = c.run("exec", "-task", driver, alloc["ID"], "sh", "-c", "cat /local/name -; exit 4", stdin="x" * 300_000, check=False)
        assert done.returncode == 4 and done.stdout == f"{driver}\n" + "x" * 300_000, done.stderr
        terminal = Terminal(c, "exec", "-task", driver, alloc["ID"], "env", "PS1=ready>", "/bin/sh")
        terminal.expect("ready>")
        terminal.expect("31 97", typing="stty size\r")
        terminal.type("exit 5\r")
        assert terminal.process.wait(30) == 5
        usage = c.api(f"/v1/client/allocation/{alloc['ID']}/stats")["Tasks"][driver]["ResourceUsage"]
        assert usage["MemoryStats"]["Usage"] > 0 and "Percent" in usage["CpuStats"]["Measured"], usage


def scenario_exec_moves_large_streams(c):
    boot(c)
    alloc = idle(c)
    other = c.add_client()
    data = random.Random(1).randbytes(12 << 20)
    done = subprocess.run([c.cli, "exec", alloc["ID"], "cat"], input=data, capture_output=True, env=environment(other), timeout=120)
    assert done.returncode == 0 and hashlib.sha256(done.stdout).digest() == hashlib.sha256(data).digest(), done.stderr

    with open("/dev/zero", "rb") as endless:
        done = subprocess.run([c.cli, "exec", alloc["ID"], "head", "-c", "1000000"], stdin=endless, capture_output=True, env=environment(other), timeout=120)
    assert (done.returncode, len(done.stdout)) == (0, 1_000_000), done.stderr


def scenario_exec_is_held_by_its_reader_and_ends_with_it(c):
    home = boot(c)
    alloc = idle(c)
    pid_file = c.home / "pid"
    session = WebSocket(c.servers[0], exec_path(alloc, "sh", "-c", f"echo $$ > {pid_file}; exec yes"))
    (pid,) = wait_for("process ID", lambda: lines(pid_file))
    counts = []

    def stalled():
        with open(f"/proc/{pid}/io") as io:
            counts.append(int(re.search(r"wchar: (\d+)", io.read())[1]))
        return len(counts) > 5 and counts[-1] == counts[-6] > 0

    wait_for("stall of the writer", stalled)
    assert counts[-1] < 64 << 20
    assert c.run("exec", alloc["ID"], "echo", "served").stdout == "served\n"
    session.reader.close()
    session.socket.close()
    wait_for("end of the command", lambda: not alive(pid))

    argv = [c.cli, "exec", "-i=false", alloc["ID"], "sh", "-c", "echo up; sleep 3600"]
    command = subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment(c.servers[0]))
    assert command.stdout.readline() == b"up\n"
    home.stop()
    assert command.wait(30) == 1 and command.stderr.read()


def scenario_exec_with_a_terminal(c):
    boot(c)
    alloc = idle(c)
    terminal = Terminal(c, "alloc", "exec", alloc["ID"], "env", "PS1=ready>", "/bin/sh")
    terminal.expect("ready>")
    terminal.expect("31 97", typing="stty size\r")
    terminal.resize(40, 120)
    terminal.expect("40 120", typing="stty size\r")
    terminal.type("sh -c 'echo $((6 * 7))go; exec sleep 3600'\r")
    terminal.expect("42go")
    terminal.type("\x03")
    terminal.expect("56back", typing="echo $((7 * 8))back\r")
    terminal.type("exit 5\r")
    assert terminal.process.wait(30) == 5
    assert termios.tcgetattr(terminal.slave) == terminal.modes

    terminal = Terminal(c, "alloc", "exec", "-t", "-e", "%", alloc["ID"], "sh", "-c", "echo up; exec tr a-z A-Z")
    terminal.expect("up")
    terminal.type("~.one\r%%two\r")
    terminal.expect("~.ONE")
    terminal.expect("%TWO")
    terminal.type("%.")
    assert terminal.process.wait(30) != 0
    assert termios.tcgetattr(terminal.slave) == terminal.modes


def scenario_exec_refusals(c):
    home = boot(c)
    alloc = idle(c)
    marker = c.home / "ran"
    path = exec_path(alloc, "touch", str(marker))
    for agent in (c.servers[0], home):
        assert http(agent.address + path, headers={**HANDSHAKE, "Origin": "http://elsewhere.example"}).status == 403
        assert http(agent.address + path).status == 400
        assert http(agent.address + exec_path(alloc), headers=HANDSHAKE).status == 400

    c.add_client("disable_remote_exec = true")
    pinned = block("constraint", attribute="${node.unique.name}", value="c2")
    c.submit(job("closed", pinned, task(IDLE, block('action "mark"', command="touch", args=[str(marker)]))))
    (closed,) = c.wait_running("closed")
    for argv in (["exec", closed["ID"], "touch", str(marker)], ["action", "-job", "closed", "-alloc", closed["ID"], "mark"]):
        done = c.run(*argv, check=False)
        assert done.returncode == 1 and "disable_remote_exec" in done.stderr, done
    assert not marker.exists()


def scenario_job_action(c):
    home = boot(c)
    args = ["-c", "echo $GREETING; exit 3"]
    alloc = idle(c, block('action "greet"', command="/bin/sh", args=args))
    listed = {"Name": "greet", "Command": "/bin/sh", "Args": args, "TaskName": "main", "TaskGroupName": "app"}
    assert home.api("/v1/job/web/actions") == [listed]

    for argv in (["job", "action", "-group", "app", "-task", "main"], ["action", "-address", home.address, "-alloc", alloc["ID"][:8]]):
        done = c.run(*argv, "-job", "web", "greet", check=False)
        assert (done.stdout, done.returncode) == ("hello\n", 3), done
    done = c.run("action", "-job", "web", "-alloc", alloc["ID"], "absent", check=False)
    assert done.returncode == 1 and "absent" in done.stderr, done
    assert http(f"{home.address}/v1/job/other/action?action=greet&task=main&allocID={alloc['ID']}", headers=HANDSHAKE).status == 400


def scenario_followed_log_crosses_rotations_and_restarts(c):
    boot(c)
    script = f"until [ -e {c.home}/go ]; do sleep 0.1; done; seq 300000; {IDLE}"
    c.submit(job("chatty", task(f"echo start; {script}", block("logs", max_files=10, max_file_size=1))))
    (alloc,) = c.wait_running("chatty")
    wait_log(c, alloc, "start")
    other = c.add_client()
    output = c.home / "followed"
    with output.open("wb") as file:
        command = subprocess.Popen([c.cli, "alloc", "logs", "-f", "-stdout", alloc["ID"], "main"], stdout=file, env=environment(other))
    wait_for("first line", lambda: output.read_text() == "start\n")
    (c.home / "go").touch()
    one_run = "start\n" + "".join(f"{n + 1}\n" for n in range(300_000))
    for runs in (1, 2):
        wait_for(f"output of {runs} run(s)", lambda runs=runs: output.read_text() == one_run * runs)
        c.run("alloc", "restart", alloc["ID"])
        wait_for("restart", lambda runs=runs: len(events(c, alloc, "Restarting")) >= runs)
    wait_for("output of 3 runs", lambda: output.read_text() == one_run * 3)
    command.terminate()


def scenario_statistics(c):
    home = boot(c)
    hog = "exec python3 -c 'import time\nheld = b\"x\" * (64 << 20)\nprint(\"held\", flush=True)\nwhile True: sum(range(10**5)); time.sleep(0.005)'"
    c.submit(job("web", task(hog), task(IDLE, name="idle")))
    (alloc,) = c.wait_running("web")
    wait_log(c, alloc, "held")
    other = c.add_client()

    def memory(usage):
        return max(usage["ResourceUsage"]["MemoryStats"][name] for name in ("RSS", "Usage"))

    for agent in (c.servers[0], home, other):
        def busy(agent=agent):
            stats = agent.api(f"/v1/client/allocation/{alloc['ID']}/stats")
            return len(stats["Tasks"]) == 2 and stats["Tasks"]["main"]["ResourceUsage"]["CpuStats"]["TotalTicks"] > 0 and stats

        stats = wait_for("CPU use", busy)
        assert memory(stats["Tasks"]["idle"]) < 64 << 20 <= memory(stats["Tasks"]["main"]) <= memory(stats)
        host = agent.api(f"/v1/client/stats?node_id={alloc['NodeID']}")
        assert len(host["CPU"]) == os.cpu_count() and host["Uptime"] > 0
        assert 64 << 20 < host["Memory"]["Used"] < host["Memory"]["Total"]
        assert 0 < host["AllocDirStats"]["Used"] <= host["AllocDirStats"]["Size"]

    shown = c.run("alloc", "status", "-stats", alloc["ID"]).stdout
    assert re.search(r"\d+/100 MHz +\d\d(\.\d)? MiB/300 MiB", shown) and "Memory Stats" in shown and "CPU Stats" in shown, shown
    shown = c.run("node", "status", "-stats", alloc["NodeID"]).stdout
    for title in ("Uptime", "Allocation Resource Utilization", "Host Resource Utilization", "CPU Stats", "Memory Stats"):
        assert title in shown, shown
    assert re.search(r"Driver Status += .*raw_exec", shown), shown
    assert re.search(r"raw_exec +true +true", c.run("node", "status", "-verbose", alloc["NodeID"]).stdout)

    home.stop()
    assert "running" in c.run("alloc", "status", alloc["ID"]).stdout
