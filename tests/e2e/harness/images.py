"""Container images, built by buildah without a network from what is cached per user."""

import hashlib
import os
import platform
import re
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from netsteward.install.bundle import DEFAULT_IMAGE
from tests.e2e.harness import daemons
from tests.e2e.harness.machine import exclusively, output_of
from tests.e2e.harness.sandbox import Sandbox
from tests.support import released
from tests.support.install import PROJECT

RELEASED_IMAGE = "netsteward:0.1.0"
"""What the last release's chart asks for."""

# The release's code on this image's libraries: a whole second build would take a minute.
_RELEASED_RECIPE = f"""
FROM {DEFAULT_IMAGE}
USER 0
RUN pip --python /opt/netsteward/bin/python install --no-cache-dir --no-deps /source
USER 65532:65532
"""
_STORE = "var/lib/containerd"
_BASE_RECIPE = Path(__file__).with_name("base_image.sh")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "netsteward" / "e2e"
_BASE_GLIBC = 36  # 2.36, in Debian 12


def stock(folder):
    """Builds the images, and unpacks them once into a store of containerd's in `folder`."""
    with exclusively("store"), Sandbox(folder) as sandbox:
        containerd = daemons.start_containerd(sandbox)
        try:
            for tag in _build():
                archive = folder / "image.tar"
                _buildah("push", "--disable-compression", tag, f"docker-archive:{archive}:{tag}")
                output_of(
                    *sandbox.command("ctr", "--namespace=k8s.io", "images", "import", archive)
                )
                archive.unlink()
        finally:
            containerd.stop()
            _buildah("rmi", "--prune")


def copy_stock(stock, folder):
    """Gives a node the images. It shares their files, and has databases of its own."""
    output_of("cp", "--archive", "--link", stock / _STORE, folder / _STORE)
    for database in (folder / _STORE).glob("*/*.db"):
        database.unlink()
        shutil.copy(stock / database.relative_to(folder), database)


def _build():
    """Builds the project's Dockerfile, the last release and a pause image, and returns the tags."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        wheels = pool.submit(_wheels)
        base = _base_image()
    build = "build", "--pull-never", "--isolation=chroot", f"--volume={wheels.result()}:/wheels:ro"
    _buildah(*build, f"--build-arg=BASE={base}", f"--tag={DEFAULT_IMAGE}", PROJECT)
    with tempfile.TemporaryDirectory() as context:
        Path(context, "Dockerfile").write_text(_RELEASED_RECIPE)
        _buildah(
            *build, f"--volume={released.tree()}:/source:ro", f"--tag={RELEASED_IMAGE}", context
        )

    container = _buildah("from", "scratch").strip()
    _buildah("copy", container, shutil.which("catatonit"), "/pause")
    _buildah("config", '--entrypoint=["/pause", "-P"]', container)
    _buildah("commit", "--rm", container, daemons.PAUSE_IMAGE)
    return DEFAULT_IMAGE, RELEASED_IMAGE, daemons.PAUSE_IMAGE


def _buildah(*arguments):
    store = [f"--root={CACHE / 'store'}", f"--runroot={CACHE / 'run'}"]
    return output_of(
        "unshare", "--mount", "--net", "buildah", *store, "--storage-driver=overlay", *arguments
    )


def _digest(*files):
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def _base_image():
    release = re.search(r"^ARG BASE=\S+-slim-(\w+)$", (PROJECT / "Dockerfile").read_text(), re.M)[1]
    tag = f"localhost/python-base:{release}-{_digest(_BASE_RECIPE)}"
    if tag not in _buildah("images", "--format={{.Name}}:{{.Tag}}").split():
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder) / "root.tar"
            output_of("sh", _BASE_RECIPE, root, release)
            container = _buildah("from", "scratch").strip()
            _buildah("add", container, root, "/")
        _buildah("config", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", container)
        _buildah("commit", "--rm", container, tag)
    return tag


def _wheels():
    image, dev = PROJECT / "requirements/image.txt", PROJECT / "requirements/dev.txt"
    folder = CACHE / f"wheels-{_digest(image, dev)}"
    if not folder.exists():
        partial = CACHE / "wheels-partial"
        shutil.rmtree(partial, ignore_errors=True)
        systems = ["manylinux2014", *(f"manylinux_2_{n}" for n in range(17, _BASE_GLIBC + 1))]
        download = [
            *(sys.executable, "-m", "pip", "download", f"--dest={partial}"),
            *("--only-binary=:all:", "--python-version=3.11"),
            *(f"--platform={system}_{platform.machine()}" for system in systems),
        ]
        output_of(*download, "--no-deps", f"--requirement={image}")
        output_of(*download, f"--constraint={dev}", "hatchling")
        partial.rename(folder)
    return folder
