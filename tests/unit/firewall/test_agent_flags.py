from ipaddress import ip_address, ip_network

import pytest
from click.testing import CliRunner

from controllers.agent.resolver import name_servers
from dataplane.nft.model.failsafes import Peer
from netsteward.commands.agent import command
from netsteward.process.roles import AGENT


def failsafes(*arguments):
    return AGENT.parse(arguments).failsafes


def test_failsafes_are_narrowed_by_port_and_source():
    assert failsafes().ports == (22, 6443, 2379, 2380, 10250, 10257, 10259)
    narrowed = failsafes("--failsafe-ports= 22, 6443,", "--failsafe-sources=10.0.0.0/8")
    assert (narrowed.ports, narrowed.sources) == ((22, 6443), (ip_network("10.0.0.0/8"),))
    assert failsafes("--failsafe-ports=none").entries == []
    assert failsafes("--failsafe-sources=none").entries == []


@pytest.mark.parametrize(
    "argument",
    [
        "--failsafe-ports=0",
        "--failsafe-ports=ssh",
        "--failsafe-ports=",  # as from a variable that is not set: it must not close SSH
        "--failsafe-sources=",
        "--failsafe-sources=office",
        "--failsafe-egress=:6443",
        "--failsafe-egress=192.0.2.1",
        "--service-cidrs=10.96.0.0/33",
        "--node-name=Not_A_Name",
    ],
)
def test_wrong_usage_names_the_flag(argument):
    result = CliRunner().invoke(command, [argument])
    assert result.exit_code == 2
    assert f"Invalid value for '{argument.partition('=')[0]}'" in result.output


def test_the_node_must_be_named():
    result = CliRunner().invoke(command, [])
    assert (result.exit_code, "--node-name" in result.output) == (2, True)


def test_name_servers_are_read_from_a_file_as_people_save_it(tmp_path):
    path = tmp_path / "resolv.conf"
    lines = (
        "\ufeffnameserver 192.0.2.53 ",
        "# nameserver 192.0.2.1",
        "nameserver",
        "nameserver\tfe80::1%eth0",
    )
    path.write_bytes("\r\n".join(lines).encode())
    assert name_servers(path) == [
        Peer(ip_address(address), 53, protocol)
        for address in ("192.0.2.53", "fe80::1")
        for protocol in ("UDP", "TCP")
    ]
