"""The alert reference, from the rules that ship."""

import re

from docs.generate.markdown import code, prose, table
from tests.support.install import alert_groups


def page():
    yield "# Alerts"
    yield "Each name links to its part of the troubleshooting page."
    rows = [_row(rule) for rules in alert_groups().values() for rule in rules]
    yield table(["Alert", "Severity", "After", "Meaning"], rows)


def _row(rule):
    notes = rule["annotations"]
    symptom = notes["description"].rpartition("docs/")[2]
    summary = re.sub(r"{{ \$labels\.(\w+) }}", lambda it: it[1].upper(), notes["summary"])
    link = f"[{code(rule['alert'])}](../{symptom})"
    return [link, rule["labels"]["severity"], rule.get("for", ""), prose(summary)]
