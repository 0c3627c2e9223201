"""The checks of built-in services, against real servers, and what follows from them."""

import os
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc

from jobspec import IDLE, QUICK_UPDATE, block, boot, events, job, services, state, task, wait_deployment, wait_status, web
from rig import sh, wait_for

SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"


def check(name, kind, *nested, **options):
    return block("check", *nested, name=name, type=kind, **{"interval": "1s", "timeout": "5s", **options})


def service(name, *nested, **options):
    return block("service", *nested, name=name, provider="nomad", **options)


def results(c, alloc):
    return {result["Check"]: result for result in c.api(f"/v1/client/allocation/{alloc['ID']}/checks").values()}


def wait_statuses(c, alloc, **wanted):
    try:
        wait_for("check statuses", lambda: {name: r["Status"] for name, r in results(c, alloc).items()} == wanted, 30)
    except AssertionError:
        raise AssertionError(f"wanted {wanted}, got {results(c, alloc)}") from None
    return results(c, alloc)


def serve_https(key, certificate):
    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Page)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def serve_grpc(key, certificate, statuses):
    """Returns the server, its plain port and its TLS port."""
    def answer(request, context):
        return statuses.get(request[2:].decode()) or context.abort(grpc.StatusCode.NOT_FOUND, "")

    server = grpc.server(ThreadPoolExecutor(4))
    methods = {"Check": grpc.unary_unary_rpc_method_handler(answer)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("grpc.health.v1.Health", methods)])
    credentials = grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])
    ports = server.add_insecure_port("127.0.0.1:0"), server.add_secure_port("127.0.0.1:0", credentials)
    server.start()
    return server, *ports


def scenario_tls_and_grpc(c):
    key, certificate = c.home / "key.pem", c.home / "certificate.pem"
    sh("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=api.test",
       "-addext", "subjectAltName=DNS:api.test", "-keyout", key, "-out", certificate)
    os.environ["SSL_CERT_FILE"] = str(certificate)
    c.start_servers()
    client = c.add_client(on_hub=True)
    statuses = {"": SERVING, "shop": NOT_SERVING}
    server, plain, secure = serve_grpc(key, certificate, statuses)
    https = {"port": str(serve_https(key, certificate)), "protocol": "https", "path": "/"}
    c.submit(job("api", task(IDLE), service(
        "api",
        check("named", "http", **https, tls_server_name="api.test"),
        check("misnamed", "http", **https),
        check("unverified", "http", **https, tls_skip_verify=True),
        check("plain", "grpc", port=str(plain)),
        check("shop", "grpc", port=str(secure), grpc_use_tls=True, tls_server_name="api.test", grpc_service="shop"),
        check("unknown", "grpc", port=str(plain), grpc_service="nosuch"),
    )))
    (alloc,) = c.wait_running("api")
    steady = {"named": "success", "misnamed": "failure", "unverified": "success", "plain": "success", "unknown": "failure"}
    found = wait_statuses(c, alloc, **steady, shop="failure")
    for name, cause in (("misnamed", "not trusted"), ("shop", "NOT_SERVING"), ("unknown", '"nosuch"')):
        assert cause in found[name]["Output"], found[name]
    statuses["shop"] = SERVING
    found = wait_statuses(c, alloc, **steady, shop="success")

    for agent in (client, c.servers[0]):
        assert set(agent.api(f"/v1/allocation/{alloc['ID']}/checks")) == {result["ID"] for result in found.values()}
    assert "not trusted" in c.run("alloc", "checks", alloc["ID"][:8]).stdout
    assert "misnamed" in c.run("alloc", "status", alloc["ID"][:8]).stdout
    server.stop(0)


def scenario_a_failing_script_restarts_its_task(c):
    boot(c)
    script = check("marker", "script", block("check_restart", limit=2, grace="2s"), command="/bin/cat", args=["local/marker"])
    restart = block("restart", attempts=1, delay="0s", mode="fail")
    c.submit(job("worker", QUICK_UPDATE, restart, task(f"echo ready > local/marker; {IDLE}", service("worker", script))))
    wait_deployment(c, "worker", 0)
    (alloc,) = c.wait_running("worker")
    assert results(c, alloc)["marker"]["Output"] == "ready"

    c.run("alloc", "exec", alloc["ID"], "/bin/rm", "local/marker")
    wait_for("restart", lambda: state(c, alloc)["Restarts"] == 1)
    (cause,) = events(c, alloc, "Restart Signaled")
    assert "marker" in cause["DisplayMessage"] and "No such file" in cause["DisplayMessage"], cause
    wait_statuses(c, alloc, marker="success")


def scenario_an_agents_restart_changes_no_instance(c):
    client = boot(c)
    c.submit(web("site", "v1", QUICK_UPDATE))
    wait_deployment(c, "site", 0)
    (alloc,) = c.wait_running("site")
    before = c.api("/v1/service/site")
    client.stop()
    client.start()
    wait_for("fresh result", lambda: [r["Output"] for r in results(c, alloc).values()] == ["http ok"])
    c.submit(job("later", task("true"), kind="batch"))  # Its report comes after any about the service.
    wait_status(c, "later", "complete")
    assert c.api("/v1/service/site") == before


def scenario_addresses_of_containers(c):
    c.start_docker()
    c.start_servers()
    c.add_client('cni_path = "/usr/lib/cni"', on_hub=True)
    c.docker("network", "create", "--subnet", "172.30.0.0/24", "inner")
    serve = "mkdir /www; echo hello > /www/index.html; exec httpd -f -p 8080 -h /www"
    own = service("own", check("page", "http", path="/", address_mode="driver"),
                  check("inside", "script", command="/bin/cat", args=["/www/index.html"]), port="http")
    port = block('port "http"', to=8080)
    c.submit(job("own", block("network", port), task(serve, own, driver="docker", network_mode="inner", ports=["http"])))
    shared = service("shared", check("open", "tcp", address_mode="alloc"), port="http", address_mode="alloc")
    c.submit(job("shared", block("network", port, mode="bridge"), shared, task(serve, driver="docker")))

    wait_statuses(c, c.wait_running("own")[0], page="success", inside="success")
    wait_for("the container's address", lambda: services(c, "own") == {"172.30.0.2:8080"})
    (alloc,) = c.wait_running("shared")
    wait_statuses(c, alloc, open="success")
    assert services(c, "shared") == {c.api(f"/v1/allocation/{alloc['ID']}")["NetworkStatus"]["Address"] + ":8080"}
