"""Runs the checks in order, and says go or no-go."""

import asyncio

from dataplane.address import show
from dataplane.dns.message.names import from_text
from dataplane.dns.message.records import SOA
from dataplane.dns.message.wire import HEADER, Question
from manager.kube.client import Client
from netsteward.install.kube_dns import NAMESPACE
from netsteward.process.roles import RunSettings
from netsteward.tools.dns.compare.comparison import Compared, Comparison
from netsteward.tools.dns.compare.questions import all_questions
from netsteward.tools.dns.settings import TakeoverSettings
from netsteward.tools.dns.snapshot import read_snapshot
from netsteward.tools.dns.takeover import checks, providers
from netsteward.tools.dns.takeover.backends import Backends, Endpoint, read_backends, read_corefile
from netsteward.tools.dns.takeover.checks import Check
from netsteward.tools.dns.takeover.queries import Direct, Forwarded
from netsteward.tools.shared import output
from netsteward.tools.shared.installed import find_manager
from netsteward.tools.shared.output import Report, count


class Verdict(Report):
    go: bool
    checks: list[Check]
    compared: Compared | None
    warnings: list[str]
    commands: list[str]
    """What to run next. Empty unless it is go."""

    def show(self) -> None:
        if self.compared and self.compared.differences:
            self.compared.show()
            output.line()
        rows = ((each.name, each.passed, each.message) for each in self.checks)
        output.table(("CHECK", "PASSED", "MESSAGE"), rows)
        output.line()
        output.fields(("Warning", each) for each in self.warnings)
        if not self.go:
            output.line("No-go: leave CoreDNS running.")
        else:
            output.line("Go. Next:" if self.commands else "Go. No other Deployment has replicas.")
        for command in self.commands:
            output.line(f"  {command}")


async def verdict(client: Client, given: TakeoverSettings) -> Verdict:
    manager = await find_manager(client, given)
    if manager.workload is None:
        output.fail(f"no-go: the flags are {manager.origin}")
    backends = await read_backends(client, manager.workload)
    found = [checks.selected(backends), checks.ready(backends), checks.drainable(backends)]
    compared = None
    async with Direct() if given.direct else Forwarded(client.connection) as way:
        if backends.ours:
            found.append(await _answering(way, backends, manager.flags, given.timeout))
        if backends.ours and found[-1].passed:
            compared = await _compare(client, way, backends, given)
            found.append(_agreement(compared, given.accept_differences))
    go = all(each.passed for each in found)
    scale = [
        f"kubectl -n {NAMESPACE} scale deployment/{each.metadata.name} --replicas=0"
        for each in backends.other_servers
        if each.spec.replicas and go
    ]
    return Verdict(go, found, compared, list(providers.warnings(backends)), scale)


async def _answering(way: Direct, backends: Backends, flags: RunSettings, timeout: float) -> Check:
    question = Question(from_text(flags.cluster_domain), SOA)

    async def fault(endpoint: Endpoint) -> str | None:
        try:
            reply = await asyncio.wait_for(way.ask(endpoint, question), timeout)
            answers = HEADER.unpack_from(reply)[3]
            cause = None if answers else f"it does not serve {flags.cluster_domain}"
        except OSError as error:
            cause = str(error) or "no answer in time"
        place = f"{endpoint.protocol} {show(endpoint.address)}"
        return cause and f"kube-dns sends to {endpoint.pod} at {place}, but {cause}"

    if first := next(filter(None, await asyncio.gather(*map(fault, backends.ours))), None):
        return Check("ports", False, first)
    over = sorted({each.protocol for each in backends.ours} & set(way.protocols)) or way.protocols
    return Check(
        "ports", True, f"each replica answers on kube-dns's ports, over {' and '.join(over)}"
    )


async def _compare(
    client: Client, way: Direct, backends: Backends, given: TakeoverSettings
) -> Compared | None:
    if not backends.theirs:
        return None
    snapshot = await read_snapshot(client, given)
    asked = all_questions(snapshot, await read_corefile(client), given.names)
    sides = backends.theirs, backends.ours
    chosen = (min(side, key=lambda it: it.protocol != way.protocols[0]) for side in sides)
    pair = {each.address: each for each in chosen}
    comparison = Comparison(list(pair), lambda at, it: way.ask(pair[at], it), given.timeout)
    return await comparison.run(snapshot, asked, ignore_known=True)


def _agreement(compared: Compared | None, accepted: bool) -> Check:
    if compared is None:
        return Check("answers", True, "not compared: no other server is behind kube-dns")
    asked = count(compared.questions, "question")
    if not compared.differences:
        return Check("answers", True, f"the answers to {asked} agree, but for known differences")
    advice = "accepted" if accepted else "carry the settings over, or add --accept-differences"
    return Check("answers", accepted, f"{len(compared.differences)} of {asked} differ: {advice}")
