"""What a task gets of its workload identities, and the task API."""

from __future__ import annotations

import base64
import json
import stat
import subprocess

from jobspec import IDLE, Json, block, boot, holds, job, lines, task, wait_log, wait_status
from rig import Cluster, wait_for


def claims_of(token: str) -> Json:
    return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))


def scenario_renewed_and_kept_through_a_restart(c: Cluster) -> None:
    client = boot(c)
    brief = block("identity", name="brief", aud=["a.example"], ttl="4s", file=True, filepath="local/brief.jwt", change_mode="signal", change_signal="SIGHUP")
    lasting = block("identity", name="lasting", aud=["b.example"], ttl="1h", env=True, file=True, change_mode="restart")
    script = f"trap 'echo $(cat local/brief.jwt) >> {c.home}/renewed' HUP; echo $NOMAD_TOKEN_lasting >> {c.home}/starts; while :; do sleep 0.1; done"
    for name in ("starts", "renewed"):
        (c.home / name).touch()
        (c.home / name).chmod(0o666)
    c.submit(job("app", task(script, brief, lasting, 'user = "nobody"')))
    (alloc,) = c.wait_running("app")
    (token,) = wait_for("start", lambda: lines(c.home / "starts"))
    assert (claims_of(token)["nomad_allocation_id"], claims_of(token)["nomad_task"]) == (alloc["ID"], "main")
    file = client.home / "data/alloc" / alloc["ID"] / "main/secrets/nomad_lasting.jwt"
    assert (file.read_text(), file.owner(), stat.S_IMODE(file.stat().st_mode)) == (token, "nobody", 0o600)

    client.stop()
    client.start()
    renewed = wait_for("renewals", lambda: len(found := lines(c.home / "renewed")) >= 3 and found, 30)
    assert claims_of(renewed[0])["exp"] < claims_of(renewed[-1])["exp"]
    holds("the lasting one is kept", lambda: lines(c.home / "starts") == [token] and file.read_text() == token, 1)


def scenario_task_api(c: Cluster) -> None:
    client = boot(c)
    call = 'curl -s --unix-socket $NOMAD_SECRETS_DIR/api.sock -H "Authorization: Bearer $NOMAD_TOKEN" localhost/v1/job/app/summary'
    c.submit(job("app", task(f"echo $NOMAD_TOKEN > /local/token; {call}; {IDLE}", block("identity", env=True), driver="exec")))
    c.submit(job("other", task(IDLE)))
    (alloc,), (other,) = c.wait_running("app"), c.wait_running("other")
    wait_log(c, alloc, '"JobID":"app"')
    token = (client.home / "data/alloc" / alloc["ID"] / "main/local/token").read_text().strip()

    def status(bearer: str) -> str:
        header = ["-H", f"X-Nomad-Token: {bearer}"] if bearer else []
        command = ["curl", "-s", "-o", "/dev/null", "-w", "%{http_code}", "--unix-socket", "api.sock", *header, "localhost/v1/client/metadata"]
        return subprocess.run(command, cwd=client.home / "data/alloc" / other["ID"] / "main/secrets", capture_output=True, text=True).stdout

    assert [status(token), status(""), status(token[:-8] + "AAAAAAAA")] == ["200", "401", "403"]
    client.stop()
    client.start()
    wait_for("socket after a restart", lambda: status(token) == "200", 20)
    c.run("job", "stop", "-detach", "app")
    wait_status(c, "app", "complete")
    assert status(token) == "403"
