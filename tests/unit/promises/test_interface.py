"""A program written against the last release keeps working."""

from math import inf

import pytest

from tests.promises import interface, recorded


def narrowings(new, old):
    """How a flag or a field accepts less than it did, or means something else."""
    changed = [key for key in ("type", "default", "switch") if new.get(key) != old.get(key)]
    changed += [key for key in interface.FLOORS if new.get(key, 0) > old.get(key, 0)]
    changed += [key for key in interface.CEILINGS if new.get(key, inf) < old.get(key, inf)]
    if "choices" in new and not set(new["choices"].split()) >= set(old.get("choices", "?").split()):
        changed.append("choices")
    if new.get("required") and not old.get("required"):
        changed.append("required")
    if old.get("repeats") and not new.get("repeats"):
        changed.append("repeats")
    return [f"{key} was {old.get(key)}, and is {new.get(key)}" for key in changed]


def breaks(current, released):
    for owner, parts in released.items():
        now = current.get(owner, {})
        for name, old in parts.items():
            for fault in narrowings(now[name], old) if name in now else ["gone"]:
                yield f"{owner} {name}: {fault}"
        for name in now.keys() - parts.keys():
            parent = name.rpartition(".")[0]
            if now[name].get("required") and (not parent or parent in parts):
                yield f"{owner} {name}: new, and required"


@pytest.mark.parametrize("part", ["flags", "fields"])
def test_flags_and_resource_fields(part):
    broken = list(breaks(getattr(interface, part)(), recorded(part)))
    assert not broken, "\n".join(broken)


def test_metrics_keep_their_types_and_labels():
    current = interface.metrics()
    for name, type_and_labels in recorded("metrics").items():
        assert set(type_and_labels) <= set(current.get(name, ())), name
