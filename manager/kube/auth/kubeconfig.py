"""Finds, merges and checks kubeconfig files by kubectl's rules (client-go's `clientcmd`)."""

# ruff: noqa: PTH110, PTH111 - unlike pathlib, os.path copes with a user who has no home

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import quote

import msgspec
import yaml
from msgspec.structs import replace

from api.meta import Model

S = TypeVar("S", bound=msgspec.Struct)


class _Part(msgspec.Struct, rename="kebab", omit_defaults=True):
    pass


class Variable(Model):
    name: str
    value: str = ""


class Exec(Model):
    command: str
    api_version: Literal["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"]
    args: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["", "Never", "IfAvailable", "Always"] = ""


class AuthProvider(_Part):
    name: str
    config: dict[str, str] = msgspec.field(default_factory=dict)


class Extension(_Part):
    name: str = ""
    extension: Any = None


class Cluster(_Part):
    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: tuple[Extension, ...] = ()


class User(_Part):
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    token: str = ""
    token_file: str = msgspec.field(default="", name="tokenFile")
    username: str = ""
    password: str = ""
    as_user: str = msgspec.field(default="", name="as")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict)
    auth_provider: AuthProvider | None = None
    exec: Exec | None = None

    @property
    def has_certificate(self) -> bool:
        return bool(self.client_certificate or self.client_certificate_data)

    def impersonation(self) -> list[tuple[str, str]]:
        """The headers that make a request as the impersonated user."""
        headers = [("Impersonate-User", self.as_user), ("Impersonate-Uid", self.as_uid)]
        headers += [("Impersonate-Group", group) for group in self.as_groups]
        for key, values in self.as_user_extra.items():
            headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
        return [(name, value) for name, value in headers if value]


class _Context(_Part):
    cluster: str = ""
    user: str = ""


class _Entry(_Part):
    """A named cluster, user or context. It is checked only if it is used."""

    name: str = ""
    cluster: Any = None
    user: Any = None
    context: Any = None


class _File(_Part):
    kind: Literal["Config"] = "Config"
    current_context: str = ""
    clusters: tuple[_Entry, ...] = ()
    users: tuple[_Entry, ...] = ()
    contexts: tuple[_Entry, ...] = ()


class _Loader(yaml.CSafeLoader):
    """Reads YAML as kubectl does, to which a name that looks like a date is text."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


@dataclass(frozen=True)
class Choice:
    """One context, with every path in it absolute."""

    context: str
    cluster: Cluster
    user: User
    user_name: str = ""
    user_file: Path = Path()


def search_path(given: str | None) -> str:
    return given or os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")


def choose(paths: str, context: str | None) -> Choice | None:
    """Picks the selected context, if any. The first file that sets a name or a value wins."""
    files = {path: _read(path) for path in existing(paths)}
    context = context or next(filter(None, (file.current_context for file in files.values())), "")
    if not context:
        return None
    names, _ = _find(files, "context", context, _Context)
    cluster, path = _find(files, "cluster", names.cluster, Cluster)
    cluster = _checked_cluster(_anchored(cluster, path, "certificate_authority"), names.cluster)
    if not names.user:
        return Choice(context, cluster, User())
    user, path = _find(files, "user", names.user, User)
    user = _anchored(user, path, "client_certificate", "client_key", "token_file")
    if user.exec and os.sep in user.exec.command:  # else it is looked up in PATH
        user.exec = _anchored(user.exec, path, "command")
    return Choice(context, cluster, _checked_user(user, names.user, cluster), names.user, path)


def save_provider_config(choice: Choice, changes: dict[str, str]) -> None:
    """Saves renewed tokens in the user's file, under the lock file that kubectl takes."""
    path = choice.user_file
    lock = path.with_name(f"{path.name}.lock")
    lock.touch(exist_ok=False)
    try:
        content = _load(path)
        for entry in content["users"]:
            if entry.get("name") == choice.user_name:
                entry["user"]["auth-provider"]["config"] |= changes
        path.write_text(yaml.safe_dump(content, sort_keys=False))
    finally:
        lock.unlink()


def existing(paths: str) -> list[Path]:
    names = [paths] if os.path.exists(paths) else paths.split(os.pathsep)
    expanded = map(os.path.expanduser, filter(None, names))
    return [Path(name).absolute() for name in expanded if os.path.exists(name)]


def _load(path: Path) -> Any:
    with path.open("rb") as stream:
        return next(yaml.load_all(stream, _Loader), None)


def _read(path: Path) -> _File:
    try:
        return msgspec.convert(_without_nulls(_load(path) or {}), _File)
    except msgspec.ValidationError as error:
        raise ValueError(f"{path} is not a kubeconfig: {error}") from None


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _find(files: dict[Path, _File], kind: str, name: str, type_: type[S]) -> tuple[S, Path]:
    """An entry, and the file that has it."""
    for path, file in files.items():
        found = [entry for entry in getattr(file, f"{kind}s") if entry.name == name]
        if len(found) > 1:
            raise ValueError(f"{path} has the {kind} {name!r} twice")
        if found:
            try:
                return msgspec.convert(getattr(found[0], kind) or {}, type_), path
            except msgspec.ValidationError as error:
                raise ValueError(f"the {kind} {name!r}: {error}") from None
    raise ValueError(f"there is no {kind} {name!r}")


def _anchored(part: S, file: Path, *fields: str) -> S:
    paths, folder = {name: getattr(part, name) for name in fields}, file.parent
    return replace(part, **{name: str(folder / path) for name, path in paths.items() if path})


def _checked_cluster(cluster: Cluster, name: str) -> Cluster:
    authority, data = cluster.certificate_authority, cluster.certificate_authority_data
    server = cluster.server if "://" in cluster.server else f"http://{cluster.server}"
    faults = {
        "has no server": not cluster.server,
        "has a server that is neither https:// nor http://": not server.startswith(
            ("https://", "http://")
        ),
        "sets both certificate-authority and certificate-authority-data": authority and data,
        "sets both a certificate authority and insecure-skip-tls-verify": (
            (authority or data) and cluster.insecure_skip_tls_verify and server.startswith("https")
        ),
    }
    _refuse(f"the cluster {name!r}", faults)
    return replace(cluster, server=server.rstrip("/"))


def _checked_user(user: User, name: str, cluster: Cluster) -> User:
    """Checks a user, and drops the credentials that kubectl would not use."""
    basic, provider = user.username or user.password, user.auth_provider
    faults = {
        "sets both a token and a username": (user.token or user.token_file) and basic,
        "sets both client-certificate and client-certificate-data": (
            user.client_certificate and user.client_certificate_data
        ),
        "sets both client-key and client-key-data": user.client_key and user.client_key_data,
        "has a client certificate, but no client-key": (
            user.has_certificate and not (user.client_key or user.client_key_data)
        ),
        "sets as-uid, as-groups or as-user-extra without `as`": (
            user.impersonation() and not user.as_user
        ),
        "sets both auth-provider and exec": provider and user.exec,
        f"has the auth-provider {provider and provider.name}, which kubectl has dropped too: "
        "use its exec plugin": provider and provider.name != "oidc",
    }
    _refuse(f"the user {name!r}", faults)
    if not cluster.server.startswith("https"):  # no secret travels in the clear
        kept = "as_user", "as_uid", "as_groups", "as_user_extra"
        return User(**{field: getattr(user, field) for field in kept})
    if user.token or user.token_file or basic or user.has_certificate:
        return replace(user, exec=None)
    return user


def _refuse(subject: str, faults: dict[str, object]) -> None:
    if found := [fault for fault, applies in faults.items() if applies]:
        raise ValueError(f"{subject} {' and '.join(found)}")
