import threading

from tests.support.egress import egress, slice_ports
from tests.support.proxy import Proxy
from tests.support.replica import Replica
from tests.support.waiting import eventually


def test_a_cache_that_is_behind_rules_json_gives_out_no_port(cluster, namespace, router):
    theirs = {"protocol": "TCP", "port": 10001, "dest": "192.0.2.7:443"}
    replica = Replica(cluster, "egress", "--watch-timeout=5m")
    catch_up = threading.Event()
    with Proxy(cluster.plane) as proxy:
        replica.account.kubeconfig(proxy.server)
        proxy.inject(r"GET /api/v1/configmaps\?.*watch=true", before=lambda: catch_up.wait(120))
        with replica:
            assert router.add("a", namespace) == {"https": 10000}
            router.write_rules([*router.rules(), theirs], "another-leader")
            cluster.create(egress("b", namespace, router, "192.0.2.6"))
            cluster.create(egress("c", namespace, router, "192.0.2.7"))

            def refused():
                writes = [w for w in replica.writes() if w.resource == "configmaps"]
                return sum(write.code == 409 for write in writes)

            eventually(lambda: refused() >= 3)
            assert sorted(router.ports().values()) == [10000, 10001]
            assert (
                slice_ports(cluster, "b", namespace) == slice_ports(cluster, "c", namespace) == {}
            )
            catch_up.set()
            assert router.add("c", namespace, "192.0.2.7") == {"https": 10001}
            assert router.add("b", namespace, "192.0.2.6") == {"https": 10002}
            assert slice_ports(cluster, "a", namespace) == {"https": 10000}
