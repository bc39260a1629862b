"""Draws docs/dns-top.svg from a real `dns top`, on a real replica that made-up pods query.

Run it as `python -m docs.generate.picture`.
"""

import html
import subprocess
import tempfile
import time
from pathlib import Path

import dns.message
import dns.query

from netsteward.demo.process import free_port, netsteward
from tests.support.cluster import running_cluster
from tests.support.dns import service
from tests.support.dns_upstream import Upstream, answering, failing
from tests.support.pods import add_pod
from tests.support.replica import Replica
from tests.support.terminal import Terminal

_COLUMNS, _LINES, _SECONDS = 92, 9, 9
_OUTSIDE = [f"pay.example{suffix}" for suffix in (".shop.svc", ".svc", "")]
_WEB = "web.shop.svc.cluster.local"
_PODS = {  # what each asks in one round
    "shop/checkout-0": 6 * [*(f"{name}.cluster.local" for name in _OUTSIDE), "pay.example"],
    "shop/web-7d9c4-x2x8k": 9 * [_WEB],
    "data/sync-5b6f8-qn4tz": [*(3 * [_WEB]), "db.broken.example"],
    "shop/cart-66c7b-m9wpl": [_WEB, "redis.shop.svc.cluster.local"],
    "data/report-29471-7kq2d": [_WEB],
}


def _upstream(query):
    is_broken = "broken" in str(query.question[0].name)
    return (failing("SERVFAIL") if is_broken else answering("60 A 192.0.2.1"))(query)


def _screen(cluster, upstream):
    for namespace in ("shop", "data"):
        cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    cluster.create(service("shop", "web"))
    addresses = {pod: f"127.0.1.{11 + number}" for number, pod in enumerate(_PODS)}
    for pod, address in addresses.items():
        add_pod(cluster, *pod.split("/"), address)
    debug = f"127.0.0.1:{free_port()}"
    flags = f"--debug-bind-address={debug}", f"--dns-upstreams={upstream}"
    top = netsteward("dns", "top", f"--replica={debug}", f"--kubeconfig={cluster.plane.kubeconfig}")
    with (
        Replica(cluster, "dns", *flags) as replica,
        Terminal(_COLUMNS, _LINES) as terminal,
        subprocess.Popen(top, **terminal.streams) as process,
    ):
        ends = time.monotonic() + _SECONDS
        while time.monotonic() < ends:
            for pod, names in _PODS.items():
                for name in names:
                    query = dns.message.make_query(name, "A")
                    dns.query.udp(query, "127.0.0.1", 5, replica.dns_port, addresses[pod])
            lines = terminal.lines()
        process.kill()
    return ["$ netsteward dns top", *lines]


def _svg(lines):
    width, height = _COLUMNS * 8.4 + 32, len(lines) * 19 + 14
    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {height}">'
    yield '<rect width="100%" height="100%" rx="6" fill="#1d2127"/>'
    yield '<g font-family="DejaVu Sans Mono, Menlo, monospace" font-size="13.8" fill="#e3e6ea">'
    for number, line in enumerate(lines):
        text = html.escape(line.rstrip()).replace(" ", "&#160;")
        yield f'<text x="16" y="{28 + 19 * number}">{text}</text>'
    yield "</g></svg>\n"


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        running_cluster(Path(folder)) as cluster,
        Upstream(_upstream) as upstream,
    ):
        picture = "\n".join(_svg(_screen(cluster, upstream)))
    (Path(__file__).parents[1] / "dns-top.svg").write_text(picture)
