"""Runs in a pod: `serve` tells each client its node, and `probe` prints a line for each attempt.

It is an ordinary client, with glibc's and the kernel's own retries and no others.
"""

import contextlib
import os
import signal
import socket
import sys
import threading
import time

_PAUSE, _PATIENCE = 0.1, 5


def serve():
    with socket.create_server(("", 8080)) as server:
        while True:
            with contextlib.suppress(OSError), server.accept()[0] as connection:
                connection.sendall(os.environ["NODE"].encode())


def _reply(connection):
    return connection.recv(64).decode() or _fail("closed")


def _fail(cause):
    raise OSError(cause)


def _connect(name, port):
    return socket.create_connection((socket.gethostbyname(name), port), _PATIENCE)


def lookup(number):
    """A name that no cache has, so that it takes the whole way to cluster DNS."""
    address = f"10.1.{number // 250}.{number % 250}"
    found = socket.gethostbyname(f"{address.replace('.', '-')}.shop.pod.cluster.local.")
    return found if found == address else _fail(f"{found} is not {address}")


def service(_):
    with _connect("web.shop.svc.cluster.local.", 80) as connection:
        return _reply(connection)


def outside(_):
    with _connect("mirror.example.com.", 443) as connection:
        return _reply(connection)


def held(_, connections=[]):  # noqa: B006
    """One connection, for as long as the pod lives."""
    if connections:
        connections[0].sendall(b"?")
    else:
        connections.append(_connect("mirror.example.com.", 443))
    return _reply(connections[0])


def _repeat(attempt):
    for number in range(20_000):
        start = time.monotonic()
        try:
            result = f"ok {attempt(number)}"
        except OSError as error:
            result = f"lost {error!r}"
        os.write(1, f"{attempt.__name__} {time.monotonic() - start:.2f} {result}\n".encode())
        time.sleep(_PAUSE)


def probe():
    for attempt in (lookup, service, outside, held):
        threading.Thread(target=_repeat, args=[attempt], daemon=True).start()
    signal.pause()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    {"serve": serve, "probe": probe}[sys.argv[1]]()
