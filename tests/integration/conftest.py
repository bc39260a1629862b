import pytest

from tests.support.cluster import running_cluster


@pytest.fixture(scope="session")
def shared_cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


def clear_leftovers(cluster):
    """Removes what counts in the whole cluster, so that the next file does not find it."""
    ours = {"fieldSelector": "metadata.name!=kubernetes"}
    for kind in "Service", "EndpointSlice", "Ingress", "Pod":
        for namespace in {each["metadata"]["namespace"] for each in cluster.list(kind, **ours)}:
            cluster.delete(kind, None, namespace, gracePeriodSeconds=0, **ours)
    for metadata in (each["metadata"] for each in cluster.list("Namespace")):
        if metadata.get("annotations"):  # such as a team's domains
            cluster.patch("Namespace", metadata["name"], {"metadata": {"annotations": None}})


@pytest.fixture(scope="module")
def cluster(request, tmp_path_factory):
    """Shared by the test files of one worker, one after another: leave no Node or resource behind.

    A file marked `own_cluster` gets an empty one. One that runs CoreDNS must be: CoreDNS reads the
    slices that other files left, and 1.8.4 crashes on some valid ones. A test that breaks or
    restarts the control plane makes its own with `running_cluster`.
    """
    if not request.node.get_closest_marker("own_cluster"):
        yield (shared := request.getfixturevalue("shared_cluster"))
        clear_leftovers(shared)
        return
    with running_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def namespace(cluster):
    return cluster.new_namespace()
