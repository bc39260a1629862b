"""Reads the values of the dns controller's flags."""

from ipaddress import ip_network
from pathlib import Path

from dataplane.address import Address
from manager.flag_types import Parsed, list_of, parse_name

_MAX_DOMAIN = 128  # leaves room for the names below it


def _domain(text: str) -> str:
    if len(domain := text.strip().lower().removesuffix(".")) > _MAX_DOMAIN:
        raise ValueError(f"the cluster domain may have at most {_MAX_DOMAIN} characters")
    try:
        return parse_name(domain)
    except ValueError:
        raise ValueError(f"{text!r} is not a domain such as cluster.local") from None


def _log_kind(word: str) -> str:
    if word not in ("errors", "denials"):
        raise ValueError(f"{word!r} is not errors, denials, errors,denials or none")
    return word


def _upstream(word: str) -> Address | Path:
    """Reads no file: `manifests` parses these flags on another machine than they are meant for."""
    from api.dnsconfig import parse_server

    if word.startswith("tls://"):
        raise ValueError(f"write {word[6:]!r}, and add --dns-upstream-transport=TLS")
    if ("/" in word and "://" not in word) or word.endswith(".conf"):
        return Path(word)
    try:
        server = parse_server(word, names=False, scoped=True)
    except ValueError as error:
        raise ValueError(f"{error}; or give a file's path, such as ./upstreams, or none") from None
    return server.host, server.port


def _server_name(text: str) -> str:
    name = text.strip().lower().removesuffix(".")
    try:
        return name and parse_name(name)
    except ValueError:
        raise ValueError(f"{text!r} is not a host name such as dns.example.com") from None


DOMAIN = Parsed("domain", _domain)
DOMAINS = list_of("domains", _domain, most=16, may_be_blank=True)
LOG_KINDS = list_of("kinds", _log_kind, may_be_blank=True)
RANGES = list_of("ranges", lambda word: ip_network(word, strict=False), most=64, may_be_blank=True)
SERVER_NAME = Parsed("name", _server_name)
UPSTREAMS = list_of("upstreams", _upstream)
