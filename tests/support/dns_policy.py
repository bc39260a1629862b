"""ClusterDNSPolicies as dicts, and the product's pipeline with them in force."""

import socket

import dns.message
import msgspec

from api.dnspolicy.spec import (
    CLUSTER_DNS_POLICY,
    CLUSTER_DNS_POLICY_CRD,
    DNS_POLICY,
    DNS_POLICY_CRD,
)
from api.dnspolicy.stored import StoredPolicy, StoredTeamPolicy
from api.meta import show_key
from api.schema.validate import admit
from controllers.dns.policy.guard import ClusterNames
from controllers.dns.policy.selection import VersionSelector
from tests.support.dns_server import Outbox


def policy(name, *rules, priority=100, **more):
    """Rules without a name are numbered."""
    named = [{"name": f"r{number}"} | each for number, each in enumerate(rules)]
    spec = {"priority": priority, "rules": named} | more
    return CLUSTER_DNS_POLICY.type_meta | {"metadata": {"name": name}, "spec": spec}


def team_policy(namespace, *rules, name="own", **options):
    metadata = {"name": name, "namespace": namespace}
    return policy(name, *rules, **options) | DNS_POLICY.type_meta | {"metadata": metadata}


def rule(action, body=None, **match):
    lists = {
        key: [it] if isinstance(it, str) and key != "regex" else it for key, it in match.items()
    }
    return {"match": lists, action: body or {}}


def rewrite(to, once=False, **match):
    return rule("rewrite", {"to": to, "once": once}, **match)


def answer(*records, rcode="NOERROR", **match):
    """Records are lines such as "A 192.0.2.1"."""
    listed = [dict(zip(("type", "value"), each.split(" ", 1), strict=True)) for each in records]
    return rule("answer", {"ttl": 60, "rcode": rcode, "records": listed}, **match)


def typed(document):
    crd = DNS_POLICY_CRD if document["kind"] == DNS_POLICY.name else CLUSTER_DNS_POLICY_CRD
    admitted, faults = admit(crd.schema, document)
    assert faults == []
    uid = show_key((admitted["metadata"].get("namespace", ""), admitted["metadata"]["name"]))
    admitted["metadata"] |= {"uid": uid, "generation": 1}
    return msgspec.convert(admitted, crd.type)


def stored(document):
    found = typed(document)
    return (StoredTeamPolicy if found.metadata.namespace else StoredPolicy)(
        found.metadata, found.spec
    )


def in_force(*documents):
    """Whatever they do to the cluster's own names."""
    selector = VersionSelector(ClusterNames(domains=()))
    verdicts = selector.select(map(stored, documents))
    assert [each.fault for each in verdicts.values() if each.fault] == []
    return selector.rule_set()


def packed(address):
    return socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)


def general(responder, packet, source):
    outbox = Outbox()
    responder.in_general(packet, outbox, 0.0, source)
    (reply,) = outbox.replies
    return reply


def lines(message):
    """The code, and then each answer as "name ttl type value", in a fixed order within a set."""
    records = [line for each in message.answer for line in sorted(each.to_text().splitlines())]
    return [dns.rcode.to_text(message.rcode()), *(line.replace(" IN ", " ") for line in records)]
