"""Checks files without a cluster."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from api.dnspolicy.limits import CLUSTER_BUDGET, NAMESPACE_BUDGET
from api.dnspolicy.spec import CLUSTER_DNS_POLICY, DNS_POLICY, ClusterDNSPolicy, DNSPolicy, kind_of
from api.dnspolicy.stored import StoredPolicy
from api.firewall.cluster import CLUSTER_FIREWALL
from api.kind import CONFIG_MAP
from api.meta import Json, Key, Object, ObjectMeta, show_key
from api.schema.validate import Fault, Path, parse_fault, show_path
from netsteward.tools.check.faults import (
    CHECKS,
    RESOURCES,
    check_dns_config,
    check_resource,
    empty_fields,
    misspelt_keys,
)
from netsteward.tools.check.headers import header_faults, is_ours, namesake_faults
from netsteward.tools.check.report import Checked, Finding, Severity
from netsteward.tools.egress.router_check import is_router, router_faults
from netsteward.tools.firewall.shadows import doubtful_names, lone_deny_alls, shadowed_rules
from netsteward.tools.shared import files
from netsteward.tools.shared.documents import Document, documents, map_at

if TYPE_CHECKING:  # it brings the DNS server's libraries
    from controllers.dns.policy.verdict import Verdict

_FROM_RANGES = "takes the cluster's own names from its sources: --diff tells if that is every pod"
_SUFFIXES = ".yaml", ".yml", ".json"


@dataclass(frozen=True)
class _Place:
    """Where an object is written."""

    file: str
    document: Document
    path: Path
    label: str

    def finding(self, severity: Severity, fault: Fault) -> Finding:
        path, document = self.path + fault.path, self.document
        line, field = document.line_of(path), show_path(path)
        return Finding(severity, self.file, line, fault.cause, document.number, self.label, field)


class Checker:
    """Reads files into `report`, and keeps their faultless objects for a preview."""

    def __init__(self, dns_config_map: Key, domains: Sequence[str], with_cluster: bool) -> None:
        # The first of the domains is the cluster's own; the others are its aliases.
        self.report = Checked()
        self._dns_config_map, self._domains = dns_config_map, tuple(domains)
        self._with_cluster = with_cluster
        self._kept: dict[str, dict[Key, tuple[Any, _Place]]] = {kind: {} for kind in CHECKS}

    @property
    def policies(self) -> list[ClusterDNSPolicy]:
        return self.objects(CLUSTER_DNS_POLICY.name) + self.objects(DNS_POLICY.name)

    def objects(self, kind: str) -> list[Any]:
        """Lists the faultless objects. Of two with one name the last counts, as for kubectl."""
        return [typed for typed, _ in self._kept[kind].values()]

    def check(self, names: Iterable[str]) -> None:
        for name in names:
            found = list(files.expand(name, _SUFFIXES))
            if not found:
                self.report.add([Finding("error", name, None, "holds no YAML or JSON file")])
            for each in found:
                self._check_file(each)
        for kind, kept in self._kept.items():
            self._warn(kind, kept)
        if self.policies and not self._with_cluster:  # whose policies and pods would count too
            self.report.add(self.policy_findings(self._judge_policies()))
        self.report.findings.sort(key=lambda each: (each.file, each.line or 0))

    def policy_findings(self, verdicts: Iterable["Verdict"]) -> Iterator[Finding]:
        for each in verdicts:
            kind, name = kind_of(each.policy.key).name, show_key(each.policy.key)
            if each.fault:
                fault = parse_fault(each.fault.message)
                yield self.finding("error", kind, name, fault)
            elif each.problem and self._with_cluster:  # which alone knows who has which domain
                is_given = each.policy.key in self._kept[kind]  # an admin may overrule a team
                severity: Severity = "error" if is_given else "warning"
                yield self.finding(severity, kind, name, parse_fault(each.problem))
            elif each.if_enforced:
                fault = parse_fault(each.if_enforced.message)
                fault = Fault(fault.path, f"with mode Enforce, {fault.cause}")
                yield self.finding("warning", kind, name, fault)
            elif each.in_force and not (self._with_cluster or each.policy.namespace):
                for claim in each.in_force.summary.sampled:
                    if claim.clients.sources and True in claim.takes.values():
                        fault = Fault(("spec", "rules", claim.position, "match"), _FROM_RANGES)
                        yield self.finding("warning", kind, name, fault)

    def _judge_policies(self) -> Iterable["Verdict"]:
        """Judges the policies as in a cluster that has no others."""
        from controllers.dns.policy.guard import ClusterNames
        from controllers.dns.policy.selection import VersionSelector

        cluster = ClusterNames.guessed(self._domains, (each.spec for each in self.policies))
        together = defaultdict(list)
        for it in self.policies:
            namespace = (it.metadata.namespace or "default") * isinstance(it, DNSPolicy)
            meta = ObjectMeta(it.metadata.name, namespace, uid=it.metadata.name)
            together[namespace].append(StoredPolicy(meta, it.spec))
        for namespace, policies in together.items():
            budget = NAMESPACE_BUDGET if namespace else CLUSTER_BUDGET
            yield from VersionSelector(cluster, budget).select(policies).values()

    def finding(self, severity: Severity, kind: str, name: str, fault: Fault) -> Finding:
        """Places a fault at its line in the files, if the object is in them."""
        namespace, _, short = name.rpartition("/")
        if kept := self._kept[kind].get((namespace, short)) or self._kept[kind].get(("", short)):
            return kept[1].finding(severity, fault)
        field = show_path(fault.path)
        return Finding(severity, "<cluster>", None, fault.cause, None, f"{kind} {name}", field)

    def _check_file(self, name: str) -> None:
        file = files.shown(name)
        try:
            for document in documents(files.read_text(name)):
                for path, value in document.objects():
                    body = map_at(value)
                    self._check_object(_Place(file, document, path, _label(body)), body)
        except files.Unreadable as error:
            self.report.add([Finding("error", file, error.line, str(error))])

    def _check_object(self, place: _Place, body: Json) -> None:
        if faults := list(header_faults(body)):
            self._note(place, "error", faults)
        elif is_ours(body):
            typed, faults = check_resource(RESOURCES[body["kind"]], body)
            self._note(place, "error", faults)
            if typed and CHECKS[body["kind"]].warns_of_empty_fields:
                self._note(place, "warning", empty_fields(body["spec"], ("spec",)))
            if typed:
                self._keep(body["kind"], typed, place)
        elif self._is_dns_config(body):
            self._note(place, "error", check_dns_config(body, *self._domains))
            self._note(place, "warning", misspelt_keys(body))
        elif is_router(body):
            self._note(place, "error", router_faults(body))
        else:
            self._note(place, "warning", namesake_faults(body))
            self.report.passed_over += 1
            return
        self.report.checked += 1
        depth = len(place.path)
        repeated = (path[depth:] for path in place.document.repeated if path[:depth] == place.path)
        cause = "is given twice, and only the last value counts"
        self._note(place, "warning", (Fault(path, cause) for path in repeated))

    def _is_dns_config(self, body: Json) -> bool:
        namespace, name = _key(body)
        key = namespace or self._dns_config_map[0], name
        return body.get("kind") == CONFIG_MAP.name and key == self._dns_config_map

    def _keep(self, kind: str, typed: Object, place: _Place) -> None:
        key = typed.metadata.key
        earlier = self._kept[kind].get(key)
        # Files without a namespace may be meant for different ones.
        if earlier and (typed.metadata.namespace or not RESOURCES[kind].kind.namespaced):
            self._warn(kind, {key: earlier})
            cause = f"replaces the {CHECKS[kind].noun or kind} of that name in {earlier[1].file}"
            self._note(place, "warning", [Fault(("metadata", "name"), cause)])
        self._kept[kind][key] = typed, place

    def _warn(self, kind: str, kept: dict[Key, tuple[Any, _Place]]) -> None:
        objects = [typed for typed, _ in kept.values()]
        warnings = list(CHECKS[kind].warnings(objects))
        if kind == CLUSTER_FIREWALL.name:  # takes the code of both the controller and the agent
            found = [*shadowed_rules(objects), *doubtful_names(objects, self._domains[0])]
            if not self._with_cluster:  # which shows what a deny-all would really cut
                found += lone_deny_alls(objects)
            warnings += ((("", name), fault) for name, fault in found)
        for key, fault in warnings:
            self._note(kept[key][1], "warning", [fault])

    def _note(self, place: _Place, severity: Severity, faults: Iterable[Fault]) -> None:
        self.report.add(place.finding(severity, fault) for fault in faults)


def _key(body: Json) -> Key:
    metadata = map_at(body, "metadata")
    return str(metadata.get("namespace") or ""), str(metadata.get("name") or "")


def _label(body: Json) -> str:
    return f"{body.get('kind', '')} {show_key(_key(body))}"[:120].strip()
