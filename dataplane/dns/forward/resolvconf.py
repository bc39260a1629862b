"""Reads a resolv.conf's servers and search domains, as leniently as C libraries do. No I/O."""

import contextlib
import ipaddress
import json
import re

from dataplane.address import Address

MAX_SERVERS = 15


def nameservers(content: bytes) -> tuple[Address, ...]:
    """Returns the servers, and passes over lines that cannot be used."""
    servers: dict[Address, None] = {}
    for words in _lines(content):
        if len(words) >= 2 and words[0] == "nameserver":
            with contextlib.suppress(ValueError):
                servers[_address(words[1])] = None
    return tuple(servers)[:MAX_SERVERS]


def search_domains(content: bytes) -> list[str]:
    """Returns the domains of the last `search` line, as kubelet passes them on to pods."""
    searches = [words[1:] for words in _lines(content) if words[:1] == ["search"]]
    return [each for each in searches[-1] if each != "."] if searches else []


def _lines(content: bytes) -> list[list[str]]:
    lines = content.decode(json.detect_encoding(content), "replace").splitlines()
    return [re.split("[#;]", line)[0].split() for line in lines]


def _address(text: str) -> Address:
    """Reads an address. OpenBSD and some generators add a port, as in `[::1]:5353`."""
    found = re.fullmatch(r"(?:\[(.+)\]|([0-9.]+)):([0-9]{1,5})", text)
    host, port = (found[1] or found[2], int(found[3])) if found else (text, 53)
    if not 0 < port < 65536:
        raise ValueError(text)
    return str(ipaddress.ip_address(host)), port
