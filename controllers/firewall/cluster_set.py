"""Keeps the AddressSet of the cluster's own addresses, for as long as a firewall needs it."""

import asyncio
import contextlib
from datetime import UTC, datetime

from api.firewall.addressset import ADDRESS_SET, NodeAddresses
from api.firewall.pods import CLUSTER_SET
from controllers.firewall import sets
from controllers.firewall.cached import CACHED_FIREWALLS
from controllers.firewall.revisions import Revision
from controllers.firewall.watches import SETS
from manager.kube.client import Client
from manager.kube.store import View
from manager.kube.watch import Watch
from manager.runtime.declaration import Context, Right, Task

NODES = NodeAddresses(types=("InternalIP", "ExternalIP", "PodCIDR", "PodIP"))


class ClusterSet(Task):
    """Many firewalls share the set, so none owns it. Its `addresses` are the admin's."""

    leader_only = True
    rights = (Right(ADDRESS_SET, ("create", "patch", "delete"), names=(CLUSTER_SET,)),)

    def __init__(self, saved_in: Watch[Revision]) -> None:
        self.watches = CACHED_FIREWALLS, SETS, saved_in
        self._saved_in = saved_in

    async def run(self, context: Context) -> None:
        changed, stores = asyncio.Event(), {}
        with contextlib.ExitStack() as stack:
            for watch in self.watches:
                informer = stack.enter_context(context.informers.use(watch))
                stack.enter_context(informer.subscribed(lambda *_: changed.set()))
                await informer.synced.wait()
                stores[watch] = informer.store
            while True:
                changed.clear()
                await self._keep(View(stores, datetime.now(UTC)), context.client)
                await changed.wait()

    async def _keep(self, view: View, client: Client) -> None:
        found = view[SETS].get(("", CLUSTER_SET))
        if found and found.metadata.deletion_timestamp:
            return
        if sets.users(CLUSTER_SET, view, self._saved_in):
            if found is None or found.spec.nodes is None:
                body = {"metadata": {"name": CLUSTER_SET}, "spec": {"nodes": NODES}}
                await client.apply(ADDRESS_SET, ADDRESS_SET.type_meta | body)
        elif found and found.spec.nodes == NODES and not found.spec.addresses:
            await client.delete(ADDRESS_SET, found.metadata)
