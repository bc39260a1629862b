"""The flags of `netsteward check`."""

import click

from api.meta import Key
from manager.flag_types import Parsed, parse_name
from manager.flags import argument, flag, switch
from netsteward.tools.shared.settings import ManagerSearchSettings, OutputSettings

_DELETABLE = {
    **dict.fromkeys(("", "cfw", "clusterfirewall", "clusterfirewalls"), "ClusterFirewall"),
    **dict.fromkeys(("addressset", "addresssets"), "AddressSet"),
    **dict.fromkeys(("cdp", "clusterdnspolicy", "clusterdnspolicies"), "ClusterDNSPolicy"),
    **dict.fromkeys(("dnspolicy", "dnspolicies"), "DNSPolicy"),
}
_DELETABLE_FORMS = (
    "clusterfirewall/NAME, addressset/NAME, clusterdnspolicy/NAME or dnspolicy/NAMESPACE/NAME"
)


def _deleted(text: str) -> tuple[str, str]:
    kind, *names = text.split("/") if "/" in text else ("", text)
    known = _DELETABLE.get(kind.lower().removesuffix(".netsteward.dev"))
    if known is None or len(names) != 1 + (known == "DNSPolicy"):
        raise ValueError(f"{text!r} is not {_DELETABLE_FORMS}")
    return known, "/".join(map(parse_name, names))


class CheckSettings(OutputSettings, ManagerSearchSettings):
    files: tuple[str, ...] = argument(click.Path(readable=False), metavar="FILE...", nargs=-1)
    diff: bool = switch(
        "Also show what would change in the cluster: which nodes gain or lose which "
        "firewall rules, and which known names get another answer. It warns of a deny-all "
        "that would cut what the cluster needs."
    )
    deleted: tuple[tuple[str, str], ...] = flag(
        f"Preview the deletion of {_DELETABLE_FORMS}. Implies --diff, and needs no FILE. "
        "Repeatable.",
        type=Parsed("kind/name", _deleted),
        multiple=True,
        names=["--delete"],
    )
    cluster_domain: str
    cluster_domain_aliases: tuple[str, ...]
    dns_config_map: Key

    of_roles = "cluster_domain", "cluster_domain_aliases", "dns_config_map"

    def check(self) -> None:
        if not self.files and not self.deleted:
            raise ValueError("Missing argument 'FILE...'.")
