"""Real kubectl and netsteward get the same files and environment, and must be the same user."""

import asyncio
import base64
import contextlib
import json
import os
import pty
import select
import socket
import socketserver
import ssl
import subprocess
import threading
from dataclasses import dataclass, field

import pytest
import yaml

from api.kind import Kind
from manager.kube.client import Client
from manager.kube.connection import Connection
from manager.kube.errors import BadConfig, KubeError
from manager.kube.limits import Limits
from manager.runtime.declaration import Right
from netsteward.demo.process import free_port, netsteward
from netsteward.install.rbac import grant
from tests.support.cluster import running_cluster
from tests.support.replica import Account, Replica
from tests.support.tools import firewall

V1 = "client.authentication.k8s.io/v1"
PLUGIN = """#!/bin/sh
printf %s "$KUBERNETES_EXEC_INFO" >"$HOME/exec-info"
echo "Touch your key $1 $GREETING" >&2
cat "$HOME/${REPLY:-token.json}"
"""


@dataclass
class Case:
    """`$NAME` stands for a value of `values`. The files lie in ~/.kube, which is not the cwd."""

    expect: str
    """The user's name, or `!` and words of netsteward's refusal."""
    user: dict = field(default_factory=lambda: {"token": "$ADMIN"})
    cluster: dict = field(default_factory=dict)
    top: dict = field(default_factory=dict)
    other: dict | None = None
    """A second file, ~/other."""
    env: dict = field(default_factory=dict)
    context: str | None = None
    proxied: bool = False
    encoding: str = "utf-8"


def plugin(**fields):
    return {"exec": {"apiVersion": V1, "command": "./plugin", "interactiveMode": "Never"} | fields}


def reply(name):
    return plugin(env=[{"name": "REPLY", "value": name}])


def named(kind, name, **body):
    return {"name": name, kind: body}


def oidc(expires):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": expires}).encode()).decode().rstrip("=")
    config = {
        "idp-issuer-url": "https://127.0.0.1:1",
        "client-id": "a",
        "id-token": f"e30.{claims}.x",
    }
    return {"auth-provider": {"name": "oidc", "config": config}}


ADMIN = {"token": "$ADMIN"}
CERTIFICATE = {"client-certificate": "carol.crt", "client-key": "carol.key"}
PROD = {
    "current-context": "prod",
    "contexts": [named("context", "prod", cluster="dev", user="prod")],
    "users": [
        named("user", "prod", **{key: f".kube/{name}" for key, name in CERTIFICATE.items()}),
        named("user", "dev", **ADMIN, **{"as": "shadow"}),
    ],
}
BOTH, REVERSED = (
    {"KUBECONFIG": "$HOME/.kube/config:$HOME/other"},
    {"KUBECONFIG": "other:.kube/config"},
)
# Connects to loopback, but is not exempt from proxies as 127.0.0.1 is.
FAR = {"server": "https://0.0.0.0:$PORT", "tls-server-name": "kubernetes.default.svc"}
PROXY = {"HTTPS_PROXY": "http://$PROXY"}
AS = {"as": "bob", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"x.io/k": ["1", "2"]}}
INFO = {"extensions": [{"name": "client.authentication.k8s.io/exec", "extension": {"aud": "x"}}]}
NO_CA = {"certificate-authority": None}
IN_A_POD = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "1"}

CASES = {
    "the first file's context": Case("admin", other=PROD, env=BOTH),
    "the first file's user": Case("shadow", other=PROD, env=REVERSED, context="dev"),
    "paths follow their own file": Case("carol", other=PROD, env=REVERSED),
    "an empty context is none": Case("carol", top={"current-context": ""}, other=PROD, env=BOTH),
    "absent and empty files": Case("admin", other={}, env={"KUBECONFIG": ":no:other:.kube/config"}),
    "the file in a pod": Case("admin", env=IN_A_POD),
    "UTF-16": Case("admin", encoding="utf-16"),
    "nulls and unknown keys": Case("admin", ADMIN | {"exec": None, "x": 1}, {"proxy-url": None}),
    "an unknown context": Case("!no context 'x'", context="x"),
    "an unknown user": Case("!no user 'dev'", top={"users": []}),
    "a name twice": Case("!twice", top={"users": [named("user", "dev", **ADMIN)] * 2}),
    "impersonation": Case("bob", ADMIN | AS),
    "groups without a user": Case("!without `as`", ADMIN | {"as-groups": ["a"]}),
    "a token file": Case("admin", {"tokenFile": "token"}),
    "a token file over a token": Case("admin", {"tokenFile": "token", "token": "old"}),
    "a token for an absent file": Case("admin", ADMIN | {"tokenFile": "absent"}),
    "a token and a password": Case("!both a token", ADMIN | {"username": "a", "password": "b"}),
    "a certificate": Case("carol", CERTIFICATE),
    "a certificate without a key": Case("!no client-key", {"client-certificate": "carol.crt"}),
    "CA data": Case("admin", cluster=NO_CA | {"certificate-authority-data": "$CA"}),
    "two CAs": Case("!both certificate-authority", cluster={"certificate-authority-data": "$CA"}),
    "another CA": Case("!verify failed", cluster={"certificate-authority": "carol.crt"}),
    "insecure": Case("admin", cluster=NO_CA | {"insecure-skip-tls-verify": True}),
    "insecure with a CA": Case("!insecure-skip", cluster={"insecure-skip-tls-verify": True}),
    "another server name": Case("!mismatch", cluster={"tls-server-name": "other.example"}),
    "a plugin": Case("admin", plugin(args=["now"], env=[{"name": "GREETING", "value": "please"}])),
    "a plugin is told of the cluster": Case("admin", plugin(provideClusterInfo=True), INFO | FAR),
    "a plugin's certificate": Case("carol", reply("certificate.json")),
    "a plugin and impersonation": Case("bob", plugin() | AS),
    "a token over a plugin": Case("admin", reply("certificate.json") | ADMIN),
    "a certificate over a plugin": Case("carol", plugin() | CERTIFICATE),
    "a plugin that fails": Case("!absent: No such file", reply("absent")),
    "a plugin that prints rubbish": Case("!no ExecCredential", reply("exec-info")),
    "a plugin not in PATH": Case(
        "!Get it here", plugin(command="plugin", installHint="Get it here")
    ),
    "a plugin of another version": Case("!answered in", plugin(apiVersion=f"{V1}beta1")),
    "a plugin that needs a terminal": Case("!not a terminal", plugin(interactiveMode="Always")),
    "a dropped provider": Case("!auth-provider gcp", {"auth-provider": {"name": "gcp"}}),
    "an OIDC token is sent": Case("!Unauthorized", oidc(2**32)),
    "an expired OIDC token": Case("!no valid id-token", oidc(1)),
    "a proxy": Case("admin", cluster=FAR, env=PROXY, proxied=True),
    "a proxy without a scheme": Case(
        "admin", cluster=FAR, env={"https_proxy": "$PROXY"}, proxied=True
    ),
    "upper case wins": Case("admin", cluster=FAR, env=PROXY | {"https_proxy": ":1"}, proxied=True),
    "a range in NO_PROXY": Case("admin", cluster=FAR, env=PROXY | {"NO_PROXY": "a, 0.0.0.0/8"}),
    "another port in NO_PROXY": Case(
        "admin", cluster=FAR, env=PROXY | {"NO_PROXY": "0.0.0.0:1"}, proxied=True
    ),
    "loopback is direct": Case("admin", env=PROXY),
    "proxy-url over NO_PROXY": Case(
        "admin", cluster={"proxy-url": "http://$PROXY"}, env={"NO_PROXY": "*"}, proxied=True
    ),
}


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    ours = "-subj /CN=carol -keyout carol.key -out carol.crt"
    subprocess.run(f"{make} {ours}".split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, keys):
    flags = [f"--client-ca-file={keys / 'carol.crt'}"]
    with running_cluster(tmp_path_factory.mktemp("cluster"), flags) as running:
        yield running


@pytest.fixture(scope="module")
def tunnel(cluster):
    """An HTTP proxy that leads to this API server, whatever it is asked for."""

    def copy(source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Connect(socketserver.BaseRequestHandler):
        def handle(self):
            server.used = self.request.recv(65536).startswith(b"CONNECT ")
            with socket.create_connection(("127.0.0.1", cluster.plane.port)) as api:
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                threading.Thread(target=copy, args=[api, self.request], daemon=True).start()
                copy(self.request, api)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Connect) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def arrange(cluster, keys, tunnel, tmp_path, monkeypatch):
    plane, kube = cluster.plane, tmp_path / ".kube"
    values = {
        "$ADMIN": plane.token,
        "$PORT": str(plane.port),
        "$PROXY": f"127.0.0.1:{tunnel.server_address[1]}",
        "$HOME": str(tmp_path),
        "$CA": base64.b64encode(plane.ca_file.read_bytes()).decode(),
    }

    def filled(text):
        for name, value in values.items():
            text = text.replace(name, value)
        return text

    def issue(name, **status):
        body = {"apiVersion": V1, "kind": "ExecCredential", "status": status}
        (tmp_path / name).write_text(json.dumps(body))

    def write(case):
        server = {"server": plane.server, "certificate-authority": "ca.crt"} | case.cluster
        config = {
            "current-context": "dev",
            "contexts": [named("context", "dev", cluster="dev", user="dev")],
            "clusters": [named("cluster", "dev", **server)],
            "users": [named("user", "dev", **case.user)],
        }
        (kube / "config").write_text(filled(json.dumps(config | case.top)), case.encoding)
        if case.other is not None:
            (tmp_path / "other").write_text(filled(yaml.dump(case.other)) if case.other else "")
        for name, value in case.env.items():
            monkeypatch.setenv(name, filled(value))

    kube.mkdir()
    certificate, key = (keys / "carol.crt").read_text(), (keys / "carol.key").read_text()
    files = {"carol.crt": certificate, "carol.key": key, "ca.crt": plane.ca_file.read_text()}
    for name, text in (files | {"token": plane.token + "\n", "plugin": PLUGIN}).items():
        (kube / name).write_text(text)
    (kube / "plugin").chmod(0o755)
    issue("token.json", token=plane.token)
    issue("certificate.json", clientCertificateData=certificate, clientKeyData=key)
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("KUBE"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    write.issue = issue
    return write


async def who_am_i(connection):
    body = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    path = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
    return json.loads(await Client(connection).request("POST", path, body))["status"]["userInfo"]


@pytest.mark.parametrize("name", CASES)
def test_a_kubeconfig_means_what_it_means_to_kubectl(
    cluster, tunnel, arrange, tmp_path, capfd, name
):
    case, refusals = CASES[name], []
    arrange(case)

    def kubectl():
        flags = ["-o=json", *([f"--context={case.context}"] if case.context else [])]
        command = [cluster.plane.bin / "kubectl", "auth", "whoami", *flags]
        result = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        return None if result.returncode else json.loads(result.stdout)["status"]["userInfo"]

    async def our_client():
        try:
            async with Connection(None, case.context) as connection:
                return await who_am_i(connection)
        except KubeError as error:
            refusals.append(str(error))

    def observed(run):
        tunnel.used, told = False, tmp_path / "exec-info"
        told.unlink(missing_ok=True)
        user = run()
        prompts = {line for line in capfd.readouterr().err.splitlines() if line.startswith("Touch")}
        return user, tunnel.used, prompts, json.loads(told.read_text()) if told.exists() else None

    theirs, ours = observed(kubectl), observed(lambda: asyncio.run(our_client()))
    assert ours == theirs, refusals
    if case.expect.startswith("!"):
        assert case.expect[1:] in refusals[0]
    else:
        assert (ours[0]["username"], ours[1]) == (case.expect, case.proxied)


def test_a_plugin_can_ask_a_person_at_a_terminal(arrange, tmp_path):
    script = 'printf "PIN: " >&2; read pin; test "$pin" = 1234 && cat token.json'
    arrange(Case("", plugin(command="sh", args=["-c", script], interactiveMode="Always")))
    ours, theirs = pty.openpty()
    command = netsteward("status", "--controllers=firewall", "--no-leader-elect")
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.DEVNULL) as run:
        os.close(theirs)
        prompt = os.read(ours, 100) if select.select([ours], [], [], 60)[0] else None
        os.write(ours, b"1234\n")
    os.close(ours)
    assert (prompt, run.returncode) == (b"PIN: ", 0)


async def test_a_socks_proxy_is_refused_by_name(arrange):
    arrange(Case("", cluster={"proxy-url": "socks5://127.0.0.1:1"}))
    with pytest.raises(BadConfig, match="proxy-url is a socks5 proxy"):
        await Connection().__aenter__()


async def test_a_ca_without_key_identifiers_is_accepted(arrange, monkeypatch):
    """Python 3.13 turns the strict checks on by default."""
    default = ssl.create_default_context

    def as_in_3_13(**options):
        context = default(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_3_13)
    arrange(Case(""))
    async with Connection() as connection:
        tls = (await connection.endpoint()).tls
        assert not tls.verify_flags & ssl.VERIFY_X509_STRICT
        assert tls.verify_mode == ssl.CERT_REQUIRED
        assert (await who_am_i(connection))["username"] == "admin"


async def test_a_plugin_that_failed_or_expired_runs_again(cluster, arrange, tmp_path):
    arrange(Case("", plugin()))
    arrange.issue("token.json", token="revoked")
    async with Connection(limits=Limits(reload_seconds=0)) as connection:
        (tmp_path / "token.json").unlink()
        with pytest.raises(BadConfig, match=r"exit code 1: .*token\.json: No such file"):
            await who_am_i(connection)
        past = "2020-01-01T00:00:00Z"
        arrange.issue("token.json", token=cluster.plane.token, expirationTimestamp=past)
        assert (await who_am_i(connection))["username"] == "admin"
        (tmp_path / "certificate.json").replace(tmp_path / "token.json")
        assert (await who_am_i(connection))["username"] == "carol"


async def test_a_running_process_never_follows_a_change_of_context(arrange):
    arrange(Case("", other=PROD, env=BOTH))
    async with Connection(limits=Limits(reload_seconds=0)) as connection:
        arrange(Case("", top={"current-context": "prod"}))
        await connection.reload()
        assert (await who_am_i(connection))["username"] == "admin"


def test_kopf_is_the_same_user_and_takes_the_same_way(cluster, namespace):
    manager, impersonator = Replica(cluster, "firewall"), Account(cluster, namespace)
    kinds = Kind("", "v1", "", "serviceaccounts"), Kind("", "v1", "", "groups")
    rights = [Right(kind, ("impersonate",)) for kind in kinds]
    impersonator.grant(grant(impersonator.name, rights, impersonator.name, namespace))
    user = {"token": impersonator.token(), "as": manager.account.user}
    manager.account.kubeconfig(user=user | {"as-groups": ["a", "system:authenticated"]})
    manager.start(env={"HTTPS_PROXY": f"http://127.0.0.1:{free_port()}", "NO_PROXY": ""})
    try:
        cluster.create(firewall("held"))
        assert cluster.wait_for("ClusterFirewall", "held")["metadata"]["finalizers"]
    finally:
        manager.kill()
