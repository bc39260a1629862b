"""`make release` in a copy of the project whose version was raised, and the workflow's check."""

import email
import functools
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from netsteward import __version__
from tests.support.helm import template
from tests.support.install import PROJECT, kustomized, make, overlay

NEXT = "987.6.5"
REPOSITORY = "registry.example.com:5000/team/netsteward"
PYPROJECT = tomllib.loads((PROJECT / "pyproject.toml").read_text())
PACKAGES = PYPROJECT["tool"]["importlinter"]["root_packages"]


@functools.cache
def project_files():
    listing = ["git", "-c", "safe.directory=*", "ls-files", "-zco", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=PROJECT, text=True).split("\0")
    return [name for name in names if (PROJECT / name).is_file()]


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """`builder.txt` holds what the image's builder was told; the e2e tests run a real one."""
    folder = tmp_path_factory.mktemp("release")
    for name in project_files():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PROJECT / name, folder / name)
    source = folder / "netsteward/__init__.py"
    source.write_text(source.read_text().replace(__version__, NEXT))
    image = f"REPOSITORY={REPOSITORY}", "BASE=mine:1", "BUILDER=echo >builder.txt"
    make("release", *image, folder=folder)
    return folder


@pytest.fixture
def wheel(copy):
    with zipfile.ZipFile(copy / f"dist/netsteward-{NEXT}-py3-none-any.whl") as archive:
        yield archive


def images(objects):
    return set(re.findall(r"image: (\S+)", yaml.dump(list(objects.values()), None, yaml.CDumper)))


def test_the_version_stands_in_one_place(copy):
    assert re.fullmatch(r"\d+\.\d+\.\d+", __version__), "Helm and pip spell other forms differently"
    old = re.compile(rf"(?<![\d.]){re.escape(__version__)}(?!\.?\d)".encode())
    history = "CHANGELOG.md", "tests/promises/released/"
    names = [name for name in project_files() if not name.startswith((*history, "requirements/"))]
    assert [name for name in names if old.search((copy / name).read_bytes())] == []


def test_the_image_and_the_packaged_chart_have_that_version_and_name_each_other(copy):
    told = set((copy / "builder.txt").read_text().split())
    assert {f"--tag={REPOSITORY}:{NEXT}", "--build-arg=BASE=mine:1"} <= told
    package = copy / f"dist/netsteward-{NEXT}.tgz"
    with tarfile.open(package) as archive:
        chart = yaml.safe_load(archive.extractfile("netsteward/Chart.yaml"))
    assert chart["version"] == chart["appVersion"] == NEXT
    assert images(template({"agent": {"enabled": True}}, chart=package)) == {f"{REPOSITORY}:{NEXT}"}


def test_it_is_the_default_tag_of_the_command_and_of_kustomize(copy, wheel, tmp_path):
    wheel.extractall(tmp_path)
    command = [sys.executable, "-m", "netsteward", "manifests", "--agent"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert set(re.findall(r"image: (netsteward\S+)", printed)) == {f"netsteward:{NEXT}"}
    tree = overlay(tmp_path, "agent", config=copy / "config")
    assert images(kustomized(tree)) == {f"netsteward:{NEXT}"}


def test_a_repository_that_no_pod_could_pull_from_is_refused(tmp_path):
    with pytest.raises(AssertionError, match="image/repository"):
        make("chart", "REPOSITORY=https://registry.example.com/netsteward", f"DIST={tmp_path}")
    assert list(tmp_path.iterdir()) == []


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(wheel):
    info = f"netsteward-{NEXT}.dist-info/"
    wanted = {name for name in project_files() if name.split("/")[0] in PACKAGES}
    assert {name for name in wheel.namelist() if not name.startswith(info)} == wanted
    assert email.message_from_bytes(wheel.read(f"{info}METADATA"))["Version"] == NEXT
    assert wheel.read(f"{info}licenses/LICENSE")


def test_the_dependencies_are_what_the_code_imports(wheel):
    code = b"\n".join(wheel.read(name) for name in wheel.namelist() if name.endswith(".py"))
    statement = r"^ *(?:import (\w+)\S*(?: as \w+)?(?:  #.*)?$|from (\w+)\S* import )"
    modules = set(map("".join, re.findall(statement, code.decode(), re.MULTILINE)))
    modules -= {*sys.stdlib_module_names, *PACKAGES}
    providers = importlib.metadata.packages_distributions()
    imported = {canonicalize_name(providers[module][0]) for module in modules}
    assert imported == {Requirement(each).name for each in PYPROJECT["project"]["dependencies"]}


def test_the_pins_meet_the_dependencies_and_the_image_has_those_that_are_tested():
    def pins(name):
        return dict(re.findall(r"(\S+)==(\S+)", (PROJECT / "requirements" / name).read_text()))

    dev, image = pins("dev.txt"), pins("image.txt")
    needed = [Requirement(each) for each in PYPROJECT["project"]["dependencies"]]
    assert [each for each in needed if dev[each.name] not in each.specifier] == []
    assert {each.name for each in needed} - image.keys() == {"py-rattler"}
    assert image.items() <= dev.items()


@pytest.mark.parametrize(
    ("tag", "registry", "refusal"),
    [
        (f"v{__version__}", "registry.example.com/team", ""),
        (f"v{__version__}-rc1", "registry.example.com/team", f"needs v{__version__}."),
        (f"v{NEXT}", "registry.example.com/team", f"needs v{__version__}."),
        (f"v{__version__}", "", "Set the repository variable REGISTRY"),
    ],
)
def test_the_workflow_goes_on_only_with_the_versions_tag_and_a_registry(tag, registry, refusal):
    jobs = yaml.safe_load((PROJECT / ".github/workflows/release.yaml").read_text())["jobs"]
    assert jobs["publish"]["needs"] == "build"
    [script] = (step["run"] for step in jobs["build"]["steps"] if step.get("id") == "check")
    env = {"PATH": os.environ["PATH"], "GITHUB_REF_NAME": tag, "REGISTRY": registry}
    done = subprocess.run(["bash", "-ec", script], cwd=PROJECT, env=env, capture_output=True)
    assert done.returncode == bool(refusal)
    assert refusal in done.stdout.decode()
