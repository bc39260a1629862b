"""Follows one ConfigMap, and hands each good `rules.json` to the relay."""

import contextlib
import re
from collections.abc import Mapping, Sequence

import msgspec
import structlog
from aiohttp import web
from prometheus_client import REGISTRY, Counter

from api.egress.router import ISOLATED, OWN_ADDRESSES
from api.egress.spec import MAX_PORTS, RULES_KEY
from api.kind import CONFIG_MAP
from api.meta import ConfigMap, show_key
from controllers.relay.metrics import RelayCollector
from controllers.relay.settings import RelaySettings
from controllers.relay.view import PATH, RelayView, loaded_rules
from dataplane.relay.relay import Relay
from dataplane.relay.rules import BadRules, Rule, parse_rules
from manager.kube.informer import Informer
from manager.kube.watch import Watch
from manager.runtime.declaration import Context, Task

log = structlog.get_logger()

LOADS = Counter("netsteward_relay_rule_loads", "Versions of rules.json, by result.", ["result"])


class RelayTask(Task):
    def __init__(self, settings: RelaySettings) -> None:
        self._key = settings.configmap_namespace, settings.configmap_name
        self._host, self._limits = settings.bind_address, settings.limits
        self._watch = Watch(CONFIG_MAP, ConfigMap, *self._key)
        self.watches = [self._watch]
        self._informer: Informer[ConfigMap] | None = None
        self._relay: Relay | None = None
        self._rules: list[Rule] | None = None
        self._annotations: Mapping[str, str] = {}
        self._fault: str | None = None

    async def run(self, context: Context) -> None:
        with contextlib.ExitStack() as stack:
            relay = stack.enter_context(contextlib.closing(Relay(self._host, self._limits)))
            self._relay = relay
            self._serve(relay)
            collector = RelayCollector(relay)
            REGISTRY.register(collector)
            stack.callback(REGISTRY.unregister, collector)
            self._informer = stack.enter_context(context.informers.use(self._watch))
            await self._informer.synced.wait()
            stack.enter_context(self._informer.subscribed(lambda _, new: self._load(relay, new)))
            self._load(relay, self._informer.store.get(self._key))
            await relay.maintain()

    def not_ready(self) -> str | None:
        return None if self._rules is not None else f"no rules yet: {self.problem() or 'starting'}"

    def problem(self) -> str | None:
        if self._informer and self._informer.problem:
            return f"ConfigMap {show_key(self._key)}: {self._informer.problem}"
        if self._relay and self._relay.unbound and not self._fault:
            rule, why = next(iter(self._relay.unbound.items()))
            return f"cannot listen on {rule.protocol} port {rule.port}: {why}"
        return self._fault

    async def drain(self) -> None:
        if self._relay:
            await self._relay.drain()

    def views(self) -> Sequence[web.RouteDef]:
        return [web.get(PATH, self._show_rules)]

    async def _show_rules(self, request: web.Request) -> web.Response:
        ports = [int(port) for port in re.findall("[0-9]{1,5}", request.query.get("ports", ""))]
        if len(ports) > MAX_PORTS:
            raise web.HTTPBadRequest(text=f"ask for at most {MAX_PORTS} ports")
        dial = request.query.get("dial", "")
        rules = await loaded_rules(self._relay, ports, dial) if self._relay else []
        view = RelayView(rules, self.problem() or "")
        return web.Response(body=msgspec.json.encode(view), content_type="application/json")

    def _load(self, relay: Relay, found: ConfigMap | None) -> None:
        """Loads the file. If it is missing or corrupt the rules stay, as it will be restored.

        An isolated router whose ConfigMap is deleted may be losing its NetworkPolicy too. So it
        closes its ports.
        """
        if found is not None:
            self._annotations = found.metadata.annotations
        rules, self._fault = self._rules, None
        try:
            if found is None and ISOLATED in self._annotations:
                rules = []
                raise BadRules("it was deleted, so this isolated router has closed its ports")
            if found is None or RULES_KEY not in found.data:
                raise BadRules("it does not exist")
            rules = parse_rules(found.data[RULES_KEY])
        except BadRules as error:
            self._fault = f"{RULES_KEY} of ConfigMap {show_key(self._key)}: {error}"
            LOADS.labels("rejected").inc()
            log.warning("cannot load the rules", error=self._fault)
        if not self._fault and rules != self._rules:
            LOADS.labels("loaded").inc()
            log.info("loaded the rules", count=len(rules or ()))
        self._rules = rules
        self._serve(relay)

    def _serve(self, relay: Relay) -> None:
        relay.set_own_addresses(self._annotations.get(OWN_ADDRESSES, "").split(","))
        relay.set_rules(self._rules or ())
