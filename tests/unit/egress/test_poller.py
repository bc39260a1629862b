"""The poller's wait for a next event must not hold up work that is already due."""

import asyncio
import select
import socket

import uvloop

from dataplane.relay.poller import Poller


def test_it_does_not_wait_for_events_while_a_callback_is_due(monkeypatch):
    waits, epoll = [], select.epoll

    class Recording:
        def __init__(self):
            self._real = epoll()

        def __getattr__(self, name):
            return getattr(self._real, name)

        def poll(self, seconds, most):
            waits.append(seconds)
            return self._real.poll(seconds, most)

    async def transfer():
        """As a bulk transfer does: each step causes an event, and asks for the next step."""
        poller, done = Poller(tasks=()), asyncio.Event()
        near, far = socket.socketpair()

        def step(left):
            if left:
                far.send(b"x")
                poller.soon(step, left - 1)
            else:
                poller.discard(near)
                done.set()

        with far:
            poller.watch(near, lambda _: near.recv(100))
            step(20)
            await done.wait()
        poller.close()

    monkeypatch.setattr(select, "epoll", Recording)
    uvloop.run(transfer())
    assert set(waits) == {0}
