import asyncio

import pytest

from api.kind import CONFIG_MAP
from api.meta import ObjectMeta
from manager.kube.limits import Limits
from manager.runtime import events
from tests.support.waiting import soon


@pytest.mark.parametrize("limits", [Limits(event_backlog=2, event_retry_seconds=0)])
async def test_a_warning_outlasts_a_full_queue_and_a_failed_write(
    cluster, namespace, proxy, client
):
    recorder, about = events.Recorder(client), ObjectMeta("a", namespace, uid="1")
    for _ in range(3):
        recorder.normal(CONFIG_MAP, about, "Changed", "it changed")
    assert recorder.warning(CONFIG_MAP, about, "Broken", "it is broken")
    fault = proxy.inject("POST", status=503, skip=2, times=2)
    running = asyncio.create_task(recorder.run())
    await soon(lambda: len(cluster.list("Event", namespace)) == 3)
    running.cancel()
    reasons = sorted(event["reason"] for event in cluster.list("Event", namespace))
    assert (reasons, fault.hits) == (["Broken", "Changed", "Changed"], 2)
    assert not recorder.warning(CONFIG_MAP, about, "Broken", "it is broken")
