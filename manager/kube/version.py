"""Whether the API server is new enough."""

import contextlib
from typing import Any

import msgspec

from api.meta import Model
from api.versions import too_old
from manager.kube.client import Client
from manager.kube.errors import ApiError, BadConfig, KubeError
from manager.kube.watch import Watch


class _Version(Model):
    git_version: str


async def why_too_old(client: Client, role: str) -> str | None:
    reply = await client.request("GET", "/version")
    return too_old(role, msgspec.json.decode(reply, type=_Version).git_version)


async def require_version(client: Client, role: str) -> None:
    if problem := await why_too_old(client, role):
        raise BadConfig(problem)


async def blame_version(client: Client, watch: Watch[Any], error: Exception) -> Exception:
    """Replaces an error that comes from too old a server with one that says so."""
    if isinstance(error, ApiError) and error.code in (400, 404):
        with contextlib.suppress(KubeError, msgspec.DecodeError):
            if problem := await why_too_old(client, "agent" if watch.fields else "run"):
                return BadConfig(problem)
    return error
