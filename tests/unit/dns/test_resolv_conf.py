import pytest

from controllers.agent.resolver import name_servers
from dataplane.dns.forward.resolvconf import nameservers


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_agent_keeps_open_the_servers_that_dns_would_ask(tmp_path, encoding):
    path = tmp_path / "resolv.conf"
    path.write_text("nameserver 192.0.2.53#c\nnameserver 192.0.2.54;c\n", encoding)
    expected = ("192.0.2.53", 53), ("192.0.2.54", 53)
    assert nameservers(path.read_bytes()) == expected
    assert {(str(peer.address), peer.port) for peer in name_servers(path)} == set(expected)
