"""Declares the one task of `netsteward forward`."""

from controllers.relay.settings import RelaySettings
from controllers.relay.task import RelayTask
from manager.runtime.declaration import Controller


def declare(settings: RelaySettings) -> Controller:
    config_map = settings.configmap_namespace, settings.configmap_name
    task = RelayTask(config_map, settings.bind_address, settings.limits)
    return Controller("forward", tasks=[task])
