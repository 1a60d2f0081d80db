"""Listening, and running the application."""

import errno
import os
import socket
from contextlib import closing
from ipaddress import ip_address

import uvicorn

from expertshell.errors import ExpertShellError, Notify
from expertshell.inference.network import Network
from expertshell.web.app import application
from expertshell.web.forms import Served
from expertshell.web.workers import Workers


class Listener:
    """A listening socket. It is bound before uvicorn starts, to word its errors and learn the port."""

    def __init__(self, host: str, port: int) -> None:
        try:
            family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            self.socket = socket.create_server(address, family=family)
        except (socket.gaierror, UnicodeError):
            raise ExpertShellError(f"`{host}` is no address or known host name") from None
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise ExpertShellError(
                    f"port {port} is in use", "give another with --port; --port 0 takes a free one"
                ) from None
            cause = os.strerror(error.errno or errno.EINVAL).lower()
            raise ExpertShellError(f"cannot listen on {host}, port {port}: {cause}") from None
        # Without this, each reply's body would wait for its header to be acknowledged.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bound, self.port = self.socket.getsockname()[:2]
        ip = ip_address(bound)
        self.is_loopback = ip.is_loopback
        if ip.is_unspecified:
            self.name = socket.gethostname()
        elif ip.version == 6:
            self.name = f"[{bound}]"
        else:
            self.name = bound

    @property
    def url(self) -> str:
        return f"http://{self.name}:{self.port}/"

    def serve(self, network: Network, notify: Notify) -> None:
        """Serve the rule base until the process is interrupted."""
        # A page elsewhere could point its own name at loopback, and then read the replies.
        hosts = ["localhost", "127.0.0.1", "[::1]", self.name] if self.is_loopback else None
        workers = Workers(Served(network))
        config = uvicorn.Config(
            application(workers, hosts, notify),
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="critical",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        with closing(workers):
            uvicorn.Server(config).run([self.socket])
