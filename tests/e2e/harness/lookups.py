"""Lookups by glibc, from inside pods."""

import contextlib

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
