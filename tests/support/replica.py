"""The real `netsteward` process, under a ServiceAccount that has only the generated rights."""

from collections import namedtuple

import requests
from prometheus_client.parser import text_string_to_metric_families

from netsteward.demo.process import Process, free_port, netsteward
from netsteward.install.rbac import manager_rbac
from netsteward.process.controllers import build_controllers, select_controllers
from netsteward.process.roles import RUN
from tests.support.cluster import unique
from tests.support.waiting import eventually

Write = namedtuple("Write", "verb resource name code")


class Account:
    """A ServiceAccount of its own for each process, so that the audit log tells them apart."""

    def __init__(self, cluster, namespace):
        self.cluster = cluster
        self.namespace = namespace
        self.name = unique("netsteward")
        self.user = f"system:serviceaccount:{namespace}:{self.name}"
        metadata = {"name": self.name, "namespace": namespace}
        cluster.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})

    def grant(self, rbac):
        for each in rbac:
            self.cluster.apply(each)

    def token(self):
        path = self.cluster.path("ServiceAccount", self.name, self.namespace, "token")
        request = {"spec": {"expirationSeconds": 86400}}
        return self.cluster.request("POST", path, request)["status"]["token"]

    def kubeconfig(self, server="", user=None):
        """`server` is for a proxy, and `user` for other credentials than a fresh token."""
        plane = self.cluster.plane
        path = plane.folder / f"{self.name}.kubeconfig"
        return plane.write_kubeconfig(path, user or {"token": self.token()}, server)

    def writes(self, ignore=("leases",), namespace=None):
        """Every write that reached the API server, refused ones too, in order."""
        writes = []
        for entry in self.cluster.audit(self.user):
            target = entry.get("objectRef", {})
            is_wanted = namespace in (None, target.get("namespace"))
            if is_wanted and entry["verb"] not in ("get", "list", "watch"):
                resource = "/".join(filter(None, (target["resource"], target.get("subresource"))))
                code = entry["responseStatus"]["code"]
                writes.append(Write(entry["verb"], resource, target.get("name"), code))
        return [write for write in writes if write.resource not in ignore]


class Role:
    """One long-running `netsteward` command, with its probes and metrics on loopback."""

    def __init__(self, account, *arguments):
        self.account = account
        self.writes = account.writes
        self.kubeconfig = account.kubeconfig()
        self.http_port = free_port()
        self.arguments = [
            *arguments,
            f"--kubeconfig={self.kubeconfig}",
            f"--metrics-bind-address=127.0.0.1:{self.http_port}",
            f"--health-probe-bind-address=127.0.0.1:{self.http_port}",
        ]
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        print(f"--- log of {self.account.name}\n{self.log[-20000:]}")  # shown if a test fails

    def start(self, wait=True, prefix=(), env=None):
        log = self.account.cluster.plane.folder / f"{self.account.name}.log"
        self.process = Process([*prefix, *netsteward(*self.arguments)], log, env)
        if wait:
            self.process.wait_until(self.is_ready)
        return self

    def terminate(self):
        """SIGTERM. Returns the exit code."""
        return self.process.stop(grace=60)

    def kill(self):
        self.process.stop()

    @property
    def log(self):
        return self.process.log.read_text()

    def http(self, path, timeout=20):
        with requests.Session() as session:
            session.trust_env = False
            return session.get(f"http://127.0.0.1:{self.http_port}{path}", timeout=timeout)

    def is_ready(self):
        try:
            return self.http("/readyz").ok
        except requests.RequestException:
            return False

    def samples(self):
        families = text_string_to_metric_families(self.http("/metrics").text)
        return [sample for family in families for sample in family.samples]

    def metric(self, metric, /, **labels):
        """The sum of the samples that have these labels."""
        return sum(
            sample.value
            for sample in self.samples()
            if sample.name == metric and labels.items() <= sample.labels.items()
        )


class Replica(Role):
    """`netsteward run`. Replicas that are given the same namespace share a Lease."""

    def __init__(self, cluster, controllers, *flags, namespace=None, crds=True):
        self.namespace = namespace or cluster.new_namespace("manager")
        self.dns_port = free_port()
        arguments = [
            f"--controllers={controllers}",
            f"--leader-elect-resource-namespace={self.namespace}",
        ]
        if "dns" in select_controllers(controllers):
            arguments += [
                f"--dns-bind-address=127.0.0.1:{self.dns_port}",
                "--dns-upstreams=none",  # never the machine's own resolvers
                "--dns-lameduck=0",
            ]
        arguments += flags  # the last of a repeated flag wins
        parsed = RUN.parse(arguments)
        if crds:
            controllers = build_controllers(parsed)
            cluster.install_crds(crd.definition() for each in controllers for crd in each.crds)
        account = Account(cluster, self.namespace)
        self.rbac = list(manager_rbac(parsed, account.name, self.namespace))
        account.grant(self.rbac)
        super().__init__(account, "run", *arguments)

    def without(self, *resources):
        """Takes away the cluster-wide rights to resources, until `rbac` is granted again."""
        for role in (each for each in self.rbac if each["kind"] == "ClusterRole"):
            rules = [
                rule | {"resources": others}
                for rule in role["rules"]
                if (others := [each for each in rule["resources"] if each not in resources])
            ]
            self.account.grant([role | {"rules": rules}])
        return self

    def is_leader(self):
        return self.metric("leader_election_master_status") == 1

    def wait_for_renewals(self, count):
        """Lets time pass as this leader counts it, for tests that show that nothing happens."""

        def renewals():
            return sum(write.resource == "leases" for write in self.writes(ignore=()))

        target = renewals() + count
        eventually(lambda: renewals() >= target, timeout=120, interval=0.2)
