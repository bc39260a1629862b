"""Lookups by glibc, from inside pods, and a resolver for the node."""

import contextlib
import socketserver
import threading

import dns.message
import dns.query
import dns.rrset

from tests.support.waiting import eventually

# One attempt each, so that a single lost packet is a failed lookup.
_ONE_ATTEMPT = {"options": [{"name": "attempts", "value": "1"}]}
_STEADY = """
import socket, time
for _ in range(30_000):
    try:
        print(socket.gethostbyname("kubernetes.default"))
    except OSError as error:
        print(time.strftime("%X"), error)
    time.sleep(0.01)
"""


def resolve(node, pod, namespace, name):
    """The addresses of both families, or none."""
    script = f"""if True:
        import contextlib, socket
        with contextlib.suppress(socket.gaierror):
            print(*sorted({{found[4][0] for found in socket.getaddrinfo({name!r}, None)}}))
    """
    return node.python(pod, namespace, script).split()


@contextlib.contextmanager
def steady_lookups(node):
    """A pod looks a name up about 100 times a second, before, during and after. None may fail."""
    namespace = node.new_namespace()

    def results():
        return node.kubectl("logs", "steady", f"--namespace={namespace}").splitlines()

    def wait_for_more():
        enough = len(results()) + 50
        eventually(lambda: len(results()) >= enough, interval=0.3)

    try:
        node.start_pod("steady", namespace, _STEADY, dnsConfig=_ONE_ATTEMPT)
        wait_for_more()
        yield
        wait_for_more()
        lookups = results()
        print(f"{len(lookups)} lookups")
        failed = [result for result in lookups if result != "10.96.0.1"]
        assert not failed, failed
    finally:
        node.delete("Namespace", namespace)


def _reply_to(query, address_of, ttl):
    reply = dns.message.make_response(query, recursion_available=True)
    [question] = reply.question
    if question.rdtype == dns.rdatatype.A:
        address = address_of(question.name.to_text(omit_final_dot=True).lower())
        reply.answer.append(dns.rrset.from_text(question.name, ttl, "IN", "A", address))
    return reply


class _OverUdp(socketserver.BaseRequestHandler):
    def handle(self):
        data, connection = self.request
        reply = self.server.reply_to(dns.message.from_wire(data))
        connection.sendto(reply.to_wire(), self.client_address)


class _OverTcp(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(EOFError, OSError):
            while True:
                query, _ = dns.query.receive_tcp(self.request)
                dns.query.send_tcp(self.request, self.server.reply_to(query))


class _TcpServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True


@contextlib.contextmanager
def resolver_of(node, address_of=lambda name: "198.51.100.7", ttl=30):
    """The server in the node's resolv.conf."""
    with contextlib.ExitStack() as stack:
        for kind, handler in ((socketserver.UDPServer, _OverUdp), (_TcpServer, _OverTcp)):
            with node.network():
                server = stack.enter_context(kind((node.ip, 53), handler))
            server.reply_to = lambda query: _reply_to(query, address_of, ttl)
            threading.Thread(target=server.serve_forever).start()
            stack.callback(server.shutdown)
        yield
