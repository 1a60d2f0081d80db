"""A real server on a free port, and its pages as a browser would read them."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from html.parser import HTMLParser


@contextmanager
def serving(*arguments):
    """Gives the address. Ctrl-C must then stop the server, and it must have printed nothing more."""
    words = [sys.executable, "-m", "expertshell", "serve", *map(str, arguments), "--port", "0", "--json"]
    with subprocess.Popen(
        words,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        # A background job, as in CI, would inherit that Ctrl-C is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
            server.send_signal(signal.SIGINT)
            assert (server.communicate(timeout=30)[0], server.returncode) == (b"", 130)
        finally:
            server.kill()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self._texts = [], []
        self.feed(html)
        self.text = " ".join("".join(self._texts).split())
        self.hidden = {each["name"]: each["value"] for each in self.all("input", type="hidden")}

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self._texts.append(data)

    def all(self, tag, **wanted):
        return [found for name, found in self.tags if name == tag and wanted.items() <= found.items()]

    @property
    def ticked(self):
        return [each["value"] for each in self.all("input", checked=None)]
