"""Prepares a server's imports, and keeps the quarter that it never uses out of its memory."""

import importlib.util
import os
import signal
import sys
from collections.abc import MutableMapping
from typing import Any

# Their `__init__` imports all that is below them: the blocking client, requests, pydantic and more.
_HOLLOW = "kubernetes", "kubernetes.aio", "kubernetes.aio.config"


def exit_on_sigterm() -> None:
    """Exits on SIGTERM during the imports. A container's first process would ignore it."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def import_sparingly() -> None:
    """Imports the libraries without their unused parts, which can still be imported later."""
    for name in _HOLLOW:
        if name not in sys.modules and (spec := importlib.util.find_spec(name)):
            sys.modules[name] = importlib.util.module_from_spec(spec)
    # structlog takes rich if it can, for tracebacks that we turn off.
    _import_with("structlog", sys.modules, "rich", None)
    # Its extension would load the C++ library, for a few lists that aiohttp fills once.
    _import_with("frozenlist", os.environ, "FROZENLIST_NO_EXTENSIONS", "1")
    # aiohttp loads the system's CAs twice, for default TLS contexts. Our requests bring their own.
    _import_with("aiohttp", os.environ, "SSL_CERT_FILE", os.devnull)
    # The kubeconfig loader imports the typed client, and so pydantic, for functions we never call.
    client = vars(importlib.import_module("kubernetes.aio.client"))
    _import_with("kubernetes.aio.config.kube_config", client, "ApiClient", None)


def _import_with(module: str, table: MutableMapping[str, Any], key: str, value: str | None) -> None:
    before = {key: table[key]} if key in table else {}
    table[key] = value
    try:
        __import__(module)
    finally:
        del table[key]
        table.update(before)
