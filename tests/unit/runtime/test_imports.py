"""A server leaves parts of its libraries out. This needs an interpreter of its own."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import os, sys
import netsteward.commands.run
from netsteward.process.imports import import_sparingly

import_sparingly()
import netsteward.process.serve, kubernetes.aio.config.kube_config
print(*sorted({"rich", "requests", "oauthlib", "pydantic"} & set(sys.modules)))

import kopf, kubernetes.config, rich.text
from kubernetes.aio.client import ApiClient
print(rich.text.Text("still"), kubernetes.config.load_kube_config.__name__)
print(os.environ.get("SSL_CERT_FILE"))
"""


@pytest.mark.parametrize("trusted", [None, "our-ca.pem"])
def test_what_is_left_out_can_still_be_imported_and_the_trusted_cas_stay(trusted):
    env = {key: value for key, value in (os.environ | {"SSL_CERT_FILE": trusted}).items() if value}
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True, env=env)
    assert printed.splitlines() == ["", "still load_kube_config", str(trusted)]
