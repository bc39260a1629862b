"""What is wrong with a resource, as far as can be told without a cluster."""

from collections.abc import Iterator

from api.nodelocaldns import DEFAULT_DNS_IP, NodeLocalDNS, spec_faults
from controllers.nodelocaldns.corefile import CacheConfig
from controllers.nodelocaldns.manifests import Existing, manifests
from controllers.nodelocaldns.patches import apply_patches
from controllers.nodelocaldns.releases import image_of
from controllers.nodelocaldns.scope import SYSTEM


def faults(resource: NodeLocalDNS) -> Iterator[str]:
    """Each fault as `path: cause`."""
    spec = resource.spec
    yield from spec_faults(spec)
    try:
        # Whether a patch fits depends on the children's shape, and on none of these values.
        settings = CacheConfig(image_of(spec).value, "cluster.local", DEFAULT_DNS_IP, "", True)
        children = manifests(settings, Existing(), resource.metadata.namespace or SYSTEM)
        apply_patches(children, spec.patches)
    except ValueError as error:
        yield str(error)
