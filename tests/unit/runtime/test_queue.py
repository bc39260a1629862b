import asyncio

import pytest

from manager.runtime.queue import FIRST_RETRY, LAST_RETRY, WorkQueue

pytestmark = pytest.mark.looptime  # virtual time


async def next_key(queue):
    """The next key, or None if none comes within an hour."""
    try:
        return await asyncio.wait_for(queue.get(), 3600)
    except TimeoutError:
        return None


async def test_duplicates_merge_and_order_is_kept():
    queue = WorkQueue("test", lambda key: None)
    for key in "abab":
        queue.add(key)
    assert [await next_key(queue) for _ in range(3)] == ["a", "b", None]


async def test_tenants_take_turns_and_each_keeps_its_order():
    queue = WorkQueue("test", tenant_of=lambda key: key[0])
    for key in ["a1", "a2", "a3", "a4", "b1", "b2", "c1"]:
        queue.add(key)
    taken = [await next_key(queue) for _ in range(8)]
    assert taken == ["a1", "b1", "c1", "a2", "b2", "a3", "a4", None]


async def test_a_key_added_while_it_runs_runs_once_more_afterwards():
    queue = WorkQueue("test", lambda key: None)
    queue.add("a")
    await queue.get()
    queue.add("a")
    queue.add("a")
    assert await next_key(queue) is None
    queue.done("a")
    assert await next_key(queue) == "a"
    queue.done("a")
    assert await next_key(queue) is None


async def test_failures_back_off_up_to_a_limit_and_success_resets_them():
    queue, clock = WorkQueue("test", lambda key: None), asyncio.get_running_loop().time
    queue.add("a")
    await queue.get()
    for attempt in range(40):
        failed_at, expected = clock(), min(FIRST_RETRY * 2**attempt, LAST_RETRY)
        queue.done("a", failed=True)
        await queue.get()
        assert 0.79 * expected <= clock() - failed_at <= 1.01 * expected
    queue.done("a")
    assert queue.failures("a") == 0
    assert await next_key(queue) is None


async def test_the_earliest_delay_counts_and_runs_the_key_once():
    queue, clock = WorkQueue("test", lambda key: None), asyncio.get_running_loop().time
    started = clock()
    for seconds in (30, 10, 20):
        queue.add_after("a", seconds)
    await queue.get()
    assert clock() - started == pytest.approx(10)
    queue.done("a")
    assert await next_key(queue) is None


async def test_a_change_cuts_a_back_off_short():
    queue, clock = WorkQueue("test", lambda key: None), asyncio.get_running_loop().time
    started = clock()
    queue.add_after("a", 10)
    queue.add("a")
    await queue.get()
    assert clock() == started
    queue.done("a")
    assert await next_key(queue) is None
