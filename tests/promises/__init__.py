"""What the last release promised: its interface, and the objects that it wrote.

`python -m tests.promises` runs the release and records both in `released/`. The tests under
`tests/unit/promises` and `tests/integration/promises` hold this code to that record.

After a release, keep `objects.yaml` under another name, set `LAST` in `tests/support/released.py`,
record again, and raise `netsteward.__version__`.
"""

from pathlib import Path

import yaml

_FOLDER = Path(__file__).with_name("released")


def recorded(name):
    return yaml.load((_FOLDER / f"{name}.yaml").read_text(), yaml.CSafeLoader)


def record(name, content):
    text = yaml.safe_dump(content, default_flow_style=None, sort_keys=False, width=100)
    header = "# Recorded from the last release by `python -m tests.promises`. Do not edit.\n"
    (_FOLDER / f"{name}.yaml").write_text(header + text)
