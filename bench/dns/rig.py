"""The cluster and the servers under test. They get one core; all else shares the other."""

import base64
import compileall
import contextlib
import copy
import ipaddress
import json
import os
import sys
import tempfile
import time
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import requests

from bench.report import cpu_seconds
from netsteward.demo import binaries
from netsteward.demo.process import Process, free_port
from tests.support.cluster import running_cluster
from tests.support.dns import endpoint, endpoint_slice, headless, service
from tests.support.dns_coredns import VERSION, CoreDns
from tests.support.netns import Host
from tests.support.replica import Replica
from tests.support.waiting import eventually

NAMESPACES = 50
_PACKAGES = "api", "controllers", "dataplane", "manager", "netsteward"
_PER_TRANSACTION = 64  # etcd takes 128 operations
_MOUNT_ACCOUNT = """
secrets=/var/run/secrets/kubernetes.io/serviceaccount
mount -t tmpfs none /var/run && mkdir -p $secrets && cp "$0"/* $secrets && exec "$@"
"""


def service_name(number):
    return f"web-{number}.team-{number % NAMESPACES}.svc.cluster.local"


def big_slice(part, first_hostname=None):
    """One of the slices of 100 endpoints that make up the Service `big`."""
    endpoints = [endpoint(f"10.200.{part}.{number}") for number in range(100)]
    endpoints[0] = endpoint(f"10.200.{part}.0", hostname=first_hostname)
    return endpoint_slice("default", f"big-{part}", "big", endpoints)


class Rig(contextlib.ExitStack):
    def __enter__(self):
        cores = sorted(os.sched_getaffinity(0))
        assert len(cores) >= 2, "this needs two cores"
        self.cores = cores[:2]
        self.pinned = ["taskset", "--cpu-list", str(cores[0])]
        self._other_core = {cores[1]}
        self.services = 0
        self.folder = folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        for package in _PACKAGES:  # as in the image; compiling at each start takes time and memory
            compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)
        binaries.fetch(*binaries.CONTROL_PLANE)
        binaries.fetch(f"coredns=={VERSION}")
        self.enter_context(self.enter_context(Host()).entered())  # no load can leave it
        self.cluster = self.enter_context(running_cluster(folder))
        self.cluster.plane.stop("kube-controller-manager")  # it has no part in this
        for number in range(NAMESPACES):
            metadata = {"name": f"team-{number}"}
            self.cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
        for count in (3, 100):
            endpoints = [endpoint(f"10.1.{count}.{number}") for number in range(count)]
            self.cluster.create(headless("default", f"db-{count}"))
            self.cluster.create(endpoint_slice("default", f"db-{count}", f"db-{count}", endpoints))
        self._model = self.cluster.create(service("default", "model", selector={"app": "web"}))
        os.sched_setaffinity(0, self._other_core)
        self.upstream = f"127.0.0.1:{(port := free_port())}"
        command = [sys.executable, "-m", "bench.dns.upstream", str(port)]
        self.callback(Process(command, folder / "upstream.log").stop)
        return self

    def grow_to(self, count):
        self.store(range(self.services, count), self._stored_forms)
        self.services = count

    def store(self, numbers, stored_forms, per_transaction=_PER_TRANSACTION):
        """Puts copies of what the API server made straight into etcd: creating takes minutes."""
        with self.control_plane_on_all_cores(), requests.Session() as etcd:
            etcd.trust_env = False
            for first in range(0, len(numbers), per_transaction):
                batch = numbers[first : first + per_transaction]
                puts = [_put(*each) for number in batch for each in stored_forms(number)]
                url = f"{self.cluster.plane.etcd}/v3/kv/txn"
                etcd.post(url, json={"success": puts}, timeout=60).raise_for_status()
            wait_until_idle(self.cluster.plane.processes["kube-apiserver"])

    @contextlib.contextmanager
    def control_plane_on_all_cores(self):
        """On one core, the API server's slowest writes take about twice as long."""
        self._confine_control_plane(set(range(os.cpu_count())))
        try:
            yield
        finally:
            self._confine_control_plane(self._other_core)

    @contextlib.contextmanager
    def netsteward(self, *flags, server="", prefix=(), kubeconfig=False):
        """With every controller, and as the leader."""
        replica = Replica(self.cluster, "*", f"--dns-upstreams={self.upstream}", *flags)
        server = server or self.cluster.plane.server
        in_a_pod = () if kubeconfig else self._in_a_pod(replica, server)
        wait_until_idle(self.cluster.plane.processes["kube-apiserver"])
        started = time.monotonic()
        replica.start(prefix=[*self.pinned, *in_a_pod, *prefix])
        replica.seconds_to_ready = time.monotonic() - started
        try:
            eventually(replica.is_leader)
            wait_until_idle(replica.process)
            yield replica
        finally:
            replica.kill()

    def coredns(self, upstream=None, prefix=(), **options):
        prefix = [*self.pinned, *prefix]
        return CoreDns(self.cluster, upstream or self.upstream, prefix=prefix, **options)

    def _in_a_pod(self, replica, server):
        """A prefix that logs it in as it is deployed: with a service account, not a kubeconfig."""
        replica.arguments.remove(f"--kubeconfig={replica.kubeconfig}")
        (secrets := self.folder / replica.account.name).mkdir()
        (secrets / "token").write_text(replica.account.token())
        (secrets / "ca.crt").write_bytes(self.cluster.plane.ca_file.read_bytes())
        address = urlsplit(server)
        return [
            *("unshare", "--mount", "sh", "-c", _MOUNT_ACCOUNT, secrets, "env"),
            f"KUBECONFIG={secrets / 'absent'}",
            f"KUBERNETES_SERVICE_HOST={address.hostname}",
            f"KUBERNETES_SERVICE_PORT={address.port}",
        ]

    def _confine_control_plane(self, cores):
        for process in self.cluster.plane.processes.values():
            for thread in Path(f"/proc/{process.child.pid}/task").iterdir():
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(int(thread.name), cores)

    def _stored_forms(self, number):
        name, namespace = service_name(number).split(".")[:2]
        address = str(ipaddress.ip_address("10.100.0.1") + number)
        body = copy.deepcopy(self._model)
        del body["metadata"]["resourceVersion"]
        body["metadata"] |= {"name": name, "namespace": namespace, "uid": str(uuid.uuid4())}
        body["spec"] |= {"clusterIP": address, "clusterIPs": [address]}
        labels = {
            "ipaddress.kubernetes.io/ip-family": "IPv4",
            "ipaddress.kubernetes.io/managed-by": "ipallocator.k8s.io",
        }
        created = time.strftime("%FT%TZ", time.gmtime())
        allocation = {
            "apiVersion": "networking.k8s.io/v1",
            "kind": "IPAddress",
            "metadata": {"name": address, "labels": labels, "creationTimestamp": created},
            "spec": {"parentRef": {"resource": "services", "namespace": namespace, "name": name}},
        }
        yield f"/registry/ipaddresses/{address}", allocation
        yield f"/registry/services/specs/{namespace}/{name}", body


def wait_until_idle(process):
    def idle():
        before = cpu_seconds(process.child.pid)
        time.sleep(0.5)
        return cpu_seconds(process.child.pid) - before < 0.05

    eventually(idle, timeout=180)


def _put(key, body):
    key, value = (base64.b64encode(each.encode()).decode() for each in (key, json.dumps(body)))
    return {"requestPut": {"key": key, "value": value}}
