"""The last release, taken from Git's history, to be run beside this code.

Role(account, "agent", ...).start(env=released.environment())
cluster.install_crds(released.objects("manifests", "--crds"))
"""

import atexit
import contextlib
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import yaml

from netsteward.demo.process import netsteward

LAST = "33fcca940e4a3f8e2a0d37b0c0068115b4e25824"
FIRST = "00f0bf6593af7b8cd980333a6fdeca01048248a8"
"""Only what it stored is still promised."""
_REPOSITORY = Path(__file__).parents[2]


@functools.cache
def tree(commit=LAST):
    """The release's files, unpacked once for each test process."""
    folder = Path(tempfile.mkdtemp(prefix="netsteward-released-"))
    atexit.register(shutil.rmtree, folder)
    folder.chmod(0o755)
    archive = subprocess.check_output(
        ["git", "-c", "safe.directory=*", "archive", commit], cwd=_REPOSITORY
    )
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def environment(commit=LAST):
    """With these variables, `python -P -m netsteward` runs the release."""
    return {"PYTHONPATH": str(tree(commit))}


def python(*arguments):
    """What Python prints when it imports the release."""
    return _output([sys.executable, "-P", *arguments])


def objects(*arguments):
    """The YAML documents that a released command prints."""
    return list(yaml.safe_load_all(_output(netsteward(*arguments))))


def limit_to_released_rights(replica):
    """Gives a `Replica` the roles that the release would have generated for its flags."""
    account = replica.account
    script = """
import json, sys
from netsteward.commands.run import parse
from netsteward.install.rbac import manager_rbac
print(json.dumps(list(manager_rbac(parse(sys.argv[3:]), *sys.argv[1:3]))))"""
    for each in replica.rbac:
        account.cluster.delete(each["kind"], *map(each["metadata"].get, ("name", "namespace")))
    flags = replica.arguments[1:]
    account.grant(json.loads(python("-c", script, account.name, account.namespace, *flags)))
    return replica


@contextlib.contextmanager
def running(role):
    """Starts a `Role` from the release, in place of `with role`."""
    with contextlib.ExitStack() as stack:
        with mock.patch.dict(os.environ, environment()):
            stack.enter_context(role)
        yield role


def _output(command):
    return subprocess.check_output(command, env=os.environ | environment(), text=True)
