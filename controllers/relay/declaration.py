"""Declares the one task of `netsteward forward`."""

from controllers.relay.settings import RelaySettings
from controllers.relay.task import RelayTask
from manager.runtime.declaration import Controller


def declare(settings: RelaySettings) -> Controller:
    return Controller("forward", tasks=[RelayTask(settings)])
