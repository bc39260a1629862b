"""A copy of the project, to which "Adding a controller" in docs/architecture.md was applied."""

import os
import shutil
import subprocess
import sys

from tests.support.install import PROJECT, documented

PARTS = "api", "controllers", "dataplane", "manager", "netsteward", "config"


class WithGreeting:
    def __init__(self, folder, manual=PROJECT):
        self.folder = folder
        self.env = os.environ | {"PYTHONPATH": str(folder)}
        for part in PARTS:
            shutil.copytree(PROJECT / part, folder / part)
        self.added = []
        for block in documented("Adding a controller", "python", "architecture.md", manual):
            name = block.splitlines()[0].removeprefix("# ")
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(block)
            self.added.append(name)

    def python(self, *arguments, stdin="", code=0):
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=self.folder,
            env=self.env,
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert code in (None, done.returncode), done.stdout + done.stderr
        return done.stdout

    def netsteward(self, *arguments, **how):
        return self.python("-m", "netsteward", *arguments, **how)


def greeting(word, namespace="default"):
    return {
        "apiVersion": "netsteward.dev/v1alpha1",
        "kind": "Greeting",
        "metadata": {"name": "morning", "namespace": namespace},
        "spec": {"word": word},
    }
