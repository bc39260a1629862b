import pytest

from netsteward.install.bundle import resources
from netsteward.process.roles import RUN
from tests.support.replica import Replica


@pytest.fixture(scope="module", autouse=True)
def crds(cluster):
    cluster.install_crds(
        crd.definition() for crd in resources(RUN.parse(["--controllers=firewall"]))
    )


@pytest.fixture(scope="module")
def manager(cluster):
    with Replica(cluster, "firewall", "--leader-elect-retry-period=200ms") as replica:
        yield replica
