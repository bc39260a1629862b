"""Which configuration is in force, given the ConfigMap and our saved copy of it. No I/O."""

import contextlib
import hashlib
from dataclasses import dataclass, replace
from typing import Self

import msgspec

from api.dnsconfig import KEYS, DnsConfig, InvalidConfig, parse_config
from api.kind import CONFIG_MAP
from api.meta import ConfigMap, Json, Key, show_key
from controllers.dnsconfig.settings import DnsConfigSettings
from manager.kube.watch import Watch

FORMAT = "1"
TOPIC = "dnsconfig"
"""Under which replicas confirm a `version` and a `content`."""
_FORMAT = "netsteward.dev/format"
_SOURCE = "netsteward.dev/source"
_VERSION = "netsteward.dev/source-version"
_IN_PLACE_OF = "netsteward.dev/in-place-of"
_ROUTING_KEYS = {"stubDomains", "upstreamNameservers"}


@dataclass(frozen=True)
class InForce:
    config: DnsConfig
    data: dict[str, str]
    """The keys that `config` was read from."""
    rejection: str = ""
    """Why the ConfigMap is not what is in force."""
    rejected_version: str = ""
    knows_routes: bool = True
    """False if a key that names servers is invalid, and no good version of it is known."""

    @property
    def content(self) -> str:
        return digest(self.data)


def digest(data: dict[str, str]) -> str:
    """Names a configuration across replicas, which may know it by different versions."""
    text = msgspec.json.encode({key: data[key] for key in KEYS if key in data}, order="sorted")
    return hashlib.sha256(text).hexdigest()[:12]


@dataclass(frozen=True)
class Source:
    key: Key
    saved_key: Key
    cluster_domain: str
    aliases: tuple[str, ...] = ()

    @classmethod
    def of(cls, settings: DnsConfigSettings) -> Self:
        saved, aliases = settings.beside_lease("dnsconfig"), settings.cluster_domain_aliases
        return cls(settings.dns_config_map, saved, settings.cluster_domain, aliases)

    @property
    def watch(self) -> Watch[ConfigMap]:
        return Watch(CONFIG_MAP, ConfigMap, *self.key)

    @property
    def saved_watch(self) -> Watch[ConfigMap]:
        return Watch(CONFIG_MAP, ConfigMap, *self.saved_key)

    def read(self, found: ConfigMap | None) -> InForce:
        """Parses a ConfigMap, or raises InvalidConfig. An absent one means the defaults."""
        if found is None:
            return InForce(DnsConfig(), {})
        version = found.metadata.resource_version
        config = parse_config(
            found.data, self.cluster_domain, version, found.binary_data, self.aliases
        )
        return InForce(config, {key: found.data[key] for key in KEYS if key in found.data})

    def in_force(
        self, found: ConfigMap | None, saved: ConfigMap | None, before: InForce | None = None
    ) -> InForce:
        """Chooses the configuration to answer by. `before` is None on a replica that starts."""
        try:
            current = self.read(found)
        except InvalidConfig as error:
            assert found is not None
            version = found.metadata.resource_version
            last_good = self.last_good(saved, before, version) or self._valid_keys(found, error)
            return replace(last_good, rejection=str(error), rejected_version=version)
        if before and before.config.same_content(current.config):
            return InForce(before.config, before.data)
        return current

    def to_save(self, state: InForce, saved: ConfigMap | None) -> Json | None:
        """Returns the saved copy as it should be written, or None if it already says the same."""
        if saved is None and not state.data and not state.rejection:
            return None
        annotations = {_FORMAT: FORMAT, _SOURCE: show_key(self.key)}
        annotations[_IN_PLACE_OF] = state.rejected_version
        noted = saved.metadata.annotations if saved else {}
        if saved and saved.data == state.data and annotations.items() <= noted.items():
            return None
        namespace, name = self.saved_key
        metadata = {
            "namespace": namespace,
            "name": name,
            "labels": {"app.kubernetes.io/managed-by": "netsteward"},
            "annotations": annotations | {_VERSION: state.config.version},
        }
        if saved:
            metadata["resourceVersion"] = saved.metadata.resource_version
        return {**CONFIG_MAP.type_meta, "metadata": metadata, "data": state.data}

    def last_good(
        self, saved: ConfigMap | None, before: InForce | None = None, rejected: str = ""
    ) -> InForce | None:
        # The saved copy may lag behind a running replica. But once the leader has named it as the
        # stand-in for this very version, it wins: replicas may have seen different updates.
        notes = saved.metadata.annotations if saved else {}
        ours = (notes.get(_FORMAT), notes.get(_SOURCE)) == (FORMAT, show_key(self.key))
        if ours and (before is None or notes.get(_IN_PLACE_OF) == rejected):
            with contextlib.suppress(InvalidConfig):
                kept = self.read(saved)
                return InForce(replace(kept.config, version=notes.get(_VERSION, "")), kept.data)
        return before

    def _valid_keys(self, found: ConfigMap, error: InvalidConfig) -> InForce:
        """Keeps the keys that parse. The defaults would send stub domains' names upstream."""
        data = {key: text for key, text in found.data.items() if key not in error.faults}
        valid = self.read(ConfigMap(found.metadata, data))
        return replace(valid, knows_routes=_ROUTING_KEYS.isdisjoint(error.faults))
