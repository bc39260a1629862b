"""What a benchmark measures: printed, and kept in results.json for docs/performance.md."""

import json
import os
import platform
import re
import time
from pathlib import Path

RESULTS = Path(__file__).with_name("results.json")


class Report:
    def __init__(self, benchmark):
        self._benchmark = benchmark
        self._lines = []
        print(f"bench.{benchmark}: {hardware()}", flush=True)

    def measure(self, name, function, *arguments):
        """Calls `function(report, *arguments)`. Its lines replace the saved ones of this name."""
        self._lines, started = [], time.monotonic()
        function(self, *arguments)
        seconds = round(time.monotonic() - started)
        print(f"  ({name}: {seconds} s)", flush=True)
        results = json.loads(RESULTS.read_text())
        results.setdefault(self._benchmark, {})[name] = {
            "date": time.strftime("%F"),
            "machine": hardware(),
            "seconds": seconds,
            "lines": self._lines,
        }
        RESULTS.write_text(json.dumps(results, indent=1, ensure_ascii=False) + "\n")

    def row(self, work, measured, target="", met=None, on_page=True):
        """Adds a line. `measured` is a text, or a text for each column by its heading."""
        cells = measured if isinstance(measured, dict) else {"Measured": measured}
        line = {"work": work, "cells": cells, "target": target, "met": met, "on_page": on_page}
        self._lines.append(line)
        shown = "; ".join(f"{heading}: {cell}" for heading, cell in cells.items())
        verdict = {None: "", True: f" [met: {target}]", False: f" [MISSED: {target}]"}[met]
        print(f"{work}. {shown}{verdict}", flush=True)

    def aside(self, work, measured, target="", met=None):
        """Adds a line that the page leaves out."""
        self.row(work, measured, target, met, on_page=False)


def hardware():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}"


def cpu_seconds(pid):
    """User and system time of a process and its threads."""
    return time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid; /proc counts only ticks


def memory_mib(pid, field="VmHWM"):
    """Peak resident memory; `VmRSS` for the current."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024
