"""Snapshots of a control plane's etcd, and restores as the Kubernetes manual describes them."""

import base64
import shutil
import subprocess

import requests

from tests.support.cluster import unique
from tests.support.waiting import eventually


def snapshot(plane):
    path = plane.folder / unique("snapshot")
    _etcdctl(plane, f"--endpoints={plane.etcd}", "snapshot", "save", path)
    return path


def revision(plane):
    return int(call(plane, "maintenance/status")["header"]["revision"])


def restore(plane, saved, reach=0, compact=False):
    """Stops the control plane, and starts it again from a snapshot.

    Before the API server returns, unrelated writes take the revision to `reach`. With `compact`
    that is `etcdutl --bump-revision --mark-compacted`, which this release of etcd lacks.
    """
    running = list(plane.processes)
    for name in reversed(running):
        plane.stop(name)
    shutil.rmtree(plane.folder / "etcd")
    _etcdctl(plane, "snapshot", "restore", saved, f"--data-dir={plane.folder / 'etcd'}")
    plane.start("etcd")
    for _ in range(eventually(lambda: _revision_if_up(plane)), reach):
        put(plane, "/unrelated", "")
    if compact:
        call(plane, "kv/compaction", revision=revision(plane))
    for name in running:
        if name != "etcd":
            plane.start(name)


def put(plane, key, value):
    key, value = (base64.b64encode(text.encode()).decode() for text in (key, value))
    call(plane, "kv/put", key=key, value=value)


def call(plane, path, **body):
    with requests.Session() as session:
        session.trust_env = False
        reply = session.post(f"{plane.etcd}/v3/{path}", json=body, timeout=30)
    reply.raise_for_status()
    return reply.json()


def _revision_if_up(plane):
    try:
        return revision(plane)
    except requests.RequestException:
        return None


def _etcdctl(plane, *arguments):
    subprocess.run([plane.bin / "etcdctl", *arguments], check=True, capture_output=True)
