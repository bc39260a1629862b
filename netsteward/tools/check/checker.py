"""Checks files without a cluster."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from api.dnspolicy.spec import CLUSTER_DNS_POLICY, ClusterDNSPolicy
from api.dnspolicy.stored import StoredPolicy
from api.firewall.cluster import CLUSTER_FIREWALL, ClusterFirewall
from api.kind import CONFIG_MAP
from api.meta import Json, Key, Object, ObjectMeta, show_key
from api.validate import Fault, Path, parse_fault, show_path
from netsteward.tools.check.faults import (
    CHECKS,
    RESOURCES,
    check_dns_config,
    check_resource,
    empty_fields,
    misspelt_keys,
)
from netsteward.tools.check.headers import header_faults, is_ours, namesake_faults
from netsteward.tools.egress.router_check import is_router, router_faults
from netsteward.tools.firewall.rule_diff import RuleChange, show_changes
from netsteward.tools.firewall.shadows import lone_deny_alls, shadowed_rules
from netsteward.tools.shared import files, output
from netsteward.tools.shared.documents import Document, documents
from netsteward.tools.shared.output import Report, count

if TYPE_CHECKING:  # they bring the DNS server's libraries
    from controllers.dns.policy.verdict import Verdict
    from netsteward.tools.dns.explain.answer_diff import AnswerDiff

Severity = Literal["error", "warning"]
_FROM_RANGES = "takes the cluster's own names from its sources: --diff tells if that is every pod"
_SUFFIXES = ".yaml", ".yml", ".json"


class Finding(Report):
    severity: Severity
    file: str
    line: int | None
    message: str
    document: int | None = None
    object: str = ""
    field: str = ""


class Checked(Report):
    valid: bool
    checked: int
    passed_over: int
    findings: list[Finding]
    diff: list[RuleChange] | None = None
    dns_diff: "AnswerDiff | msgspec.UnsetType" = msgspec.UNSET

    def add(self, findings: Iterable[Finding]) -> None:
        self.findings += findings
        self.valid = all(finding.severity != "error" for finding in self.findings)

    def show(self) -> None:
        output.table(
            ("FILE", "DOCUMENT", "FIELD", "PROBLEM"),
            (
                (
                    f"{it.file}:{it.line}" if it.line else it.file,
                    f"{it.document or ''} {it.object}".strip(),
                    it.field,
                    f"{it.severity}: {it.message}",
                )
                for it in self.findings
            ),
        )
        errors = sum(finding.severity == "error" for finding in self.findings)
        counts = f"{count(errors, 'error')}, {count(len(self.findings) - errors, 'warning')}"
        others = f"; {count(self.passed_over, 'other')} passed over" if self.passed_over else ""
        output.line(f"{count(self.checked, 'object')} checked: {counts}{others}")
        if self.diff is not None:
            output.line()
            show_changes(self.diff)
        if self.dns_diff:
            output.line()
            self.dns_diff.show()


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
    def __init__(
        self,
        dns_config_map: Key,
        cluster_domain: str,
        with_cluster: bool = False,
        aliases: tuple[str, ...] = (),
    ) -> None:
        self._with_cluster = with_cluster
        self._dns_config_map = dns_config_map
        self._cluster_domain, self._aliases = cluster_domain, aliases
        self._findings: list[Finding] = []
        self._kept: dict[str, dict[Key, tuple[Any, _Place]]] = {kind: {} for kind in CHECKS}
        self._checked = 0
        self._passed_over = 0

    @property
    def firewalls(self) -> list[ClusterFirewall]:
        return self.objects(CLUSTER_FIREWALL.name)

    @property
    def policies(self) -> list[ClusterDNSPolicy]:
        return self.objects(CLUSTER_DNS_POLICY.name)

    def objects(self, kind: str) -> list[Any]:
        """Those without a fault. Of two with one name the last counts, as when they are applied."""
        return [typed for typed, _ in self._kept[kind].values()]

    def check(self, names: Iterable[str]) -> Checked:
        for name in names:
            found = list(files.expand([name], _SUFFIXES))
            if not found:
                self._findings.append(Finding("error", name, None, "holds no YAML or JSON file"))
            for each in found:
                self._check_file(each)
        for kind, kept in self._kept.items():
            self._warn(kind, kept)
        if self.policies and not self._with_cluster:  # whose policies and pods would count too
            self._findings += self.policy_findings(self._judge_policies())
        findings = sorted(self._findings, key=lambda each: (each.file, each.line or 0))
        valid = all(finding.severity != "error" for finding in findings)
        return Checked(valid, self._checked, self._passed_over, findings)

    def firewall_warning(self, name: str, fault: Fault) -> Finding:
        return self._finding("warning", CLUSTER_FIREWALL.name, name, fault)

    def policy_findings(self, verdicts: Iterable["Verdict"]) -> Iterator[Finding]:
        kind = CLUSTER_DNS_POLICY.name
        for each in verdicts:
            if each.fault:
                fault = parse_fault(each.fault.message)
                yield self._finding("error", kind, each.policy.name, fault)
            elif each.if_enforced:
                fault = parse_fault(each.if_enforced.message)
                fault = Fault(fault.path, f"with mode Enforce, {fault.cause}")
                yield self._finding("warning", kind, each.policy.name, fault)
            elif each.in_force and not self._with_cluster:
                for claim in each.in_force.summary.sampled:
                    if claim.clients.sources and True in claim.takes.values():
                        fault = Fault(("spec", "rules", claim.position, "match"), _FROM_RANGES)
                        yield self._finding("warning", kind, each.policy.name, fault)

    def _judge_policies(self) -> Iterable["Verdict"]:
        """As in a cluster that has no other policy."""
        from controllers.dns.policy.guard import ClusterNames
        from controllers.dns.policy.selection import VersionSelector

        domains = self._cluster_domain, *self._aliases
        selector = VersionSelector(
            ClusterNames.guessed(domains, (each.spec for each in self.policies))
        )
        policies = (
            StoredPolicy(ObjectMeta(it.metadata.name, uid=it.metadata.name), it.spec)
            for it in self.policies
        )
        return selector.select(policies).values()

    def _finding(self, severity: Severity, kind: str, name: str, fault: Fault) -> Finding:
        """At its place in the files, if the object is in them."""
        if kept := self._kept[kind].get(("", name)):
            return kept[1].finding(severity, fault)
        field = show_path(fault.path)
        return Finding(severity, "<cluster>", None, fault.cause, None, f"{kind} {name}", field)

    def _check_file(self, name: str) -> None:
        file = files.shown(name)
        try:
            for document in documents(files.read_text(name)):
                for path, body in document.objects():
                    self._check_object(_Place(file, document, path, _label(body)), body)
        except files.Unreadable as error:
            self._findings.append(Finding("error", file, error.line, str(error)))

    def _check_object(self, place: _Place, body: Any) -> None:
        if isinstance(body, dict) and (faults := list(header_faults(body))):
            self._note(place, "error", faults)
        elif isinstance(body, dict) and is_ours(body):
            typed, faults = check_resource(RESOURCES[body["kind"]], body)
            self._note(place, "error", faults)
            if typed and CHECKS[body["kind"]].warns_of_empty_fields:
                self._note(place, "warning", empty_fields(body["spec"], ("spec",)))
            if typed:
                self._keep(body["kind"], typed, place)
        elif isinstance(body, dict) and self._is_dns_config(body):
            self._note(place, "error", check_dns_config(body, self._cluster_domain, self._aliases))
            self._note(place, "warning", misspelt_keys(body))
        elif isinstance(body, dict) and is_router(body):
            self._note(place, "error", router_faults(body))
        else:
            self._note(place, "warning", namesake_faults(body))
            self._passed_over += 1
            return
        self._checked += 1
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
            warnings += ((("", name), fault) for name, fault in shadowed_rules(objects))
            if not self._with_cluster:  # which shows what a deny-all would really cut
                warnings += ((("", name), fault) for name, fault in lone_deny_alls(objects))
        for key, fault in warnings:
            self._note(kept[key][1], "warning", [fault])

    def _note(self, place: _Place, severity: Severity, faults: Iterable[Fault]) -> None:
        self._findings += (place.finding(severity, fault) for fault in faults)


def _key(body: Json) -> Key:
    metadata = body["metadata"] if isinstance(body.get("metadata"), dict) else {}
    return str(metadata.get("namespace") or ""), str(metadata.get("name") or "")


def _label(body: Any) -> str:
    if not isinstance(body, dict):
        return ""
    return f"{body.get('kind', '')} {show_key(_key(body))}"[:120].strip()
