"""How long the light commands take, from start to exit: `python -m bench.commands`."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from bench import rows
from bench.report import Report

PROGRAM = Path(sys.executable).with_name("netsteward")
ROOT = Path(__file__).parents[1]
RUNS = 15
TARGET = 0.3
COMMANDS = {
    "version": "--version",
    "help": "--help",
    "explain": "explain dns --help",
    "check": "check config/samples",
    "import": "dns import tests/unit/tools/kubeadm.Corefile",
}


def seconds(command):
    started = time.perf_counter()
    subprocess.run([PROGRAM, *command.split()], cwd=ROOT, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def timed(report, command):
    median = statistics.median(seconds(command) for _ in range(RUNS))
    report.row(f"`netsteward {command}`", f"{median:.2f} s", f"under {TARGET} s", median < TARGET)


if __name__ == "__main__":
    names = rows.parse(__doc__, COMMANDS).rows
    table = Report("commands")
    for name in names:
        table.measure(name, timed, COMMANDS[name])
