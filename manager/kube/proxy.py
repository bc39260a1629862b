"""Which proxy leads to the API server, by Go's rules and so kubectl's. No I/O.

Python's rules differ: they know no ranges, prefer lower-case variables and proxy loopback too.
"""

import contextlib
from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit


def proxy_for(server: str, configured: str, environment: Mapping[str, str]) -> str | None:
    """The proxy for a server. NO_PROXY does not apply to the kubeconfig's, `configured`."""

    def variable(name: str) -> str:
        return environment.get(name.upper()) or environment.get(name, "")

    url = urlsplit(server)
    host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    source, proxy = "proxy-url", configured
    if not configured:
        source, proxy = f"{url.scheme.upper()}_PROXY", variable(f"{url.scheme}_proxy")
        exempt = (entry.strip() for entry in variable("no_proxy").lower().split(","))
        if not proxy or _is_loopback(host) or any(_covers(it, host, port) for it in exempt if it):
            return None
    scheme, found, _ = proxy.partition("://")
    if found and scheme not in ("http", "https"):
        raise ValueError(f"{source} is a {scheme} proxy; only http and https ones are supported")
    return proxy if found else f"http://{proxy}"


def _covers(entry: str, host: str, port: int) -> bool:
    address = _address(host)
    if entry == "*":
        return True
    with contextlib.suppress(ValueError):
        network = ip_network(entry, strict=False)
        return address is not None and address in network
    name, colon, only_port = entry.rpartition(":")
    if not colon:
        name = entry
    elif only_port != str(port):
        return False
    if address is not None:
        return address == _address(name.strip("[]"))
    if name.startswith((".", "*.")):
        return host.endswith(name.removeprefix("*"))
    return host == name or host.endswith(f".{name}")


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None
