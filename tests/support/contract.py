"""The status contract, checked on every custom resource that a test reads."""

import re

OUR_KINDS = {
    "AddressSet",
    "ClusterDNSPolicy",
    "ClusterFirewall",
    "DNSPolicy",
    "NodeFirewall",
    "NetworkEgress",
    "NodeLocalDNS",
}


def conditions(resource):
    return {each["type"]: each for each in resource.get("status", {}).get("conditions") or []}


def check_contract(resource):
    """Raises an error that `eventually` does not swallow: a breach is never "not yet"."""
    found = conditions(resource)
    if resource.get("kind") not in OUR_KINDS or "Ready" not in found:
        return
    ready, observed = found["Ready"], resource["status"].get("observedGeneration")
    working, stalled = "Reconciling" in found, "Stalled" in found
    rules = {
        "exactly one of Ready, Reconciling and Stalled is true": (
            (ready["status"] == "True") + working + stalled == 1
        ),
        "Reconciling and Stalled are true or absent": all(
            found[name]["status"] == "True" for name in ("Reconciling", "Stalled") if name in found
        ),
        "Stalled means Ready=False": not stalled or ready["status"] == "False",
        "a settled status is for the generation that Ready judged": (
            working or observed in (None, ready["observedGeneration"])
        ),
        "each condition has a CamelCase reason, a message, a time and a generation": all(
            re.fullmatch("[A-Z][A-Za-z0-9]*", each["reason"])
            and each["message"]
            and each["lastTransitionTime"]
            and each["observedGeneration"] <= resource["metadata"]["generation"]
            for each in found.values()
        ),
    }
    for rule, holds in rules.items():
        if not holds:
            raise RuntimeError(f"status contract: {rule}: {resource['status']}")
