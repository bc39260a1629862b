"""What a viewer costs is bounded, and its figures still add up."""

import asyncio
import math

import dns.message
import pytest

from dataplane.dns.finished import FinishedQuery
from dataplane.dns.forward.cache import CacheOptions
from dataplane.dns.limits import Limits
from dataplane.dns.message.names import from_text
from dataplane.dns.observe import frames
from dataplane.dns.observe.sampler import Sampler
from dataplane.dns.server import Server
from manager.pacing import paced
from tests.support.dns import service
from tests.support.dns_server import explainer, namespace

PACKET = dns.message.make_query("web.shop.svc.cluster.local", "A").to_wire()
CLIENT = bytes([10, 0, 0, 1])


def serving():
    authority = explainer(
        [namespace("shop"), service("shop", "web", clusterIP="10.1.1.1")]
    ).authority
    server = Server(authority, CacheOptions(2**20, 30), Limits())
    return server, server.responder(tcp=False)


async def test_past_its_budget_a_viewer_is_detached_until_the_next_sample():
    server, responder = serving()
    with Sampler(server, 50, math.inf) as sampler:
        for _ in range(1000):
            responder.at_once(PACKET, 0.0, CLIENT)
        await asyncio.sleep(0)
        assert not responder.observers
        sample = await sampler.next(1)
        assert (len(sample.queries), sample.total) == (100, 1000)
        assert responder.observers
    assert not responder.observers


async def test_tap_counts_what_it_leaves_out():
    server, responder = serving()
    with Sampler(server, frames.TAP_PER_SECOND, math.inf) as sampler:
        for _ in range(frames.MAX_TAPPED + 7):
            responder.at_once(PACKET, 0.0, CLIENT)
        sample = await sampler.next(1)
    frame = await paced(frames.tap_frame(sample.queries, sample.total, frames.Filter({CLIENT})))
    assert (len(frame.queries), frame.left_out) == (frames.MAX_TAPPED, 7)


async def test_tap_without_a_filter_counts_the_rest_unread():
    server, responder = serving()
    with Sampler(server, frames.TAP_PER_SECOND, at_most=frames.MAX_TAPPED) as sampler:
        for _ in range(1000):
            responder.at_once(PACKET, 0.0, CLIENT)
        sample = await sampler.next(1)
    assert len(sample.queries) == frames.MAX_TAPPED
    frame = await paced(frames.tap_frame(sample.queries, sample.total, frames.Filter()))
    assert (frame.seen, len(frame.queries) + frame.left_out) == (1000, 1000)


@pytest.mark.parametrize(
    ("name", "fits"),
    [
        ("example.com", True),
        ("WWW.Example.com", True),
        ("a\\007example\\003com\\000.example.com", True),
        ("a\\007example.com", False),
        ("example.com.other", False),
        ("com", False),
    ],
)
def test_a_filters_domain_fits_only_whole_labels_of_the_question(name, fits):
    reply = dns.message.make_query(name, "A").to_wire() + from_text("example.com")
    wanted = frames.Filter(domain=from_text("example.com"))
    assert wanted.fits(FinishedQuery(CLIENT, reply, 0, False)) == fits
