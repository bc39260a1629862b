"""What `netsteward check` does with a resource beyond admission.

A controller's package lists these as `CHECKS` in a module `checks`, where the command finds them.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from api.crd import CustomResource
from api.meta import Key, Object
from api.schema.validate import Fault

R = TypeVar("R", bound=Object)


@dataclass(frozen=True)
class Check(Generic[R]):
    resource: CustomResource
    faults: Callable[[R], Iterable[str]] = lambda _: ()
    """Why the controller would stall, each as `path: cause`."""
    warnings: Callable[[Sequence[R]], Iterable[tuple[Key, Fault]]] = lambda _: ()
    """What is valid but hardly meant. It is given all objects of the kind that have no fault."""
    warns_of_empty_fields: bool = False
    """For a kind in which a field that was left without a value makes a rule match more."""
    noun: str = ""
    """What messages call an object, if not by its kind."""
