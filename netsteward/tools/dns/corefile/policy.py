"""The ClusterDNSPolicies that hold the rules of an import. No I/O."""

import json
from collections.abc import Iterator

import msgspec

from api.budget import Excess
from api.dnspolicy.faults import MAX_REGEX_SIZE, policy_faults
from api.dnspolicy.limits import CLUSTER_BUDGET, Usage
from api.dnspolicy.parse import parse_regex, regex_size
from api.dnspolicy.spec import (
    CLUSTER_DNS_POLICY,
    CLUSTER_DNS_POLICY_CRD,
    MAX_RULES,
    ClusterDNSPolicy,
)
from api.meta import Json
from api.schema.validate import admit, show_path

NAME = "coredns"

_PRIORITY, _LAST_PRIORITY = 100, 10**6
_MAX_BYTES = 200 * 1024  # `kubectl apply` keeps a copy in an annotation, of at most 256 KiB
_NAMES_IN_A_RULE = 500


def check_rule(rule: Json) -> None:
    """Checks a rule as admission and the manager would. Raises ValueError."""
    admitted, faults = admit(CLUSTER_DNS_POLICY_CRD.schema, _policy(0, [rule]))
    refusals = [f"{show_path(each.path)}: {each.cause}" for each in faults]
    for cause in refusals or policy_faults(msgspec.convert(admitted, ClusterDNSPolicy)):
        cause = cause.removeprefix("spec.rules[0].").removesuffix(f" (rule {rule['name']})")
        raise ValueError(f"a policy cannot hold it: {cause}")


def held_back(rules: list[Json], domains: list[str]) -> set[str]:
    """The names of the rules that would take the cluster's own names from every client."""
    if not rules:
        return set()
    from controllers.dns.policy import guard  # here, since it loads much of the server
    from controllers.dns.policy.compile import rules_of

    spec = msgspec.convert(_policy(0, rules), ClusterDNSPolicy).spec
    cluster = guard.ClusterNames.guessed(domains, [spec])
    sampled = list(guard.sample_rules(rules_of(NAME, spec), cluster))
    return {each.label.partition("/")[2] for each in guard.offenders(sampled, cluster)}


def chunks(names: list[str]) -> Iterator[list[str]]:
    for start in range(0, len(names), _NAMES_IN_A_RULE):
        yield names[start : start + _NAMES_IN_A_RULE]


def policies(rules: list[Json]) -> list[Json]:
    """Packs the rules, in order, into as few policies as the limits allow.

    The one that stands for the default upstreams comes last of all, or it would hide the policies
    that are added later.
    """
    rest = [it for it in rules if "forward" in it and it["match"].get("domains") == ["."]]
    groups: list[list[Json]] = []
    size = instructions = 0
    for rule in (each for each in rules if each not in rest):
        its_size, its_instructions = len(json.dumps(rule)), _instructions(rule)
        size, instructions = size + its_size, instructions + its_instructions
        is_over = size > _MAX_BYTES or instructions > MAX_REGEX_SIZE
        if not groups or is_over or len(groups[-1]) == MAX_RULES:
            groups.append([])
            size, instructions = its_size, its_instructions
        groups[-1].append(rule)
    made = [_policy(number, group, _PRIORITY + number) for number, group in enumerate(groups)]
    return [*made, _policy(len(made), rest, _LAST_PRIORITY)] if rest else made


def past_the_limits(made: list[Json]) -> Excess | None:
    """Why a manager would not put all of these policies in force together, if so."""
    rules = [rule for policy in made for rule in policy["spec"]["rules"]]
    return CLUSTER_BUDGET.excess(Usage(len(made), len(rules), sum(map(_instructions, rules))))


def _instructions(rule: Json) -> int:
    regex = rule["match"].get("regex")
    return regex_size(parse_regex(regex)) if regex else 0


def _policy(number: int, rules: list[Json], priority: int = _PRIORITY) -> Json:
    return CLUSTER_DNS_POLICY.type_meta | {
        "metadata": {"name": f"{NAME}-{number + 1}" if number else NAME},
        "spec": {"priority": priority, "rules": rules},
    }
