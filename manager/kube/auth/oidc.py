"""The kubeconfig's `auth-provider: oidc`: its id-token, refreshed and saved as kubectl does.

The official client's refresh does not verify the issuer's certificate, and forgets the new refresh
token, which logs kubectl out wherever each can be used only once.
"""

import base64
import math
import os
import ssl
import time
from typing import Any
from urllib.parse import quote_plus

import aiohttp
import msgspec
import structlog

from manager.kube.auth import kubeconfig
from manager.kube.proxy import proxy_for

log = structlog.get_logger()

_EARLY_SECONDS = 10.0  # for the server's clock may be ahead
_TIMEOUT = aiohttp.ClientTimeout(30)
_QUOTED_CHARACTERS = 200

_unsaved: dict[str, dict[str, str]] = {}
"""Tokens that a file could not take, by the refresh token that it still has."""


class _Claims(msgspec.Struct):
    exp: float = math.inf


class _Issuer(msgspec.Struct):
    token_endpoint: str


class _Tokens(msgspec.Struct):
    id_token: str
    refresh_token: str = ""


async def id_token(choice: kubeconfig.Choice, stored: dict[str, str]) -> tuple[str, float]:
    """A valid token, and the time at which to ask again. `stored` is the provider's config."""
    in_file = stored.get("refresh-token", "")
    config = stored | _unsaved.get(in_file, {})
    if _valid_until(config) <= time.time():
        if not in_file:
            raise ValueError("the auth-provider oidc has no valid id-token, and no refresh-token")
        try:
            tokens = await _refresh(config)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            issuer, cause = config.get("idp-issuer-url"), str(error) or "no answer in time"
            raise ValueError(f"cannot refresh the id-token at {issuer}: {cause}") from error
        next_refresh = tokens.refresh_token or config["refresh-token"]
        config = {"id-token": tokens.id_token, "refresh-token": next_refresh}
        try:
            kubeconfig.save_provider_config(choice, config)
            _unsaved.pop(in_file, None)
        except OSError as error:
            _unsaved[in_file] = config
            log.warning("new OIDC tokens are not saved, so kubectl may lack them", error=str(error))
    return config["id-token"], _valid_until(config)


def _valid_until(config: dict[str, str]) -> float:
    try:
        claims = base64.urlsafe_b64decode(config["id-token"].split(".")[1] + "==")
        return msgspec.json.decode(claims, type=_Claims).exp - _EARLY_SECONDS
    except (ValueError, LookupError):
        return 0.0


async def _refresh(config: dict[str, str]) -> _Tokens:
    tls = ssl.create_default_context(
        cafile=config.get("idp-certificate-authority") or None,
        cadata=base64.b64decode(config.get("idp-certificate-authority-data", "")).decode() or None,
    )
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Go asks a CA for no key identifiers
    client, secret = config.get("client-id", ""), config.get("client-secret", "")
    async with aiohttp.ClientSession(timeout=_TIMEOUT) as session:

        async def ask(method: str, url: str, **options: Any) -> bytes:
            proxy = proxy_for(url, "", os.environ)
            async with session.request(method, url, ssl=tls, proxy=proxy, **options) as reply:
                body = await reply.read()
            if reply.status != 200:
                said = body.decode(errors="replace")[:_QUOTED_CHARACTERS]
                raise ValueError(f"HTTP {reply.status} {said}")
            return body

        issuer = config.get("idp-issuer-url", "").removesuffix("/")
        described = await ask("GET", f"{issuer}/.well-known/openid-configuration")
        url = msgspec.json.decode(described, type=_Issuer).token_endpoint
        form = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"]}
        basic = aiohttp.encode_basic_auth(quote_plus(client), quote_plus(secret))
        try:  # RFC 6749 2.3.1 lets a client name itself in two ways, and some issuers take one
            issued = await ask("POST", url, data=form, headers={"Authorization": basic})
        except ValueError:
            form |= {"client_id": client} | ({"client_secret": secret} if secret else {})
            issued = await ask("POST", url, data=form)
        return msgspec.json.decode(issued, type=_Tokens)
