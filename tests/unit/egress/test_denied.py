"""Which addresses a list of ranges denies. They are data: nothing here opens a socket."""

import pytest

from dataplane.relay.denied import Denied, parse_ranges
from tests.support.tools import tool


def denies(ranges, host):
    """By the flag alone."""
    return bool(Denied(parse_ranges(ranges), parse_ranges("0.0.0.0/0 ::/0")).why(host))


@pytest.mark.parametrize(
    "host",
    [
        "192.0.2.7",
        "::ffff:192.0.2.7",
        "::ffff:c000:207",
        "::192.0.2.7",
        "::ffff:0:192.0.2.7",
        "64:ff9b::192.0.2.7",
        "64:ff9b:1::192.0.2.7",
        "2002:c000:207::1",
    ],
)
@pytest.mark.parametrize("spelled", ["192.0.2.0/24", "::ffff:192.0.2.0/120"])
def test_an_ipv4_range_is_denied_in_each_ipv6_spelling(spelled, host):
    assert denies(spelled, host)
    assert not denies("192.0.3.0/24, 2001:db8::/32", host)


def test_the_unspecified_address_is_loopback_and_a_scope_changes_nothing():
    assert denies("127.0.0.0/8", "0.0.0.0") and denies("127.0.0.1", "::ffff:0.0.0.0")
    assert denies("::1", "::") and denies("fe80::/10", "fe80::1%2")
    assert not denies("0.0.0.0/0", "::1") and not denies("::/0", "::ffff:192.0.2.7")


def test_by_default_loopback_link_local_and_metadata_are_denied_and_no_ordinary_target():
    why = Denied((), ()).why
    local = "127.0.0.1", "::1", "::", "0.0.0.0", "169.254.169.254", "fe80::1", "64:ff9b::a9fe:a9fe"
    clouds = "100.100.100.200", "168.63.129.16", "fd00:ec2::254", "fd20:ce::254"
    assert all("--allow-destinations" in why(host) for host in local + clouds)
    assert not any(map(why, ("10.1.0.5", "100.64.0.1", "192.168.1.1", "fd00::1")))


def test_an_exception_opens_only_what_it_names_and_the_deny_flag_wins():
    why = Denied(parse_ranges("169.254.7.7"), parse_ranges("169.254.7.0/24,::/0")).why
    assert why("169.254.7.1") == why("::ffff:169.254.7.1") == why("::1") == ""
    assert "--deny-destinations" in why("169.254.7.7")
    assert why("169.254.8.1") and why("64:ff9b::169.254.8.1") and why("127.0.0.1")


@pytest.mark.parametrize("flag", ["--deny-destinations", "--allow-destinations"])
@pytest.mark.parametrize("text", ["10.0.0.1/8", "db.example.com", "10.0.0.0/33"])
def test_a_range_that_is_none_is_wrong_usage(flag, text):
    names = "--configmap-name=a", "--configmap-namespace=b", "--kubeconfig=/dev/null"
    printed = tool("forward", *names, f"{flag}=::1,{text}", code=2).output
    assert flag in printed and text in printed
