"""Where a socket listens or connects."""

Address = tuple[str, int]
"""An IP address and a port. For a listener, an empty host means every address."""


def show(address: Address) -> str:
    host, port = address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
