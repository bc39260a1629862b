import asyncio
from types import SimpleNamespace

from manager.replicas.heartbeat import Confirmations, Heartbeat
from manager.replicas.registry import ReplicaRegistry
from manager.runtime.declaration import Context


async def test_it_stops_and_leaves_though_a_confirmation_comes_in_the_same_moment():
    written, confirmed = asyncio.Queue(), Confirmations()

    async def annotate(kind, key, notes):
        written.put_nowait(list(notes.values()))
        return b'{"metadata": {}}'

    context = Context(SimpleNamespace(annotate=annotate), None, None)
    task = asyncio.create_task(Heartbeat(ReplicaRegistry(("a", "b")), confirmed, None).run(context))
    await written.get()
    await asyncio.sleep(0)  # one round of the loop, in which its wait begins
    confirmed.confirm("topic", {"site": "2"})
    task.cancel()
    assert await written.get() == [None]
    assert task.cancelled()
