"""Declares the one task of `netsteward agent`."""

import os

from api.firewall.node import AgentPod
from controllers.agent.settings import POD_VARIABLES, AgentSettings
from controllers.agent.task import Agent
from manager.runtime.declaration import Controller


def declare(settings: AgentSettings) -> Controller:
    namespace, name, uid = (os.environ.get(variable, "") for variable in POD_VARIABLES)
    pod = AgentPod(namespace, name, uid) if namespace and name else None
    return Controller("agent", tasks=[Agent(settings, pod)])
