import dns.message
import dns.query

from tests.support.config_maps import config_map
from tests.support.replica import Replica
from tests.support.waiting import eventually, eventually_equal


def addresses(replica, name):
    query = dns.message.make_query(name, "A")
    reply = dns.query.udp(query, "127.0.0.1", port=replica.dns_port, timeout=20)
    return [record.address for records in reply.answer for record in records]


def test_replicas_agree_on_the_last_good_configuration_across_a_restart(cluster, namespace):
    ours = cluster.new_namespace("manager")
    flags = f"--dns-config-map={namespace}/dns", "--leader-elect-retry-period=200ms"

    def replica():
        return Replica(cluster, "dns", *flags, namespace=ours)  # dnsconfig comes with it

    def events(type_):
        found = cluster.list("Event", namespace)
        return sorted((it["reason"], it["message"]) for it in found if it["type"] == type_)

    def put(**data):
        return cluster.apply(config_map(namespace, "dns", data))

    def saved():
        return cluster.get("ConfigMap", "netsteward-dnsconfig", ours) or {}

    put(hosts="198.51.100.1 db.example")
    with replica() as leader:
        eventually(leader.is_leader)
        eventually_equal(lambda: addresses(leader, "db.example"), ["198.51.100.1"])
        eventually(saved)
        good = put(hosts="198.51.100.2 db.example")
        eventually_equal(lambda: saved().get("data"), good["data"])

        bad = put(hosts="198.51.100.3 db.example", stubDomains='{"global": ["$(cmd)"]}')
        ((reason, message),) = eventually(lambda: events("Warning"))
        assert reason == "InvalidConfig"
        assert message.startswith("stubDomains: global: '$(cmd)' is not a server")
        assert leader.metric("netsteward_dnsconfig_rejections_total") == 1
        assert leader.metric("netsteward_dnsconfig_invalid") == 1
        assert leader.metric("netsteward_dnsconfig_reloads_total") == 2
        assert leader.is_ready()
        assert "[!]dnsconfig degraded" in leader.http("/readyz?verbose").text
        eventually_equal(
            lambda: saved()["metadata"]["annotations"],
            {
                "netsteward.dev/format": "1",
                "netsteward.dev/source": f"{namespace}/dns",
                "netsteward.dev/source-version": good["metadata"]["resourceVersion"],
                "netsteward.dev/in-place-of": bad["metadata"]["resourceVersion"],
            },
        )

        cluster.patch("ConfigMap", "netsteward-dnsconfig", {"data": {"federations": "{"}}, ours)
        eventually_equal(lambda: saved().get("data"), good["data"])
        cluster.delete("ConfigMap", "netsteward-dnsconfig", ours)
        eventually_equal(lambda: saved().get("data"), good["data"])

        with replica() as late:
            for each in (leader, late):
                eventually_equal(lambda it=each: addresses(it, "db.example"), ["198.51.100.2"])
            assert leader.terminate() == 0
            eventually(late.is_leader)
            late.wait_for_renewals(5)
            assert late.writes(ignore=("leases", "events")) == []
            assert len(events("Warning")) == 1

            cluster.delete("ConfigMap", "dns", namespace)
            eventually_equal(lambda: addresses(late, "db.example"), [])
            eventually_equal(lambda: saved().get("data"), None)
            assert late.metric("netsteward_dnsconfig_invalid") == 0
            told = [
                ("Changed", "hosts: added db.example (198.51.100.1)"),
                ("Changed", "hosts: changed db.example (198.51.100.1 becomes 198.51.100.2)"),
                ("Deleted", "hosts: removed db.example (198.51.100.2)"),
            ]
            eventually_equal(lambda: events("Normal"), told)
