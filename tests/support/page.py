"""A running `ccmux ui`."""

import contextlib
import http.client
from urllib.parse import urlsplit


@contextlib.contextmanager
def serving(lab, *arguments, env=None):
    """The process, with its `url`. It opens a browser only if `env` is given."""
    with lab.spawn("ccmux", "ui", *arguments, *([] if env else ["--no-open"]), env=env) as process:
        try:
            process.url = process.stdout.readline().strip()
            assert process.url, process.stderr.read()
            yield process
        finally:
            process.kill()


def fetch(url, method="GET", **headers):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc)
    connection.request(method, f"{parts.path}?{parts.query}", headers=headers)
    with connection.getresponse() as response:
        response.body = response.read().decode()
    connection.close()
    return response
