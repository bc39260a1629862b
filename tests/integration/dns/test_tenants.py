"""A seeded mix of heavy pods beside a quiet one, on the real process. `make soak` runs it long."""

import itertools
import os
import random
import sys
import time

import pytest

from netsteward.demo.process import Process, free_port
from netsteward.process.tuning import raise_file_limit
from tests.support.config_maps import config_map
from tests.support.dns import ask, code, service
from tests.support.dns_tenants import (
    HeavyPod,
    QuietPod,
    dead_server,
    dead_stubs,
    running,
    wide_service,
)
from tests.support.replica import Replica
from tests.support.waiting import eventually

SOAK_MINUTES = float(os.environ.get("SOAK_MINUTES", 0))
SEED = int(os.environ.get("SOAK_SEED", 1))
LOADS = (
    *("srv_over_tcp", "srv_over_udp", "silent_names", "one_silent_name", "dead_stubs"),
    *("cycled_connections", "unread_replies", "huge_answers", "random_bytes"),
)


@pytest.fixture
def replica(cluster, tmp_path):
    raise_file_limit()
    namespace, port = cluster.new_namespace(), free_port()
    objects = [service(namespace, "web"), *wide_service(namespace, 1000)]
    objects += wide_service(namespace, 1500)
    for each in objects:
        cluster.create(each)
    upstream = Process([sys.executable, "-m", "bench.dns.upstream", str(port)], tmp_path / "log")
    flags = f"--dns-upstreams=127.0.0.1:{port}", f"--dns-config-map={namespace}/kube-dns"
    try:
        with dead_server() as dead:
            cluster.apply(config_map(namespace, "kube-dns", dead_stubs(dead, named=200)))
            with Replica(cluster, "dns,dnsconfig", *flags, namespace=namespace) as replica:
                eventually(lambda: code(ask(replica.dns_port, "a.example")) == "NOERROR")
                yield replica
    finally:
        upstream.stop()
        for each in objects:
            cluster.delete(each["kind"], each["metadata"]["name"], namespace)


@pytest.mark.timeout(300 + 60 * SOAK_MINUTES)
def test_no_mix_of_tenants_costs_a_quiet_pod_a_lookup(replica):
    rng, end, memory = random.Random(SEED), time.monotonic() + 60 * SOAK_MINUTES, []
    # As patient as a C library: this machine may be too busy to run the server at all.
    quiet = QuietPod(replica.dns_port, f"web.{replica.namespace}.svc.cluster.local", 5, tries=3)
    for round_ in itertools.count():
        if round_ and time.monotonic() > end:
            break
        loads = []
        for name in rng.sample(LOADS, rng.randint(3, 6)):
            source, seed = f"127.0.0.{rng.randint(2, 5)}", rng.getrandbits(32)
            loads.append(getattr(HeavyPod(replica.dns_port, source, replica.namespace, seed), name))
        with running(loads, 120):
            quiet.ask_for(4)
            assert replica.is_ready() and replica.http("/healthz").ok
        assert not quiet.lost, (quiet.results, loads)
        memory.append(replica.metric("process_resident_memory_bytes") / 2**20)
    assert replica.metric("netsteward_dns_limit_reached_total") > 0
    assert "lost the Lease" not in replica.log and "Traceback" not in replica.log
    if half := len(memory) // 2:
        print(f"MiB: {max(memory[:half]):.0f} early, {max(memory[half:]):.0f} late")
        assert max(memory[half:]) < min(max(memory[:half]) + 32, 256)
