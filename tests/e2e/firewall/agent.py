"""The real agent on the site's node, with a real API server on the outside."""

import json
import socket
from urllib.parse import urlsplit

from controllers.agent.watch import RIGHTS
from netsteward.install.rbac import grant
from tests.e2e.firewall.site import OFFICE, Relay, listening
from tests.support.replica import Account, Role

API_PORT = 7443
_ONLY_NET_ADMIN = ["setpriv", "--bounding-set=-all,+net_admin", "--no-new-privs"]


def api_on_the_outside(site, cluster, proxy=None):
    def dial():
        port = urlsplit(proxy.server).port if proxy else cluster.plane.port
        return socket.create_connection(("127.0.0.1", port))

    return Relay(listening(site.outside, OFFICE[4], API_PORT), dial)


class Agent(Role):
    def __init__(self, cluster, site, node_name, *flags, server=f"{OFFICE[4]}:{API_PORT}"):
        account = Account(cluster, "default")
        account.grant(grant(account.name, RIGHTS, account.name, "default"))
        super().__init__(account, "agent", f"--node-name={node_name}", *flags)
        self._host = site.node
        config = json.loads(self.kubeconfig.read_text())
        way = {"server": f"https://{server}", "tls-server-name": "127.0.0.1"}
        config["clusters"][0]["cluster"] |= way
        self.kubeconfig.write_text(json.dumps(config))

    def start(self, wait=True, prefix=_ONLY_NET_ADMIN, env=None):
        with self._host.entered():
            return super().start(wait, prefix, env)

    def http(self, *arguments, **options):
        with self._host.entered():
            return super().http(*arguments, **options)
