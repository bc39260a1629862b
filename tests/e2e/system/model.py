"""What users have asked for, and what packets and answers that allows. It uses no product code."""

import copy
import itertools

OFFICE, PARTNER, BASTION, STRANGER = SOURCES = [f"198.51.100.{last}" for last in (2, 3, 4, 130)]
ALWAYS_DENIED = 8080
BASE_PORTS, STAGED_PORTS, PAIR_PORT = (8081, 8082), (8090, 8091), 7000
DENIED_BY = dict.fromkeys((ALWAYS_DENIED, *BASE_PORTS), "base")
DENIED_BY |= dict.fromkeys(STAGED_PORTS, "staged") | {PAIR_PORT: "pair"}
PROBES = list(itertools.product(SOURCES, DENIED_BY))
MIRROR_PORT = 8443
ALWAYS_ALLOWED, SOMETIMES_ALLOWED = "main.mirror.example", ("a.example", "b.example")
UNASKED = "unasked"
"""Stands for an address that no lookup has led to."""
NEVER_ALLOWED = "other.example", UNASKED
MIRROR_NAMES = ALWAYS_ALLOWED, *SOMETIMES_ALLOWED, *NEVER_ALLOWED


def passes(source, port, friends, allow, base, staged, pair, role):
    """The verdict of the firewalls in `objects.py`, with one value for each subject."""
    if port in allow and source in (BASTION, *friends):
        return True
    if port in base or (role == "edge" and port in (staged or ())):
        return False
    return not (pair and port == PAIR_PORT) or source == OFFICE


class Model:
    """A subject is one thing that users edit: a firewall, a set, a node's role, a Service."""

    def __init__(self):
        self.wanted = {}
        self.typos = set()
        """Subjects whose stored objects have a typo in place of what is wanted."""
        self.possible = {}
        """Each value that a subject has had since everything last converged."""

    def want(self, subject, value):
        self.wanted[subject] = value
        self.possible.setdefault(subject, set()).add(value)

    def copy(self):
        return copy.deepcopy(self)

    def go_back_to(self, earlier):
        """After a restore. What was in force before it may still be."""
        self.typos = set(earlier.typos)
        self.wanted |= earlier.wanted
        for subject, values in earlier.possible.items():
            self.possible[subject] |= values

    def converge(self):
        self.possible = {subject: {value} for subject, value in self.wanted.items()}

    def certain(self, node, in_force=()):
        """The probes of a node on which all possible values agree, each with its verdict.

        Of the subjects `in_force`, only the wanted value is possible.
        """
        subjects = "friends", "allow", "base", "staged", "pair", node
        values = [{self.wanted[it]} if it in in_force else self.possible[it] for it in subjects]
        verdicts = {
            probe: {passes(*probe, *state) for state in itertools.product(*values)}
            for probe in PROBES
        }
        return {probe: found.pop() for probe, found in verdicts.items() if len(found) == 1}
