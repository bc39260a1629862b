"""`dns compare` excuses only the differences that the manual explains."""

import pytest

from netsteward.tools.dns.compare.known_differences import Case, title_of

ALIAS = "NOERROR", ["CNAME target.example."]
ADDRESS = "NOERROR", ["A 192.0.2.1"]


@pytest.mark.parametrize(
    ("ours", "is_rewritten", "title"),
    [(ADDRESS, True, "A rewrite to an alias"), (ADDRESS, False, ""), (("SERVFAIL", []), True, "")],
)
def test_an_address_in_place_of_an_alias_is_known_only_after_a_rewrite(ours, is_rewritten, title):
    assert title_of(Case("a.example.", "A", ALIAS, ours, None, None, 0, is_rewritten)) == title
