"""What `check` found."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

import msgspec

from netsteward.tools.firewall.rule_diff import RuleChange, show_changes
from netsteward.tools.shared import output
from netsteward.tools.shared.output import Report, count

if TYPE_CHECKING:  # it brings the DNS server's libraries
    from netsteward.tools.dns.explain.answer_diff import AnswerDiff

Severity = Literal["error", "warning"]


class Finding(Report):
    severity: Severity
    file: str
    line: int | None
    message: str
    document: int | None = None
    object: str = ""
    field: str = ""


class Checked(Report):
    valid: bool = True
    checked: int = 0
    passed_over: int = 0
    findings: list[Finding] = msgspec.field(default_factory=list)
    diff: list[RuleChange] | None = None
    dns_diff: "AnswerDiff | msgspec.UnsetType" = msgspec.UNSET

    def add(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.findings.append(finding)
            self.valid &= finding.severity != "error"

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
