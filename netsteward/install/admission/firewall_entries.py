"""A policy by which the API server refuses the bad firewall entries that no CRD can.

A CRD's rules must fit a budget for the longest lists that it allows, and these checks do not. A
policy pays only for the lists that it is given. It also sees the stored object, so a firewall that
was stored with such an entry can still be labelled, suspended, repaired and deleted.
"""

from api.firewall.addressset import ADDRESS_SET
from api.firewall.cluster import CLUSTER_FIREWALL
from api.firewall.node import NODE_FIREWALL
from api.meta import KUBECTL_COPY, Json
from netsteward.install.admission.policy import enforced, named, requests

NAME = "netsteward-firewall-entries"

_ADDRESSES = "sources", "destinations", "addresses"
# The fields, what must hold of each entry `e`, and the cause if it does not. One pattern for both
# families would pass the cost that an expression may have, on the longest list.
_CHECKS = [
    (
        _ADDRESSES,
        r"!e.matches(r'(^|:)0\d+\.|\.0\d')",
        "has a leading zero, which some programs read as octal",
    ),
    (_ADDRESSES, r"!e.matches(r'^[^/]*\w{5}')", "has a group of more than four digits"),
    (
        ("ports",),
        "type(e) == int || !e.contains('-') || int(e.split('-')[0]) <= int(e.split('-')[1])",
        "is a falling range: put the lower port first",
    ),
]
# `kubectl apply` drops `edge:` from a selector before it sends the object, which then selects more
# nodes. Only its copy of the manifest, in an annotation, still has the key.
_BARE_KEY = r"""r'"(nodeSelector|matchLabels)":\{[^{}]*:null'"""
_BARE_KEY_CAUSE = 'has no value, so kubectl drops it and more nodes are selected: write ""'
# Without `pods`, a firewall's Deny rules would be for the nodes themselves.
_BARE_FIELD = """r'"(pods|podSelector|namespaceSelector|destinationNames)":null'"""


def objects() -> list[Json]:
    kinds = CLUSTER_FIREWALL, NODE_FIREWALL, ADDRESS_SET
    writes = requests("CREATE UPDATE", CLUSTER_FIREWALL.group, (kind.plural for kind in kinds))
    entries_change, copy_changes = (
        f"oldObject == null || {part('object')} != {part('oldObject')}" for part in (_lists, _copy)
    )
    key = """variables.bare.find(r'"[^"]*":null$').replace(':null', '')"""
    variables = {
        "lists": f"{entries_change} ? {_lists('object')} : dyn([])",
        "bare": f"{copy_changes} ? {_copy('object')}.find({_BARE_KEY}) : ''",
    }
    policy = {
        "matchConditions": named({"entries-change": f"{entries_change} || {copy_changes}"}),
        "variables": named(variables),
        "validations": [
            *(_each(field, holds, cause) for fields, holds, cause in _CHECKS for field in fields),
            {
                "expression": f"!({copy_changes}) || !{_copy('object')}.matches({_BARE_FIELD})",
                "message": "pods, one of its selectors, or destinationNames has no value, so "
                "kubectl drops it and the rules match more: give it one, such as {} for all pods",
            },
            {
                "expression": "variables.bare == ''",
                "message": f"a key of a selector {_BARE_KEY_CAUSE}",
                "messageExpression": f"'the selector key ' + {key} + ' {_BARE_KEY_CAUSE}'",
            },
        ],
    }
    return enforced(NAME, [writes], policy)


def _lists(of: str) -> str:
    """CEL for the objects that hold the lists: a firewall's rules, or the spec of a set."""
    spec = f"dyn({of}.spec)"
    return (
        f"(has({spec}.clusterRules) ? {spec}.clusterRules"
        f" : has({spec}.rules) ? {spec}.rules : dyn([{spec}]))"
    )


def _copy(of: str) -> str:
    """CEL for kubectl's copy of the manifest, or an empty text."""
    return f"{of}.metadata.?annotations[?'{KUBECTL_COPY}'].orValue('')"


def _each(field: str, holds: str, cause: str) -> Json:
    good = f"!has(r.{field}) || r.{field}.all(e, {holds})"
    first = f"variables.lists.filter(r, !({good}))[0].{field}.filter(e, !({holds}))[0]"
    return {
        "expression": f"variables.lists.all(r, {good})",
        "message": f"an entry of {field} {cause}",
        "messageExpression": f"'{field}: ' + string({first}) + ' {cause}'",
    }
