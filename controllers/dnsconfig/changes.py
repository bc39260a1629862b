"""What an edit of the DNS ConfigMap changes, in words. No I/O."""

from collections.abc import Iterator, Mapping, Sequence

from api.dnsconfig import DnsConfig
from api.wording import some


def config_changes(old: DnsConfig, new: DnsConfig) -> Iterator[str]:
    before, after = _entries(old), _entries(new)
    for key in after:
        yield from _key_changes(key, before[key], after[key])
    if old.upstream_nameservers != new.upstream_nameservers:
        was, now = (some(each.upstream_nameservers) or "none" for each in (old, new))
        yield f"upstreamNameservers: {was} becomes {now}"
    if old.hosts_ttl != new.hosts_ttl:
        was, now = ("unset" if it.hosts_ttl is None else str(it.hosts_ttl) for it in (old, new))
        yield f"hostsTTL: {was} becomes {now}"
    if old.hosts == new.hosts and list(old.hosts) != list(new.hosts):
        yield "hosts: reordered"


def _entries(config: DnsConfig) -> dict[str, Mapping[str, Sequence[object]]]:
    return {
        "stubDomains": config.stub_domains,
        "hosts": config.hosts,
        "wildcardHosts": {f"*.{domain}": it for domain, it in config.wildcard_hosts.items()},
        "federations": {name: [domain] for name, domain in config.federations.items()},
    }


def _key_changes(
    key: str, old: Mapping[str, Sequence[object]], new: Mapping[str, Sequence[object]]
) -> Iterator[str]:
    edits = {
        "added": [f"{name} ({some(new[name])})" for name in new if name not in old],
        "removed": [f"{name} ({some(old[name])})" for name in old if name not in new],
        "changed": [
            f"{name} ({some(old[name])} becomes {some(new[name])})"
            for name in new
            if name in old and old[name] != new[name]
        ],
    }
    return (f"{key}: {verb} {some(found)}" for verb, found in edits.items() if found)
