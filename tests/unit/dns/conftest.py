import contextlib

import pytest

from dataplane.dns.limits import Limits
from tests.support.dns_server import Running
from tests.support.dns_upstream import Upstream


@pytest.fixture
def stack():
    with contextlib.ExitStack() as exit_stack:
        yield exit_stack


@pytest.fixture
def upstream(stack):
    return lambda *arguments, **options: stack.enter_context(Upstream(*arguments, **options))


@pytest.fixture
def limits():
    """What `serve` uses unless a test gives its own. A test file may override it."""
    return Limits()


@pytest.fixture
def serve(stack, limits):
    def start(*arguments, limits=limits, **options):
        return stack.enter_context(Running(*arguments, limits=limits, **options))

    return start
