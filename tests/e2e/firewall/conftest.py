import pytest

from api.firewall.addressset import ADDRESS_SET_CRD
from api.firewall.cluster import CLUSTER_FIREWALL_CRD
from api.firewall.node import NODE_FIREWALL_CRD
from tests.e2e.firewall.edge import DEBUG_FLAG, Edge
from tests.e2e.firewall.site import Site
from tests.support.cluster import running_cluster
from tests.support.waiting import eventually_equal


@pytest.fixture
def site():
    with Site() as made:
        yield made


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as running:
        crds = CLUSTER_FIREWALL_CRD, NODE_FIREWALL_CRD, ADDRESS_SET_CRD
        running.install_crds(crd.definition() for crd in crds)
        yield running


@pytest.fixture(scope="module")
def shared_edge(cluster):
    with Edge(cluster, DEBUG_FLAG) as made:
        yield made


@pytest.fixture
def edge(cluster, shared_edge):
    yield shared_edge
    cluster.delete("NodeFirewall", None)
    eventually_equal(shared_edge.site.table, "")  # without a firewall there is no table
