import re
from pathlib import Path

import pytest
import yaml

from docs.generate import performance

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub("`.*?`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_performance_page_shows_the_saved_results():
    for path, text in performance.files().items():
        assert path.read_text() == text, "run `make generate`"


def test_each_alert_links_to_a_symptom():
    groups = yaml.safe_load((ROOT / "config/components/monitoring/alerts.yaml").read_text())
    symptoms = anchors(ROOT / "docs/troubleshooting.md")
    for alert in (alert for group in groups["spec"]["groups"] for alert in group["rules"]):
        _, _, anchor = alert["annotations"]["description"].partition("docs/troubleshooting.md#")
        assert anchor in symptoms, alert["alert"]
