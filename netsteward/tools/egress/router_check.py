"""What `netsteward check` finds in a router's forwarder Service."""

from collections.abc import Iterator

from api.egress.router import TENANCY, misspelling, read_tenancy
from api.egress.spec import FORWARDER_LABEL
from api.kind import SERVICE
from api.meta import Json
from api.schema.validate import Fault
from netsteward.tools.shared.documents import map_at

_PATH = "metadata", "annotations"


def is_router(body: Json) -> bool:
    """Whether this is a router's Service, or a patch of one, which may lack the label."""
    marks = map_at(body, "metadata", "labels").keys() | map_at(body, *_PATH).keys()
    return body.get("kind") == SERVICE.name and bool(marks & {FORWARDER_LABEL, *TENANCY})


def router_faults(body: Json) -> Iterator[Fault]:
    notes = map_at(body, *_PATH)
    given = {name: notes[name] for name in notes if name in TENANCY or misspelling(str(name))}
    texts = {name: value for name, value in given.items() if isinstance(value, str)}
    for name in given.keys() - texts.keys():
        yield Fault((*_PATH, name), "must be text: put it in quotes")
    has_selector = "spec" not in body or bool(map_at(body, "spec", "selector"))
    for name, cause in read_tenancy(texts, has_selector=has_selector).faults.items():
        yield Fault((*_PATH, name), cause)
