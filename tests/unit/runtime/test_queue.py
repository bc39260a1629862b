import asyncio

import pytest

from manager.runtime.queue import FIRST_RETRY, LAST_RETRY, WorkQueue

pytestmark = pytest.mark.looptime  # virtual time

A, B = ("", "a"), ("", "b")


async def next_key(queue):
    """The next key, or None if none comes within an hour."""
    try:
        return await asyncio.wait_for(queue.get(), 3600)
    except TimeoutError:
        return None


async def test_duplicates_merge_and_order_is_kept():
    queue = WorkQueue("test")
    for key in (A, B, A, B):
        queue.add(key)
    assert [await next_key(queue) for _ in range(3)] == [A, B, None]


async def test_namespaces_take_turns_and_each_keeps_its_order():
    queue = WorkQueue("test")
    for namespace, name in ["a1", "a2", "a3", "a4", "b1", "b2", "c1"]:
        queue.add((namespace, name))
    taken = ["".join(await next_key(queue)) for _ in range(7)]
    assert taken == ["a1", "b1", "c1", "a2", "b2", "a3", "a4"]
    assert await next_key(queue) is None


async def test_a_key_added_while_it_runs_runs_once_more_afterwards():
    queue = WorkQueue("test")
    queue.add(A)
    await queue.get()
    queue.add(A)
    queue.add(A)
    assert await next_key(queue) is None
    queue.done(A)
    assert await next_key(queue) == A
    queue.done(A)
    assert await next_key(queue) is None


async def test_failures_back_off_up_to_a_limit_and_success_resets_them():
    queue, clock = WorkQueue("test"), asyncio.get_running_loop().time
    queue.add(A)
    await queue.get()
    for attempt in range(40):
        failed_at, expected = clock(), min(FIRST_RETRY * 2**attempt, LAST_RETRY)
        queue.done(A, failed=True)
        await queue.get()
        assert 0.79 * expected <= clock() - failed_at <= 1.01 * expected
    queue.done(A)
    assert queue.failures(A) == 0
    assert await next_key(queue) is None


async def test_the_earliest_delay_counts_and_runs_the_key_once():
    queue, clock = WorkQueue("test"), asyncio.get_running_loop().time
    started = clock()
    for seconds in (30, 10, 20):
        queue.add_after(A, seconds)
    await queue.get()
    assert clock() - started == pytest.approx(10)
    queue.done(A)
    assert await next_key(queue) is None


async def test_a_change_cuts_a_back_off_short():
    queue, clock = WorkQueue("test"), asyncio.get_running_loop().time
    started = clock()
    queue.add_after(A, 10)
    queue.add(A)
    await queue.get()
    assert clock() == started
    queue.done(A)
    assert await next_key(queue) is None
