"""What all listeners of a relay have in common."""

import asyncio
import errno
import socket
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Protocol

from dataplane.relay.addresses import Resolver, SocketAddress
from dataplane.relay.denied import Denied
from dataplane.relay.limits import Limits
from dataplane.relay.mesh import IP_PKTINFO, Mesh
from dataplane.relay.poller import Poller, Ready
from dataplane.relay.pump import Buffers
from dataplane.relay.rules import Rule
from dataplane.relay.stats import DeniedDestination, RuleStats, describe

BACKLOG = 4096
NO_DELAY = socket.IPPROTO_TCP, socket.TCP_NODELAY, 1  # accepted sockets inherit it
_REUSE = socket.SOL_SOCKET, socket.SO_REUSEADDR, 1
_BOTH_FAMILIES = socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0
_INTERFACE = socket.IPPROTO_IP, IP_PKTINFO, 1
_INTERFACE_6 = socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1
_LARGE_BUFFER = socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22
_OPTIONS = {
    (socket.SOCK_STREAM, socket.AF_INET): (_REUSE, NO_DELAY, _INTERFACE),
    (socket.SOCK_STREAM, socket.AF_INET6): (_REUSE, NO_DELAY, _INTERFACE, _BOTH_FAMILIES),
    (socket.SOCK_DGRAM, socket.AF_INET): (_LARGE_BUFFER, _INTERFACE),
    (socket.SOCK_DGRAM, socket.AF_INET6): (_LARGE_BUFFER, _INTERFACE_6, _BOTH_FAMILIES),
}


class Closable(Protocol):
    def close(self) -> None: ...


class Shared:
    """The sockets, buffers and checks that every listener uses, and all that is open."""

    def __init__(self, host: str, limits: Limits, resolver: Resolver) -> None:
        self._host = host
        """Empty for every address of both families."""
        self.limits = limits
        self._resolver = resolver
        self._tasks: set[asyncio.Task[None]] = set()
        self.poller = Poller(self._tasks)
        self.buffers = Buffers()
        self.connections: set[Closable] = set()
        self.sessions: set[Closable] = set()
        self.flow_ended = asyncio.Event()
        self.listening: set[tuple[str, int]] = set()
        self.new_connections: dict[Closable, Callable[[], None]] = {}
        """The connections whose timers have not started yet, and what starts them."""
        self.own_addresses: frozenset[str] = frozenset()
        """The addresses that lead back to this router: its egresses' Services, and its pods."""
        self._denied = Denied(limits.denied, limits.allowed)
        self._mesh = Mesh(limits.allowed_interfaces)

    def listen(self, kind: socket.SocketKind, port: int, ready: Ready) -> socket.socket:
        """Opens a rule's port, so that each client comes with the interface that it took."""
        family = socket.AF_INET6 if ":" in (self._host or "::") else socket.AF_INET
        try:
            sock = socket.socket(family, kind | socket.SOCK_NONBLOCK)
        except OSError as error:
            if self._host or error.errno != errno.EAFNOSUPPORT:
                raise
            sock = socket.socket(socket.AF_INET, kind | socket.SOCK_NONBLOCK)
        try:
            for option in _OPTIONS[kind, sock.family]:
                sock.setsockopt(*option)
            sock.bind((self._host, port))
            if kind == socket.SOCK_STREAM:
                sock.listen(BACKLOG)
            self.poller.watch(sock, ready)
        except OSError:
            sock.close()
            raise
        return sock

    def admits(self, stats: RuleStats, client: str, interface: int) -> bool:
        """Whether a new client came from the cluster. One from the mesh is counted."""
        try:
            tunnel = self._mesh.tunnel_at(interface)
        except OSError as error:
            stats.dial_failed(*describe(error))
            return False
        if tunnel:
            stats.count("mesh", f"refused {client}, which came through the tunnel {tunnel}")
        return not tunnel

    async def addresses(self, rule: Rule) -> list[SocketAddress]:
        """Resolves a rule's destination to the addresses that may be dialled."""
        return self.permitted(rule, await self._resolver.resolve(rule.dest))

    def permitted(self, rule: Rule, found: Sequence[SocketAddress]) -> list[SocketAddress]:
        """Leaves out denied addresses, and those that would loop. Raises if none is left."""
        permitted = []
        refusal: OSError | None = None
        for address in found:
            host, port = address[1][:2]
            if why := self._denied.why(host):
                refusal = DeniedDestination(why)
            elif host.removeprefix("::ffff:") in self.own_addresses and not self._mesh.has(host):
                refusal = OSError(errno.ELOOP, f"{host} is a Service or a pod of this router")
            elif (rule.protocol, port) in self.listening and self._is_own(address):
                refusal = OSError(errno.ELOOP, "the destination is this relay itself")
            else:
                permitted.append(address)
        if not permitted:
            raise refusal or socket.gaierror(socket.EAI_NODATA, "it has no address")
        return permitted

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        for flow in (*self.connections, *self.sessions):
            flow.close()
        self._resolver.close()
        self.buffers.close()
        self.poller.close()

    def _is_own(self, address: SocketAddress) -> bool:
        family, target = address
        try:
            with socket.socket(family, socket.SOCK_DGRAM) as probe:
                probe.connect(target)  # sends nothing: it only asks for the route
                ends: tuple[str, str] = probe.getsockname()[0], probe.getpeername()[0]
        except OSError:
            return False
        source, host = (end.removeprefix("::ffff:") for end in ends)
        local = host == source or host.startswith("127.")
        if self._host == "0.0.0.0":
            return local and ":" not in host
        return local if self._host in ("", "::") else host == self._host
