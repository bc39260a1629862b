"""A real etcd, kube-apiserver and kube-controller-manager, on loopback."""

import contextlib
import http.client
import json
import secrets
import ssl
import subprocess
from collections.abc import Sequence
from pathlib import Path

from api.meta import Json
from netsteward.demo import binaries
from netsteward.demo.process import Process, answers, free_port

SERVICE_RANGES = "10.96.0.0/12,fd00:10:96::/108"
# Not node-lifecycle: no kubelet runs here, so it would taint every node and evict every pod.
_CONTROLLERS = (
    "garbage-collector-controller,namespace-controller,serviceaccount-controller,"
    "endpointslice-controller,daemonset-controller"
)


class KubectlFailed(Exception):
    pass


class ControlPlane:
    """Runs the three with their state in `folder`. Each can be stopped and started by name."""

    def __init__(
        self,
        folder: Path,
        apiserver_flags: Sequence[str] = (),
        packages: Sequence[str] = binaries.CONTROL_PLANE,
    ) -> None:
        self.folder = folder
        self.bin = binaries.fetch(*packages)
        self.port = free_port()
        self.server = f"https://127.0.0.1:{self.port}"
        self.etcd = f"http://127.0.0.1:{free_port()}"
        self.token = secrets.token_hex(16)
        self.ca_file = folder / "certs" / "apiserver.crt"
        # The server makes its TLS key before it reads this one, so users need no openssl.
        self.signing_key = self.ca_file.with_suffix(".key")
        self.kubeconfig = folder / "kubeconfig"
        self.processes: dict[str, Process] = {}
        self._etcd_peer = f"http://127.0.0.1:{free_port()}"
        self._apiserver_flags = apiserver_flags

    def __enter__(self) -> "ControlPlane":
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self.folder.chmod(0o700)
            (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
            self.write_kubeconfig(self.kubeconfig, {"token": self.token})
            self.start("etcd")
            self.start("kube-apiserver")
            self.start("kube-controller-manager")
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        for name in reversed(list(self.processes)):
            self.stop(name)

    def start(self, name: str) -> None:
        command, log = [str(self.bin / name), *self._flags()[name]], self.folder / f"{name}.log"
        # etcd 3.4 starts on arm64 only when it is told that we know.
        process = self.processes[name] = Process(command, log, {"ETCD_UNSUPPORTED_ARCH": "arm64"})
        if name == "kube-apiserver":
            process.wait_until(lambda: self._serves("/readyz"))
            process.wait_until(lambda: self._serves("/api/v1/namespaces/default"))

    def stop(self, name: str) -> None:
        self.processes.pop(name).stop()

    def write_kubeconfig(self, path: Path, user: Json, server: str = "") -> Path:
        cluster = {"server": server or self.server, "certificate-authority": str(self.ca_file)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "local", "user": user}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
            "current-context": "local",
        }
        path.write_text(json.dumps(config, indent=2))
        return path

    def kubectl(self, *arguments: str, stdin: str = "") -> str:
        private = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder / 'kubectl'}"]
        result = subprocess.run(
            [self.bin / "kubectl", *private, *arguments],
            input=stdin,
            capture_output=True,
            text=True,
        )
        if result.returncode:
            raise KubectlFailed(f"kubectl {' '.join(arguments)}: {result.stderr.strip()}")
        return result.stdout

    def _flags(self) -> dict[str, list[str]]:
        folder = self.folder
        return {
            "etcd": [
                f"--data-dir={folder / 'etcd'}",
                f"--listen-client-urls={self.etcd}",
                f"--advertise-client-urls={self.etcd}",
                f"--listen-peer-urls={self._etcd_peer}",
                f"--initial-advertise-peer-urls={self._etcd_peer}",
                f"--initial-cluster=default={self._etcd_peer}",
            ],
            "kube-apiserver": [
                f"--etcd-servers={self.etcd}",
                f"--cert-dir={self.ca_file.parent}",
                f"--secure-port={self.port}",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                f"--service-cluster-ip-range={SERVICE_RANGES}",
                f"--service-account-key-file={self.signing_key}",
                f"--service-account-signing-key-file={self.signing_key}",
                "--service-account-issuer=https://kubernetes.default.svc",
                f"--token-auth-file={folder / 'tokens.csv'}",
                "--authorization-mode=RBAC",
                "--allow-privileged=true",
                "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
                *self._apiserver_flags,
            ],
            "kube-controller-manager": [
                f"--kubeconfig={self.kubeconfig}",
                f"--controllers={_CONTROLLERS}",
                "--leader-elect=false",
                "--secure-port=0",
                "--kube-api-qps=200",
                "--kube-api-burst=400",
            ],
        }

    def _serves(self, path: str) -> bool:
        try:
            tls = ssl.create_default_context(cafile=self.ca_file)
        except OSError:  # the server has not written it yet
            return False
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=5, context=tls)
        return answers(connection, path, Authorization=f"Bearer {self.token}")
