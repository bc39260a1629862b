"""Keeps the answers for our own names, each until a change touches its records. No I/O."""

from msgspec.structs import replace

from dataplane.dns.message.marks import TEAM_MARK
from dataplane.dns.message.names import MAX_LABEL, MAX_NAME, Name, closest, is_well_formed, parent
from dataplane.dns.message.records import (
    AAAA,
    ANY,
    CNAME,
    NOERROR,
    NXDOMAIN,
    SRV,
    A,
    Answer,
)
from dataplane.dns.message.template import Template, compile_answer, denial_body
from dataplane.dns.message.wire import AA
from dataplane.dns.zone.authority import MAX_TARGETS, Authority
from dataplane.dns.zone.srv import hosts_in

_WIDE = 16
"""More SRV records than this make an answer wide: costly to make, and to keep."""
_MAX_WIDE_RECORDS = 30_000
_MARK = denial_body(TEAM_MARK)


class ZoneTemplates:
    """Each method gives None for what the general path must answer."""

    def __init__(self, authority: Authority) -> None:
        self.stored: dict[Name, dict[int, Template]] = {}
        self._authority = authority
        self._wildcards: dict[Name, dict[int, Template]] = {}
        self._denials = {
            apex: {rcode: Template(AA | rcode, 0, 1, 0, b"") for rcode in (NOERROR, NXDOMAIN)}
            for apex in authority.soas
        }
        """All names of a zone share these, so that a new serial is one change."""
        self._no_name = self._denials[authority.domain][NXDOMAIN]
        self._wide: dict[Name, dict[int, Answer]] = {}
        self._wide_records = 0
        self._quoting: dict[Name, set[Name]] = {}
        """The names whose answers hold the addresses of a host, by that host's parent."""
        for apex in authority.soas:
            self._drop(apex)
        authority.subscribe(self._drop)

    def of_stored(self, name: Name, type_: int) -> Template | None:
        """Makes the template of a stored name. `lookup` makes a wide one, in its client's turn."""
        if not self._authority.complete or self._is_wide(name, type_):
            return None
        return self._keep(name, type_, self._authority.lookup(name, type_))

    def of_absent(self, name: bytes) -> Template | None:
        """Denies a name from the wire that ends like the cluster domain, and is not stored."""
        authority = self._authority
        if not authority.complete or len(name) > MAX_NAME or name.endswith(authority.ruled):
            return None
        offset, domain_at = 0, len(name) - len(authority.domain)
        while offset < domain_at and (length := name[offset]) <= MAX_LABEL:
            offset += length + 1
        return self._no_name if offset == domain_at else None

    def of_further(self, name: bytes, type_: int) -> Template | None:
        """Answers a name from the wire that ends like a further domain, and is not stored."""
        authority = self._authority
        if not authority.complete or not is_well_formed(name):
            return None
        if (apex := authority.apex_of(name)) is None:
            if type_ == ANY or (domain := authority.wildcard_of(name)) is None:
                return None
            # Its records point to the question for their name, so it serves all names.
            kept = self._wildcards.setdefault(domain, {})
            if type_ not in kept and (made := self._compile(name, authority.lookup(name, type_))):
                kept[type_] = made
            return kept.get(type_)
        if (twin := authority.in_domain(name)) not in authority.names:
            is_ruled = twin.endswith(authority.ruled) or name.endswith(authority.ruled)
            return None if is_ruled else self._denials[apex][NXDOMAIN]
        if type_ not in (A, AAAA):  # only these name no domain
            return None
        template = self.stored.get(twin, {}).get(type_) or self.of_stored(twin, type_)
        if template is None or not template.answers:
            return template and self._denials[apex][NOERROR]
        if template.stride:
            template.rotate()
        return _with_mark(template)

    def lookup(self, name: Name, type_: int) -> Answer | None:
        """Does `Authority.lookup`, and keeps a wide answer. Callers must not change it."""
        if name in self._wide and type_ in self._wide[name]:
            return self._wide[name][type_]
        answer = self._authority.lookup(name, type_)
        if answer and self._authority.complete and self._is_wide(name, type_):
            size = len(answer.records) + len(answer.additional)
            # Without a bound, asking for every port would make every record after all.
            if self._wide_records + size > _MAX_WIDE_RECORDS:
                for each in list(self._wide):
                    self._drop(each)
                self._wide_records = 0
            self._wide_records += size
            self._wide.setdefault(name, {})[type_] = answer
            self._keep(name, type_, answer)
        return answer

    def _is_wide(self, name: Name, type_: int) -> bool:
        return type_ in (SRV, ANY) and self._authority.has_more_srv(name, _WIDE)

    def _keep(self, name: Name, type_: int, answer: Answer | None) -> Template | None:
        records = answer.records if answer else ()
        for above in set(map(parent, hosts_in(records))):
            self._quoting.setdefault(above, set()).add(name)
        if template := self._compile(name, answer):
            self.stored.setdefault(name, {})[type_] = template
        return template

    def _compile(self, name: Name, answer: Answer | None) -> Template | None:
        if answer is None:
            return None
        if not answer.records:
            soa = answer.authority[0]
            shared = self._denials.get(soa.name)
            return shared[NOERROR] if shared else Template(AA, 0, 1, 0, denial_body(soa))
        types = {answer.records[0].type, answer.records[-1].type}
        if CNAME in types or (len(answer.records) > MAX_TARGETS and types not in ({A}, {AAAA})):
            return None
        if closest(name, self._authority.team_set) and any(
            each.type in (A, AAAA) for each in answer.records
        ):
            template = compile_answer(name, answer) if types in ({A}, {AAAA}) else None
            return template and _with_mark(template)
        return compile_answer(name, answer)

    def _drop(self, name: Name) -> None:
        if name in self._denials:
            for template in self._denials[name].values():
                template.body = denial_body(self._authority.soas[name])
        self._wildcards.pop(name, None)
        if self.stored or self._wide:  # nothing is kept yet while the first lists come in
            for each in (name, *self._quoting.pop(parent(name), ())):
                self.stored.pop(each, None)
                self._wide.pop(each, None)


def _with_mark(addresses: Template) -> Template:
    return replace(addresses, additional=1, body=addresses.body + _MARK)
