"""An expired OIDC token is refreshed as kubectl refreshes it, and the two can share the file."""

import base64
import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import pytest
import yaml

from manager.kube.connection import Connection
from manager.kube.errors import BadConfig
from manager.kube.limits import Limits
from tests.integration.runtime.test_kubeconfig import oidc, who_am_i
from tests.support.cluster import unique
from tests.support.dns_tls import Certificate
from tests.support.replica import Account

SECRET, BASIC = "s:t u", "Basic " + base64.b64encode(b"a:s%3At+u").decode()


class Issuer(BaseHTTPRequestHandler):
    """Takes each refresh token once. Its id-tokens are a ServiceAccount's, which are JWTs too."""

    def do_GET(self):
        assert self.path == "/.well-known/openid-configuration"
        self.reply(200, token_endpoint=f"{self.server.url}/token")

    def do_POST(self):
        server = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        is_known = {
            "header": self.headers["Authorization"] == BASIC,
            "form": (form.get("client_id"), form.get("client_secret")) == ("a", SECRET),
        }
        if not is_known[server.style] or form["refresh_token"] != server.refresh_token:
            self.reply(400, error="invalid_grant")
            return
        server.refresh_token = unique("refresh")
        self.reply(
            200, access_token="x", id_token=server.id_token, refresh_token=server.refresh_token
        )

    def reply(self, code, **body):
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text := json.dumps(body))))
        self.end_headers()
        self.wfile.write(text.encode())


@pytest.fixture
def issuer(cluster, namespace, tmp_path):
    certificate, tls = Certificate(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate.path, certificate.key)
    account = Account(cluster, namespace)

    def expired_kubeconfig(**changes):
        user = oidc(1)
        user["auth-provider"]["config"] |= {
            "idp-issuer-url": server.url,
            "idp-certificate-authority-data": base64.b64encode(certificate.pem.encode()).decode(),
            "client-secret": SECRET,
            "refresh-token": server.refresh_token,
        } | changes
        return account.kubeconfig(user=user)

    with ThreadingHTTPServer(("127.0.0.1", 0), Issuer) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url, server.style = f"https://127.0.0.1:{server.server_port}", "header"
        server.id_token, server.refresh_token = account.token(), unique("refresh")
        server.user, server.expired_kubeconfig = account.user, expired_kubeconfig
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("style", ["header", "form"])
async def test_the_new_tokens_are_saved_as_kubectl_saves_them(cluster, issuer, style):
    def kubectl(path):
        command = [
            cluster.plane.bin / "kubectl",
            f"--kubeconfig={path}",
            "auth",
            "whoami",
            "-ojson",
        ]
        return json.loads(subprocess.check_output(command))["status"]["userInfo"]["username"]

    def saved(path):
        config = yaml.safe_load(path.read_text())["users"][0]["user"]["auth-provider"]["config"]
        assert config.pop("refresh-token") == issuer.refresh_token
        return config

    issuer.style, path = style, issuer.expired_kubeconfig()
    assert kubectl(path) == issuer.user
    theirs = saved(path)
    async with Connection(str(issuer.expired_kubeconfig())) as connection:
        assert (await who_am_i(connection))["username"] == issuer.user
    assert saved(path) == theirs
    assert kubectl(path) == issuer.user
    assert not path.with_name(f"{path.name}.lock").exists()


async def test_tokens_that_cannot_be_saved_serve_for_the_next_refresh(issuer):
    path = issuer.expired_kubeconfig()
    before = path.read_text()
    path.with_name(f"{path.name}.lock").touch()
    valid, issuer.id_token = issuer.id_token, oidc(2)["auth-provider"]["config"]["id-token"]
    async with Connection(str(path), limits=Limits(reload_seconds=0)) as connection:
        issuer.id_token = valid
        assert (await who_am_i(connection))["username"] == issuer.user
    assert path.read_text() == before


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("idp-certificate-authority-data", "", "certificate verify failed"),
        ("refresh-token", "spent", "HTTP 400 .*invalid_grant"),
    ],
)
async def test_a_refresh_that_fails_names_the_cause_and_leaves_the_file(issuer, key, value, cause):
    path = issuer.expired_kubeconfig(**{key: value})
    before = path.read_text()
    with pytest.raises(BadConfig, match=f"cannot refresh the id-token at {issuer.url}: .*{cause}"):
        await Connection(str(path)).__aenter__()
    assert path.read_text() == before
