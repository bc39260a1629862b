"""Fills the tables of docs/performance.md, and draws its chart, from the benchmarks' results.

A table stands between `<!-- bench.dns mix edns -->`, which names its rows, and `<!-- end -->`.
After `<!-- run -->` come the dates and machines of all of them.
"""

import json
import re
from pathlib import Path

from bench.report import RESULTS
from docs.generate.chart import chart
from docs.generate.markdown import table
from tests.support.dns_coredns import VERSION

PAGE = Path(__file__).parents[1] / "performance.md"
CHART = PAGE.with_name("dns-performance.svg")
_TABLE = re.compile(r"(<!-- bench\.(\w+) (.+) -->\n)(?s:.*?)(?=<!-- end -->)")
_RUN = re.compile(r"<!-- run -->\n(?s:.*?)(?=<!-- end -->)")
_CHARTED = "mix", "headless100", "cached", "uncached", "tcp"


def files():
    """The page and the chart by their paths."""
    results = json.loads(RESULTS.read_text())

    runs = set()

    def filled(match):
        marker, benchmark, names = match.groups()
        rows = [results[benchmark][name] for name in names.split()]
        runs.update(f"{row['date']}, on {row['machine']}" for row in rows)
        lines = [line for row in rows for line in row["lines"] if line["on_page"]]
        return f"{marker}{_table(lines)}\n"

    page = _TABLE.sub(filled, PAGE.read_text())
    page = _RUN.sub(f"<!-- run -->\nMeasured {'; '.join(sorted(runs))}.\n", page)
    bars = {
        line["work"]: [_number(line["cells"][server]) for server in ("netsteward", "CoreDNS")]
        for name in _CHARTED
        for line in results["dns"][name]["lines"]
    }
    return {PAGE: page, CHART: chart(bars, f"CoreDNS {VERSION}")}


def _table(lines):
    headings = list(dict.fromkeys(heading for line in lines for heading in line["cells"]))
    rows = (
        [_capitalised(line["work"]), *(line["cells"].get(heading, "") for heading in headings)]
        for line in lines
    )
    return table(["Work", *headings], rows)


def _capitalised(text):
    return text if text.startswith("p99") else text[0].upper() + text[1:]


def _number(cell):
    return float(cell.replace(",", ""))


def write():
    for path, text in files().items():
        path.write_text(text)
        print(path)


if __name__ == "__main__":
    write()
