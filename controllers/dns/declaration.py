"""Declares the dns controller: a server on every replica, and the policies' status."""

from api.dnsconfig import DnsConfig
from api.dnspolicy.spec import CLUSTER_DNS_POLICY_CRD, DNS_POLICY_CRD
from controllers.dns.controller import ClusterDns
from controllers.dns.discover.saved import ClaimOrder, SaveClaims, saved_claims
from controllers.dns.node_cache import NodeCache
from controllers.dns.policy.status import reconciler
from controllers.dns.policy.verdict import Results
from controllers.dns.settings import DnsSettings
from controllers.dns.watches import POLICIES, TEAM_POLICIES
from manager.replicas.heartbeat import Confirmations, Heartbeat
from manager.replicas.registry import ReplicaRegistry
from manager.runtime.channel import Channel
from manager.runtime.declaration import Controller, Shared


def declare(settings: DnsSettings, shared: Shared) -> Controller:
    node_cache, registry = NodeCache(settings.nodelocaldns_namespace), ReplicaRegistry.of(settings)
    confirmed, results, of_teams = shared[Confirmations], Channel[Results](), Channel[Results]()
    configs, orders = shared[Channel[DnsConfig]], Channel[ClaimOrder]()
    server = ClusterDns(settings, configs, node_cache, confirmed, results, of_teams, orders)
    return Controller(
        "dns",
        reconcilers=[
            reconciler("dnspolicy", POLICIES, results, registry, node_cache),
            reconciler("teamdnspolicy", TEAM_POLICIES, of_teams, registry, node_cache),
        ],
        tasks=[
            server,
            Heartbeat(registry, confirmed, server),
            SaveClaims(saved_claims(settings), orders),
        ],
        crds=[CLUSTER_DNS_POLICY_CRD, DNS_POLICY_CRD],
    )
