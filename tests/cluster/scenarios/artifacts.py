"""Artifacts from HTTP, HTTPS and git servers on loopback."""

import base64
import gzip
import hashlib
import io
import os
import pwd
import ssl
import subprocess
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from jobspec import IDLE, NO_RETRY, alive, block, events, job, logs, state, task, wait_status
from rig import sh, wait_for


class Site:
    """Serves `files`. A number is a status, a string a redirect, and a function gives any of these."""

    def __init__(self, files, tls=None):
        self.requests = []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.requests.append((self.path, self.headers))
                answer = files.get(self.path.partition("?")[0], 404)
                answer = answer() if callable(answer) else answer
                self.send_response({bytes: 200, str: 302}.get(type(answer), answer))
                if isinstance(answer, str):
                    self.send_header("Location", answer)
                self.end_headers()
                self.wfile.write(answer if isinstance(answer, bytes) else b"")

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.handle_error = lambda *_: None  # Clients hang up on purpose.
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"

    def count(self, path):
        return sum(asked == path for asked, _ in self.requests)


def tar(entries, compression="gz"):
    """Bytes make a file and a string a symbolic link."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, content in entries.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname, content = tarfile.SYMTYPE, content, b""
            info.size, info.mode = len(content), 0o755
            archive.addfile(info, io.BytesIO(content))
    return packed.getvalue()


def zipped(entries):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return packed.getvalue()


def boot(c, *settings, **limits):
    c.start_servers()
    return c.add_client(block("artifact", *settings, **limits), on_hub=True)


def artifact(source, destination=None, options=None, headers=None, **keys):
    nested = [block(name, **values) for name, values in (("options", options), ("headers", headers)) if values]
    return block("artifact", *nested, source=source, **({"destination": destination} if destination else {}), **keys)


def directory(c, alloc):
    return c.clients[0].home / "data/alloc" / alloc["ID"]


def finished(c, name, *in_task, script="true", in_group=NO_RETRY):
    c.submit(job(name, in_group, task(script, *in_task), kind="batch"))
    return wait_for(f"end of {name}", lambda: c.allocs(name, "complete") or c.allocs(name, "failed"))[0]


def fetched(c, name, *in_task, **options):
    """The task's directory, once it has run."""
    alloc = finished(c, name, *in_task, **options)
    assert alloc["ClientStatus"] == "complete", [event["DisplayMessage"] for event in state(c, alloc)["Events"]]
    assert not list((directory(c, alloc) / "main/private").iterdir())
    return directory(c, alloc) / "main"


def refusal(c, name, *in_task):
    alloc = finished(c, name, *in_task)
    (event,) = events(c, alloc, "Failed Artifact Download")
    assert not events(c, alloc, "Started") and not events(c, alloc, "Setup Failure")
    assert not [*(directory(c, alloc) / "main/local").iterdir(), *(directory(c, alloc) / "main/private").iterdir()]
    return event["Details"]["download_error"]


def contents(root):
    return {str(file.relative_to(root)): file.read_bytes() for file in root.rglob("*") if file.is_file() and ".git" not in file.parts}


def fetchers():
    return [p.parent.name for p in Path("/proc").glob("[0-9]*/cmdline") if alive(p.parent.name) and b"fetch-artifact" in p.read_bytes()]


def scenario_files_and_archives(c):
    boot(c)
    bundle = {"app-1/bin/run": b"#!/bin/sh\necho ran\n", "app-1/caf\u00e9": b"menu", "app-1/run": "bin/run"}
    files = {"/a.txt": b"plain", "/linux/tool": b"tool", "/one.zip": zipped({"only": b"one"}), "/two.zip": zipped({"d/\u00e9": b"two"}),
             "/b.txt.gz": gzip.compress(b"unzipped"), "/latest": "/app.tar.gz", **{f"/app.tar.{kind}": tar(bundle, kind) for kind in ("gz", "bz2", "xz")}}
    url = Site(files).url
    home = fetched(
        c, "all", 'user = "nobody"',
        artifact(f"{url}/a.txt"),
        artifact(f"{url}/a.txt", "/local/named", {"filename": "c.txt"}),
        artifact(f"{url}/${{attr.kernel.name}}/tool", "${NOMAD_ALLOC_DIR}/bin/t", mode="file"),
        artifact(f"{url}/one.zip", "local/single", mode="file"),
        artifact(f"{url}/two.zip"),
        artifact(f"{url}/one.zip?archive=false"),
        artifact(f"{url}/b.txt.gz"),
        artifact(f"{url}/app.tar.xz//app-*/bin", "local/xz", mode="dir"),
        artifact(f"{url}/app.tar.bz2//app-1/bin/run", "local/bz2"),
        artifact(f"{url}/latest", "owned/here", {"archive": "tar.gz"}, chown=True),
        script="owned/here/app-1/run",
    )
    script = bundle["app-1/bin/run"]
    assert contents(home / "local") == {"a.txt": b"plain", "named/c.txt": b"plain", "single": b"one", "d/\u00e9": b"two",
                                        "one.zip": files["/one.zip"], "b.txt": b"unzipped", "xz/run": script, "bz2/run": script}
    assert (home / "../alloc/bin/t").read_bytes() == b"tool"
    assert (home / "owned/here/app-1/caf\u00e9").read_bytes() == b"menu"
    assert {path.lstat().st_uid for path in [home / "owned", *(home / "owned").rglob("*")]} == {pwd.getpwnam("nobody").pw_uid}
    assert (home / "local/a.txt").stat().st_uid == 0
    (alloc,) = c.allocs("all")
    assert logs(c, alloc) == "ran\n" and len(events(c, alloc, "Downloading Artifacts")) == 1


def scenario_an_exec_task_runs_its_download(c):
    boot(c)
    url = Site({"/tool": b"#!/bin/sh\ncat /alloc/x /alloc/d/x /local/x /top/x\n", "/x": b"x"}).url
    places = [artifact(f"{url}/x", place) for place in ("${NOMAD_ALLOC_DIR}", "alloc/d", "${NOMAD_TASK_DIR}", "top")]
    main = task("", artifact(f"{url}/tool"), *places, driver="exec", command="local/tool", args=[])
    c.submit(job("isolated", NO_RETRY, main, kind="batch"))
    (alloc,) = wait_for("end", lambda: c.allocs("isolated", "complete") or c.allocs("isolated", "failed"))
    assert logs(c, alloc) == "xxxx", (logs(c, alloc, "-stderr"), state(c, alloc))


def scenario_checksums_and_headers(c):
    client = boot(c)
    digest = hashlib.sha256(b"data").hexdigest()
    other = Site({"/SUMS": f"{'0' * 64}  y\n{digest}  x\n".encode(), "/x": b"data"})
    site = Site({"/x": b"data", "/y": b"data", "/away": other.url.replace("127.0.0.1", "localhost") + "/x"})
    headers = {"Authorization": "Bearer hush", "X-Job": "${NOMAD_JOB_NAME}"}
    fetched(
        c, "good",
        artifact(f"{site.url}/x?sig=a%2Fb", options={"checksum": f"file:{other.url}/SUMS", "v": "1 2"}, headers=headers),
        artifact(site.url.replace("//", "//me:p%2Fw@") + f"/y?checksum=md5:{hashlib.md5(b'data').hexdigest()}"),
        artifact(f"{site.url}/away", options={"checksum": f"sha256:{digest}"}, headers=headers),
    )
    (path, first), (_, second), _ = site.requests
    assert (path, first["Authorization"], first["X-Job"]) == ("/x?sig=a%2Fb&v=1%202", "Bearer hush", "good")
    assert second["Authorization"] == "Basic " + base64.b64encode(b"me:p/w").decode()
    assert [sent["Authorization"] for _, sent in other.requests] == [None, None]

    assert f"checksum is {digest}" in refusal(c, "wrong", artifact(f"{site.url}/y", options={"checksum": f"file:{other.url}/SUMS"}))
    missing = refusal(c, "missing", artifact(site.url.replace("//", "//me:hush@") + "/z?token=hush"))
    assert missing == f'cannot fetch "{site.url}/z": the server answered with status 404', missing
    assert "line break" in refusal(c, "header", artifact(f"{site.url}/x", headers={"A": "b\r\nC: d"}))
    assert 'source refers to "${meta.mirror}"' in refusal(c, "undefined", artifact("http://${meta.mirror}/x"))
    assert "hush" not in (client.home / "agent.log").read_text()
    done = c.run("job", "run", "-detach", "-", stdin=job("s3", task(IDLE, artifact("s3://bucket/x"))), check=False)
    assert done.returncode == 1 and "S3" in done.stderr, done


def scenario_https_checks_the_certificate(c):
    def site(name):
        key, certificate = c.home / f"{name}.key", c.home / f"{name}.pem"
        sh("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1",
           "-keyout", key, "-out", certificate)
        (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
        return Site({"/x": name.encode()}, tls).url + "/x"

    trusted, stranger = site("trusted"), site("stranger")
    os.environ["SSL_CERT_FILE"] = str(c.home / "trusted.pem")
    boot(c, set_environment_variables="SSL_CERT_FILE")
    assert contents(fetched(c, "trusted", artifact(trusted)) / "local") == {"x": b"trusted"}
    assert "certificate" in refusal(c, "stranger", artifact(stranger))
    assert contents(fetched(c, "insecure", artifact(stranger, insecure=True)) / "local") == {"x": b"stranger"}


def scenario_limits_and_escapes(c):
    boot(c, http_max_size="100KB", decompression_size_limit="1MB", decompression_file_count_limit=10, http_read_timeout="2s")
    (outside := c.home / "outside").mkdir()
    cases = {
        "/large": (bytes(100_001), "http_max_size of 100000 bytes"),
        "/bomb.zip": (zipped({"zeros": bytes(5_000_000)}), "decompression_size_limit"),
        "/bomb.gz": (gzip.compress(bytes(5_000_000)), "decompression_size_limit"),
        "/many.tgz": (tar({str(i): b"" for i in range(11)}), "decompression_file_count_limit of 10"),
        "/climb.zip": (zipped({"../../../../../../../../outside/x": b"x"}), "leads out"),
        "/link.tgz": (tar({"l": str(outside), "l/x": b"x"}), "symbolic link"),
        "/local": (f"file://{c.home}/c1/agent.hcl", "file"),
        "/silent": (threading.Event().wait, "http_read_timeout is 2s"),
    }
    url = Site({"/x": b"x", **{path: answer for path, (answer, _) in cases.items()}}).url
    for number, (path, (_, expected)) in enumerate(cases.items()):
        assert expected in (message := refusal(c, f"case{number}", artifact(url + path))), message
    assert "leads out" in refusal(c, "climber", block("env", UP="../.."), artifact(f"{url}/x", "${UP}/x"))

    planter = task(f"ln -s {outside} ../alloc/out", block("lifecycle", hook="prestart"), name="planter")
    alloc = finished(c, "planted", artifact(f"{url}/x", "../alloc/out"), in_group=f"{NO_RETRY}\n{planter}")
    assert "symbolic link" in events(c, alloc, "Failed Artifact Download")[0]["DisplayMessage"]
    assert not list(outside.iterdir())


def scenario_fetched_once_and_secrets_again(c):
    client = boot(c)
    answers = iter([503, b"second try"])
    site = Site({"/a": b"a", "/flaky": lambda: next(answers), "/key": b"key", "/mixed.tgz": tar({"secrets/d/k": b"k", "plain": b"p"})})
    artifacts = [artifact(f"{site.url}/a"), artifact(f"{site.url}/flaky"), artifact(f"{site.url}/key", "${NOMAD_SECRETS_DIR}"),
                 artifact(f"{site.url}/mixed.tgz", "./")]
    c.submit(job("web", block("restart", attempts=1, delay="1s", mode="fail"), task(f"cat secrets/key secrets/d/k; {IDLE}", *artifacts)))
    (alloc,) = c.wait_running("web")
    assert "503" in events(c, alloc, "Failed Artifact Download")[0]["DisplayMessage"]

    def restart_and_count(starts):
        c.run("alloc", "restart", alloc["ID"])
        wait_for("another start", lambda: logs(c, alloc) == "keyk" * starts)
        return [site.count(path) for path in ("/a", "/flaky", "/key", "/mixed.tgz")]

    wait_for("first start", lambda: logs(c, alloc) == "keyk")
    client.stop()
    client.start()
    wait_for("client back", lambda: logs(c, alloc) == "keyk")
    assert restart_and_count(2) == [1, 2, 1, 1]
    sh("umount", "--lazy", directory(c, alloc) / "main/secrets")  # As a reboot does.
    assert restart_and_count(3) == [1, 2, 2, 2]


def scenario_a_download_ends_with_its_task_or_agent(c):
    client = boot(c)
    release = threading.Event()
    site = Site({"/slow": lambda: release.wait() and b"late"})
    c.submit(job("stopped", task(IDLE, artifact(f"{site.url}/slow"))))
    wait_for("download", lambda: site.count("/slow") == 1 and fetchers())
    c.run("job", "stop", "-detach", "stopped")
    wait_status(c, "stopped", "complete")
    wait_for("end of the download", lambda: not fetchers())

    c.submit(job("resumed", NO_RETRY, task("cat local/slow", artifact(f"{site.url}/slow")), kind="batch"))
    wait_for("download", lambda: site.count("/slow") == 2)
    client.stop()
    wait_for("end of the download", lambda: not fetchers())
    release.set()
    client.start()
    (alloc,) = wait_status(c, "resumed", "complete")
    assert logs(c, alloc) == "late"


def make_repository(path, *versions):
    """Commits and tags each version as app/version. Returns a function that runs git there."""
    def git(*argv):
        return sh("git", "-C", path, "-c", "user.name=t", "-c", "user.email=t@example.com", *argv).strip()

    (path / "app").mkdir(parents=True)
    git("init", "-b", "main")
    for version in versions:
        (path / "app/version").write_text(version)
        git("add", ".")
        git("commit", "-m", version)
        git("tag", version)
    return git


def scenario_git(c):
    git = make_repository(c.home / "git/repo", "v1", "v2", "v3")
    make_repository(c.home / "git/library", "lib")
    subprocess.Popen(["git", "daemon", "--listen=127.0.0.1", "--export-all", f"--base-path={c.home}/git"])
    url = "git://127.0.0.1/repo"
    wait_for("git daemon", lambda: subprocess.run(["git", "ls-remote", url], capture_output=True).returncode == 0)
    git("submodule", "add", "git://127.0.0.1/library", "vendor")
    git("commit", "-m", "vendor")
    git("update-server-info")
    dumb = Site({f"/r/{name}": content for name, content in
                 ((file.relative_to(c.home / "git/repo/.git"), file.read_bytes()) for file in (c.home / "git/repo/.git").rglob("*") if file.is_file())})
    boot(c)
    local = fetched(
        c, "clones",
        artifact(url, "local/head"),
        artifact(f"git::{url}", "local/tag", {"ref": "v2", "depth": 1}),
        artifact(f"git::{url}//app?ref={git('rev-parse', '--short', 'v1')}", "local/part"),
        artifact(f"git::{url}//app/version", "local/file", {"ref": git("rev-parse", "v2"), "depth": 1}, mode="file"),
        artifact("git::" + dumb.url.replace("//", "//me:hush@") + "/r?ref=v1", "local/http"),
    ) / "local"
    found = {name: content for name, content in contents(local).items() if not name.endswith(".gitmodules")}
    assert found == {"head/app/version": b"v3", "head/vendor/app/version": b"lib", "tag/app/version": b"v2",
                     "part/version": b"v1", "file": b"v2", "http/app/version": b"v1"}, found
    assert sh("git", "-C", local / "tag", "rev-list", "--count", "HEAD") == "1\n"
    assert "hush" not in (local / "http/.git/config").read_text()
    assert "nowhere" in refusal(c, "ref", artifact(url, options={"ref": "nowhere"}))
    assert "remote repository" in refusal(c, "own", artifact(f"git::file://{c.home}/git/repo"))


def scenario_git_with_an_ssh_key(c):
    make_repository(c.home / "lent/repo", "v1")
    sh("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", c.home / "key")
    (c.home / "lent/ssh").write_text(f"""#!/bin/sh
# Admits only the right key, and only where the sandbox hides the agent's files.
[ "$1" = -i ] && [ "$(ssh-keygen -y -f "$2")" = "{(c.home / 'key.pub').read_text().strip()}" ] || {{ echo denied >&2; exit 255; }}
cat {c.home}/c1/agent.hcl >&2 && exit 255
exec git upload-pack {c.home}/lent/repo
""")
    (c.home / "lent/ssh").chmod(0o755)
    os.environ["GIT_SSH_COMMAND"] = str(c.home / "lent/ssh")
    boot(c, set_environment_variables="GIT_SSH_COMMAND", filesystem_isolation_extra_paths=[f"d:rx:{c.home}/lent"])
    key = base64.b64encode((c.home / "key").read_bytes()).decode()
    assert contents(fetched(c, "keyed", artifact("git@127.0.0.1:repo", options={"sshkey": key})) / "local") == {"app/version": b"v1"}
    assert "denied" in refusal(c, "keyless", artifact("git@127.0.0.1:repo"))


def scenario_a_download_runs_by_any_of_its_paths(c):
    boot(c)
    site = Site({"/tool": b"#!/bin/sh\necho ran\n"})
    for driver in ("raw_exec", "exec"):
        for number, folder in enumerate(("local", "${NOMAD_TASK_DIR}", "${NOMAD_ALLOC_DIR}", "../alloc/data")):
            name = f"{driver}-{number}"
            fetch = artifact(f"{site.url}/tool", folder)
            c.submit(job(name, NO_RETRY, task("", fetch, driver=driver, command=f"{folder}/tool"), kind="batch"))
            (alloc,) = wait_status(c, name, "complete")
            assert logs(c, alloc) == "ran\n"

    own = c.home / "tool"
    own.write_text("#!/bin/sh\n")
    c.submit(job("outside", NO_RETRY, task("", command=str(own)), kind="batch"))
    wait_status(c, "outside", "failed")
    assert not own.stat().st_mode & 0o111
