"""The versions of the node cache that ship with netsteward."""

from api.nodelocaldns import NodeLocalDNSSpec, Sourced

REPOSITORY = "registry.k8s.io/dns/k8s-dns-node-cache"
VERSIONS = ("1.23.1", "1.25.0", "1.26.4", "1.26.7", "1.26.8")
CHANNELS = {"stable": "1.26.4"}
OPERATOR_VERSION = "1.15.0"
"""The cluster-addons operator's name for its one package. It is no tag in the repository."""


def image_of(spec: NodeLocalDNSSpec) -> Sourced:
    """The image that a spec asks for. Raises ValueError, as `path: cause`, if none such ships."""
    if spec.image:
        return Sourced(spec.image, "spec.image")
    if spec.version == OPERATOR_VERSION:
        source = f"channel stable, in place of the operator's package {OPERATOR_VERSION}"
        return Sourced(f"{REPOSITORY}:{CHANNELS['stable']}", source)
    if spec.version:
        version = spec.version.removeprefix("v")
        if version not in VERSIONS:
            raise ValueError(
                f"spec.version: {spec.version!r} does not ship with netsteward: "
                f"choose from {', '.join(VERSIONS)}, or set spec.image"
            )
        return Sourced(f"{REPOSITORY}:{version}", "spec.version")
    channel = spec.channel or "stable"
    if channel not in CHANNELS:
        raise ValueError(f"spec.channel: there is no {channel!r}, only {', '.join(CHANNELS)}")
    return Sourced(f"{REPOSITORY}:{CHANNELS[channel]}", f"channel {channel}")
