"""Where a page can be served."""

import contextlib
import socket

from limbwork.errors import LimbworkError

_PORTS_TRIED = 20


def free_port(host: str, port: int) -> int:
    """The first port that can be bound. On an address that has none, viser would hang."""
    try:
        family, *_, address = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except (OSError, UnicodeError) as error:
        remedy = "give an address of this machine, such as 127.0.0.1"
        raise LimbworkError(f"can't listen on host '{host}' ({error}); {remedy}") from None
    for candidate in range(port, min(port + _PORTS_TRIED, 2**16)):
        with contextlib.suppress(OSError):
            socket.create_server((address[0], candidate, *address[2:]), family=family).close()
            return candidate
    return 0
