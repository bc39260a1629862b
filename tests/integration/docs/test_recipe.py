"""The controller that docs/architecture.md adds works, under the rights derived for it."""

import json

import yaml

from tests.support.recipe import WithGreeting, greeting
from tests.support.replica import Account, Role

RIGHTS = """
import json, sys
from netsteward.process.roles import RUN
from netsteward.install.rbac import manager_rbac

account, namespace, *flags = sys.argv[1:]
print(json.dumps(list(manager_rbac(RUN.parse(flags), account, namespace))))
"""


def test_the_documented_controller_runs(cluster, namespace, tmp_path):
    project = WithGreeting(tmp_path)
    crds = project.netsteward("manifests", "--crds", "--controllers=greeting")
    cluster.install_crds(yaml.safe_load_all(crds))
    flags = "--controllers=greeting", f"--leader-elect-resource-namespace={namespace}"
    account = Account(cluster, namespace)
    account.grant(json.loads(project.python("-c", RIGHTS, account.name, namespace, *flags)))
    manager = Role(account, "run", *flags, "--greeting-end=!")
    try:
        manager.start(env=project.env)
        cluster.create(greeting("hello", namespace))
        cluster.wait_for("Greeting", "morning", namespace, reason="Written")
        text = cluster.get("ConfigMap", "morning", namespace)["data"]["text"]
        assert text == f"hello to {len(cluster.list('Node'))} nodes!"
        kubeconfig = f"--kubeconfig={cluster.plane.kubeconfig}"
        where = f"--manager-namespace={namespace}"
        status = project.netsteward("status", kubeconfig, where, flags[0], code=None)
        assert "morning" in status
    finally:
        manager.kill()
        cluster.delete("CustomResourceDefinition", "greetings.netsteward.dev")
        cluster.wait_gone("CustomResourceDefinition", "greetings.netsteward.dev")
