"""A policy by which the API server refuses to take DNS away while only netsteward serves it.

Helm checks nothing before a rollback, and neither do kubectl, Flux or Argo CD before they delete.
All of them go through admission, where the policy reads the Service's EndpointSlices.
"""

from api.kind import ENDPOINT_SLICE
from api.meta import Json, Key, show_key
from netsteward.install.admission.policy import enforced, named, requests
from netsteward.install.workload import NAME as MANAGER
from netsteward.process.controllers import CONTROLLER_NAMES

NAME = "netsteward-cluster-dns"
REMOVABLE_FROM = 34
"""Before this minor release, an API server that loses the policy stops following EndpointSlices
until it restarts. The policy of a later install would then judge by stale ones."""

_RBAC = "rbac.authorization.k8s.io"
_BINDINGS = "clusterrolebindings", "rolebindings"
_HELM_HOOK = "netsteward-uninstall"
"""A ConfigMap that the chart makes first, so that a refused uninstall has deleted nothing."""


def objects(service: Key, pod_labels: str, home: str) -> list[Json]:
    """Guards the Service that pods ask. `pod_labels` is a JSON map of what that selects."""
    namespace, name = service
    dns_roles = [f"{MANAGER}-{each}" for each in ("dns", "dnsconfig")]
    all_roles = [f"{MANAGER}-{each}" for each in (*CONTROLLER_NAMES, "election")]
    rules = [
        requests("CREATE", "", ["configmaps"], _HELM_HOOK),
        requests("CREATE", "policy", ["poddisruptionbudgets"], MANAGER),
        requests("CREATE", "", ["services"], f"{MANAGER}-dns", f"{MANAGER}-metrics"),
        requests("CREATE DELETE", "", ["serviceaccounts"], MANAGER),
        requests("CREATE UPDATE DELETE", "apps", ["deployments", "deployments/scale"], MANAGER),
        requests("DELETE", "", ["namespaces"], home),
        requests("DELETE", "", ["services"], name),
        requests("DELETE", _RBAC, ["clusterroles", "roles", *_BINDINGS], *dns_roles),
        requests("UPDATE", _RBAC, _BINDINGS, *all_roles),
    ]
    here = f"request.?namespace.orValue('') == '{namespace}'"

    def lost(holds: str) -> str:
        before, after = (holds.replace("IT", f"dyn({it})") for it in ("oldObject", "object"))
        return f"request.operation == 'UPDATE' && {before} && !({after})"

    # A Scale has no template.
    labels = "IT.spec.?template.metadata.labels.orValue(variables.selector)"
    selected = f"variables.selector.all(k, {labels}[?k].orValue('') == variables.selector[k])"
    variables = {
        "ready": (
            "(dyn(params).endpoints == null ? [] : params.endpoints)"
            ".filter(e, e.?conditions.?ready.orValue(true)).map(e, e.?targetRef.?name.orValue(''))"
        ),
        "serving": f"variables.ready.exists(pod, pod.startsWith('{MANAGER}-'))",
        "others": f"variables.ready.exists(pod, !pod.startsWith('{MANAGER}-'))",
        "deletes": (
            f"request.operation == 'DELETE' ? {here} || request.kind.group == '{_RBAC}'"
            f" || request.kind.kind == 'Namespace' : request.name == '{_HELM_HOOK}'"
        ),
        "selector": f"dyn({pod_labels})",
        "stops": (
            f"request.resource.resource == 'deployments' && {here} && "
            + lost(f"IT.spec.?replicas.orValue(0) > 0 && {selected}")
        ),
        # A create that is refused stops Helm, before it has changed anything else.
        "moves": (
            f"request.operation == 'CREATE' ? request.namespace == '{home}' && !({here}) : "
            + lost(f"IT.?subjects.orValue([]).exists(s, s.?namespace.orValue('') == '{namespace}')")
        ),
        "kubectl": "dyn(request.options).?fieldManager.orValue('').startsWith('kubectl')",
    }
    refusals = {
        "!variables.others && (variables.deletes || variables.stops || variables.moves)": (
            f"only netsteward serves {show_key(service)}, so the cluster would lose its DNS: first "
            f"restore CoreDNS, or to override, set the binding {NAME} to Warn"
        ),
        # Other tools go on to delete those pods. kubectl would leave them to give stale answers.
        "variables.moves && variables.kubectl": (
            f"netsteward serves {show_key(service)}, and this would take those pods' rights away: "
            f"add --kube-dns, or first delete the Deployment {namespace}/{MANAGER}"
        ),
    }
    policy = {
        "paramKind": ENDPOINT_SLICE.type_meta,
        "variables": named(variables),
        "validations": [
            {"expression": f"!(variables.serving && {case})", "message": why, "reason": "Forbidden"}
            for case, why in refusals.items()
        ],
    }
    slices = {
        "namespace": namespace,
        "selector": {"matchLabels": {"kubernetes.io/service-name": name}},
        "parameterNotFoundAction": "Allow",
    }
    return enforced(NAME, rules, policy, paramRef=slices)
