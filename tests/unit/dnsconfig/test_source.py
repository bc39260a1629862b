import msgspec
import pytest

from api.dnsconfig import DnsConfig
from api.meta import ConfigMap, ObjectMeta
from controllers.dnsconfig.changes import config_changes
from controllers.dnsconfig.source import Source

SOURCE = Source(("kube-system", "kube-dns"), ("ours", "saved"), "cluster.local")


def config_map(version, **data):
    return ConfigMap(ObjectMeta(resource_version=version), data)


def saved_copy(state):
    return msgspec.convert(SOURCE.to_save(state, None), ConfigMap)


OLD = SOURCE.read(config_map("1", hosts="::1 old"))
NEW = SOURCE.read(config_map("2", hosts="::1 new"))
INVALID = config_map("3", hosts="nonsense")


def test_a_replica_that_starts_takes_the_saved_copy_and_its_version():
    state = SOURCE.in_force(INVALID, saved_copy(OLD))
    assert state.config == OLD.config
    assert (state.rejected_version, state.rejection[:14]) == ("3", "hosts: line 1:")


def test_a_running_replica_does_not_go_back_to_a_copy_that_lags():
    assert SOURCE.in_force(INVALID, saved_copy(OLD), NEW).config == NEW.config


def test_replicas_that_saw_different_updates_settle_on_the_leaders():
    leader = SOURCE.in_force(INVALID, None, OLD)
    assert SOURCE.in_force(INVALID, saved_copy(leader), NEW) == leader


@pytest.mark.parametrize(
    "spoil",
    [
        lambda saved: saved.metadata.annotations.update({"netsteward.dev/format": "2"}),
        lambda saved: saved.metadata.annotations.update({"netsteward.dev/source": "a/b"}),
        lambda saved: saved.data.update(stubDomains="{"),
    ],
    ids=["another format", "another source", "corrupt"],
)
def test_an_unusable_copy_is_passed_over_and_replaced(spoil):
    saved = saved_copy(OLD)
    spoil(saved)
    assert SOURCE.in_force(INVALID, saved).config.same_content(DnsConfig())
    assert SOURCE.to_save(OLD, saved)["data"] == {"hosts": "::1 old"}


def test_nothing_is_written_for_the_defaults_or_for_content_that_is_saved():
    assert SOURCE.to_save(SOURCE.read(None), None) is None
    annotated = SOURCE.read(config_map("9", hosts="::1 old", other="key"))
    assert SOURCE.to_save(annotated, saved_copy(OLD)) is None


def test_deleting_the_map_empties_the_copy():
    saved = saved_copy(OLD)
    assert SOURCE.to_save(SOURCE.in_force(None, saved, OLD), saved)["data"] == {}


def test_the_copy_keeps_newer_keys_apart_so_that_older_releases_can_read_the_rest():
    data = {"hosts": "::1 a", "wildcardHosts": "::2 *.b", "hostsTTL": "60"}
    state = SOURCE.read(config_map("2", **data))
    copy = saved_copy(state)
    assert (copy.data, copy.metadata.annotations["netsteward.dev/format"]) == (data, "1")
    assert SOURCE.in_force(INVALID, copy).config == state.config


def test_without_a_good_version_the_valid_keys_apply_and_no_route_is_guessed():
    stubs = '{"corp.example": ["192.0.2.53"]}'
    state = SOURCE.in_force(config_map("3", hosts="nonsense", stubDomains=stubs), None)
    assert (list(state.config.stub_domains), state.knows_routes) == (["corp.example"], True)
    for key in ("stubDomains", "upstreamNameservers"):
        assert not SOURCE.in_force(config_map("3", **{key: "{"}), None).knows_routes
        assert SOURCE.in_force(config_map("3", **{key: "{"}), saved_copy(OLD)).knows_routes


def test_an_edit_in_words():
    old = {"stubDomains": '{"a": ["::1"], "b": ["::1"]}', "hosts": "::1 w x y z", "hostsTTL": "0"}
    new = {"stubDomains": '{"b": ["[::2]:54"]}', "upstreamNameservers": '["192.0.2.1"]'}
    new |= {"wildcardHosts": "::1 *.c", "federations": "d=example.com"}
    configs = (SOURCE.read(config_map("1", **each)).config for each in (old, new))
    assert list(config_changes(*configs)) == [
        "stubDomains: removed a (::1)",
        "stubDomains: changed b (::1 becomes [::2]:54)",
        "hosts: removed w (::1), x (::1), y (::1) and 1 more",
        "wildcardHosts: added *.c (::1)",
        "federations: added d (example.com)",
        "upstreamNameservers: none becomes 192.0.2.1",
        "hostsTTL: 0 becomes unset",
    ]
