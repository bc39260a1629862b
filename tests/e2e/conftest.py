import pytest

from controllers.agent.names import saved
from netsteward.install.agent import STATE_DIR
from netsteward.install.bundle import Install
from tests.e2e.harness.machine import unmet_needs
from tests.e2e.harness.node import running_node
from tests.support.waiting import eventually


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    """A real node with config/default as its DNS. It is shared: remove what you add."""
    if needs := unmet_needs():
        pytest.fail("\n- ".join(["The tests on a real node need:", *needs]), pytrace=False)
    with running_node(tmp_path_factory.mktemp("node")) as running:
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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Gives one worker the node, and the others a file at a time. The longest work starts first."""

    def place(item):
        is_last = item.get_closest_marker("last") is not None
        return "node" not in item.fixturenames, item.path.parent.name != "system", is_last

    items.sort(key=place)
    for item in items:
        on_node = "node" in item.fixturenames
        item.add_marker(pytest.mark.xdist_group("node" if on_node else item.path.stem))
        if on_node:  # the first one would pay for the image and the boot
            item.add_marker(pytest.mark.timeout(300, func_only=True))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and (running := item.funcargs.get("node")):
        report.sections.append((f"the node (logs: {running.plane.folder})", running.describe()))
    return report
