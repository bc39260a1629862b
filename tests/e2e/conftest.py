import fcntl
import shutil
from pathlib import Path

import pytest

from controllers.agent.names import saved
from netsteward.install.agent import STATE_DIR
from netsteward.install.bundle import Install
from tests.e2e.harness import images
from tests.e2e.harness.cluster import RealCluster
from tests.e2e.harness.machine import complaint
from tests.support.waiting import eventually


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    """The images of all real nodes."""
    if needs := complaint():
        pytest.fail(needs, pytrace=False)
    folder = tmp_path_factory.mktemp("images", numbered=False)
    images.stock(folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def node(tmp_path_factory, stock):
    """A cluster of one real node, with config/default as its DNS. Remove what you add."""
    with RealCluster(tmp_path_factory.mktemp("one-node"), stock, "node") as running:
        try:
            running.install()
        except Exception as error:
            error.add_note(running.describe())
            raise
        yield running


@pytest.fixture
def agents(node):
    objects = Install().agent()
    for each in objects:
        node.apply(each)
    yield
    node.delete("ClusterFirewall", None)
    try:
        eventually(lambda: "netsteward" not in node.run("nft", "list", "tables"))
    finally:
        for each in reversed(objects):
            node.delete(each["kind"], each["metadata"]["name"], each["metadata"].get("namespace"))
        node.wait_gone("Namespace", "netsteward-agent")  # the next test may make it again
        node.run("rm", "-f", f"{STATE_DIR}/{saved.FILE_NAME}")


def pytest_configure(config):
    config.addinivalue_line("markers", "last: replaces or removes the node's install")
    config.addinivalue_line("markers", "alone: no other test runs meanwhile")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Gives one worker the real nodes, and the others a file at a time. Long work starts first."""

    def place(item):
        late = (item.get_closest_marker(it) is not None for it in ("alone", "last"))
        return "stock" not in item.fixturenames, item.path.parent.name != "system", *late

    items.sort(key=place)
    for item in items:
        on_nodes = "stock" in item.fixturenames
        item.add_marker(pytest.mark.xdist_group("nodes" if on_nodes else item.path.stem))
        if on_nodes:  # the first one would pay for the images and the boot
            item.add_marker(pytest.mark.timeout(300, func_only=True))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    """Lets a test that runs alone wait for the other workers, and they for it, outside timeouts."""
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if item.get_closest_marker("alone") else fcntl.LOCK_SH)
        try:
            return (yield)
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)  # a forked child would hold it after it is closed


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    for each in item.funcargs.values() if report.failed else ():
        if isinstance(each, RealCluster):
            report.sections.append((f"the cluster (logs: {each.plane.folder})", each.describe()))
    return report
