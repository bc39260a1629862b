"""Certificates, and DNS servers that speak TLS: a mock, and the real CoreDNS and Unbound."""

import contextlib
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading

import dns.message

from netsteward.demo import binaries
from netsteward.demo.process import Process, free_port
from tests.support.dns_coredns import VERSION

NAME = "dns.example"


class Certificate:
    """Self-signed, for `NAME` and 127.0.0.1 unless other names are given."""

    def __init__(self, folder, names=f"DNS:{NAME},IP:127.0.0.1"):
        folder.mkdir(exist_ok=True)
        self.path, self.key = folder / "certificate.pem", folder / "key.pem"
        command = ["openssl", "req", "-x509", "-nodes", "-subj", "/CN=test", "-days", "1"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-addext", f"subjectAltName={names}", "-keyout", self.key, "-out", self.path]
        subprocess.run(command, check=True, capture_output=True)
        self.pem = self.path.read_text()


class StreamUpstream(contextlib.ExitStack):
    """Takes TCP alone, with TLS if it has a certificate. Each query gets a thread of its own."""

    def __init__(self, behaviour, certificate=None, queries_per_connection=None, one_by_one=False):
        super().__init__()
        self.behaviour = behaviour
        self.address = "127.0.0.1", free_port()
        self.connections = []
        """For each, the names that came on it."""
        self._most = queries_per_connection
        self._one_by_one = one_by_one
        self._tls = certificate and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if certificate:
            self._tls.load_cert_chain(certificate.path, certificate.key)

    def __enter__(self):
        settings = {"daemon_threads": True, "allow_reuse_address": True, "request_queue_size": 64}
        kind = type("Server", (socketserver.ThreadingTCPServer,), settings)
        server = self.enter_context(kind(self.address, self._serve))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.callback(server.shutdown)
        return self

    def _serve(self, connection, *_):
        with contextlib.suppress(OSError):
            if self._tls:
                connection = self._tls.wrap_socket(connection, server_side=True)
            self.connections.append(names := [])
            with connection, connection.makefile("rb") as stream:
                while packet := stream.read(int.from_bytes(stream.read(2))):
                    query = dns.message.from_wire(packet)
                    names.append(str(query.question[0].name))
                    if self._tls or self._one_by_one:  # threads cannot share a TLS socket
                        self._answer(connection, query)
                    else:
                        threading.Thread(target=self._answer, args=(connection, query)).start()
                    if len(names) == self._most:
                        return

    def _answer(self, connection, query):
        if reply := self.behaviour(query):
            with contextlib.suppress(OSError):
                connection.sendall(reply.to_wire(prepend_length=True))


def coredns(folder, port, certificate, prefix=()):
    """Every name has the address 192.0.2.1."""
    (folder / "Corefile").write_text(
        f"tls://.:{port} {{\n bind 127.0.0.1\n tls {certificate.path} {certificate.key}\n"
        ' template IN A {\n  answer "{{ .Name }} 60 IN A 192.0.2.1"\n }\n}\n'
    )
    program = binaries.fetch(f"coredns=={VERSION}") / "coredns"
    return _started([*prefix, program, "-conf", folder / "Corefile"], folder / "coredns.log", port)


def unbound(folder, port, certificate=None, forward_to=None, prefix=(), include=None):
    """One thread and no validation. Without `forward_to`, all of `example` has 192.0.2.1."""
    lines = [
        "server:",
        *(f"interface: 127.0.0.1@{port}", "num-threads: 1", 'module-config: "iterator"'),
        *('username: ""', 'chroot: ""', 'pidfile: ""', "use-syslog: no", f'directory: "{folder}"'),
        *("do-not-query-localhost: no", "so-rcvbuf: 4m", "incoming-num-tcp: 1000"),
    ]
    if include:
        lines += [f'include: "{include}"']
    if certificate:
        lines += [f"tls-port: {port}", f'tls-service-pem: "{certificate.path}"']
        lines += [f'tls-service-key: "{certificate.key}"']
    if forward_to:
        lines += ["forward-zone:", 'name: "."', f"forward-addr: {forward_to.replace(':', '@')}"]
    else:
        lines += ['local-zone: "example." redirect', 'local-data: "example. 60 IN A 192.0.2.1"']
        lines += ['local-zone: "." refuse']
    config = folder / f"unbound-{port}.conf"
    config.write_text("\n".join(lines) + "\n")
    program = shutil.which("unbound") or "/usr/sbin/unbound"
    return _started([*prefix, program, "-d", "-c", config], config.with_suffix(".log"), port)


@contextlib.contextmanager
def _started(command, log, port):
    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    process = Process(command, log)
    try:
        process.wait_until(listens)
        yield process
    finally:
        process.stop()
