"""The credentials that change while we run: an exec plugin's, a token file's, an OIDC token."""

import asyncio
import base64
import math
import os
import time
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from api.meta import Json, Model
from manager.kube.auth import oidc
from manager.kube.auth.kubeconfig import Choice, Cluster, Exec, User

_TOKEN_FILE_SECONDS = 60.0
_PLUGIN_SECONDS = 60.0
_PLUGIN_EXTENSION = "client.authentication.k8s.io/exec"
_QUOTED_BYTES = 500
_STDIN, _STDERR = 0, 2


class _Issued(Model):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None


class _Reply(Model):
    api_version: str
    kind: Literal["ExecCredential"]
    status: _Issued


async def resolve(choice: Choice) -> tuple[User, float]:
    """The user with plain credentials only, and the time at which to ask again."""
    user = choice.user
    if user.exec:
        issued = await _run(user.exec, choice.cluster)
        plain = User(
            token=issued.token,
            client_certificate_data=_encoded(issued.client_certificate_data.encode()),
            client_key_data=_encoded(issued.client_key_data.encode()),
        )
        expiry = issued.expiration_timestamp
        return plain, expiry.timestamp() if expiry else math.inf
    plain = replace(user, token_file="", auth_provider=None)
    if user.token_file:
        plain.token = _from_file(Path(user.token_file), user.token)
        return plain, time.time() + _TOKEN_FILE_SECONDS
    if user.auth_provider and not user.token:
        plain.token, expires = await oidc.id_token(choice, user.auth_provider.config)
        return plain, expires
    return plain, math.inf


def _from_file(path: Path, otherwise: str) -> str:
    try:
        token = path.read_text().strip() or otherwise
    except OSError:
        if not otherwise:
            raise
        return otherwise
    if not token:
        raise ValueError(f"the tokenFile {path} is empty")
    return token


async def _run(plugin: Exec, cluster: Cluster) -> _Issued:
    try:
        reply = msgspec.json.decode(await _output(plugin, cluster), type=_Reply)
    except FileNotFoundError:
        cause = f"was not found. {plugin.install_hint}"
    except TimeoutError:
        cause = f"did not finish in {_PLUGIN_SECONDS:.0f} s"
    except msgspec.DecodeError as error:
        cause = f"printed no ExecCredential: {error}"
    except OSError as error:
        cause = f"failed: {error.strerror or error}"
    else:
        issued = reply.status
        if reply.api_version != plugin.api_version:
            cause = f"answered in {reply.api_version}, not in {plugin.api_version}"
        elif bool(issued.client_certificate_data) != bool(issued.client_key_data):
            cause = "gave a certificate or a key, but not both"
        elif not issued.token and not issued.client_key_data:
            cause = "gave neither a token nor a certificate"
        else:
            return issued
    raise ValueError(f"the exec plugin {plugin.command} {cause}")


async def _output(plugin: Exec, cluster: Cluster) -> bytes:
    interactive = plugin.interactive_mode != "Never" and os.isatty(_STDIN)
    if plugin.interactive_mode == "Always" and not interactive:
        raise OSError("its interactiveMode is Always, and standard input is not a terminal")
    spec: Json = {"interactive": interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _described(cluster)
    request = {"kind": "ExecCredential", "apiVersion": plugin.api_version, "spec": spec}
    variables = {variable.name: variable.value for variable in plugin.env}
    variables["KUBERNETES_EXEC_INFO"] = msgspec.json.encode(request).decode()
    watched = os.isatty(_STDERR)  # by a person, who reads its prompts and takes their time
    process = await asyncio.create_subprocess_exec(
        plugin.command,
        *plugin.args,
        env=os.environ | variables,
        stdin=None if interactive else asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=None if watched else asyncio.subprocess.PIPE,
    )
    assert process.stdout
    try:
        async with asyncio.timeout(None if watched or interactive else _PLUGIN_SECONDS):
            output, said = await asyncio.gather(process.stdout.read(), _pass_on(process.stderr))
            if code := await process.wait():
                raise OSError(f"exit code {code}: {said}".strip(": "))
    finally:
        if process.returncode is None:
            process.kill()
    return output


async def _pass_on(errors: asyncio.StreamReader | None) -> str:
    """Shows what the plugin writes as it comes, and returns the end of it."""
    tail = b""
    while errors and (chunk := await errors.read(4096)):
        os.write(_STDERR, chunk)
        tail = (tail + chunk)[-_QUOTED_BYTES:]
    return tail.decode(errors="replace")


def _described(cluster: Cluster) -> Json:
    settings = (each.extension for each in cluster.extensions if each.name == _PLUGIN_EXTENSION)
    shown = replace(cluster, certificate_authority="", extensions=())
    if cluster.certificate_authority:
        shown.certificate_authority_data = _encoded(
            Path(cluster.certificate_authority).read_bytes()
        )
    return {**msgspec.to_builtins(shown), "config": next(settings, None)}


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()
