"""Debian's Firefox, driven through its Marionette protocol, which needs no further program."""
import contextlib
import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# Nothing listens on the proxy's port, so the browser reaches no host.
_PREFERENCES = {
    "marionette.port": 0,
    "network.proxy.type": 1,
    "network.proxy.socks": "127.0.0.1",
    "network.proxy.socks_port": 1,
    "network.proxy.socks_remote_dns": True,
    "network.proxy.failover_direct": False,
    "network.dns.disabled": True,
}


class Firefox:
    """It has the methods of Selenium's drivers that the page's tests use."""

    def __init__(self, connection: socket.socket) -> None:
        self._stream = connection.makefile("rwb")
        self._receive()
        self.command("NewSession")

    def _receive(self) -> Any:
        size = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(size)))

    def command(self, name: str, **parameters: Any) -> Any:
        message = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        if error:
            raise RuntimeError(error["message"])
        return result.get("value") if isinstance(result, dict) else result

    def get(self, url: str) -> None:
        self.command("Navigate", url=url)

    def execute_script(self, script: str, *arguments: Any) -> Any:
        return self.command("ExecuteScript", script=script, args=arguments)

    def execute_async_script(self, script: str) -> Any:
        return self.command("ExecuteAsyncScript", script=script, args=[])

    def execute(self, _: str, actions: dict[str, Any]) -> None:
        self.command("PerformActions", **actions)


@contextlib.contextmanager
def started(width: int = 1366, height: int = 854) -> Iterator[Firefox]:
    with tempfile.TemporaryDirectory() as folder:
        lines = (f'user_pref("{k}", {json.dumps(v)});\n' for k, v in _PREFERENCES.items())
        Path(folder, "user.js").write_text("".join(lines))
        command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", folder]
        command += [f"--width={width}", f"--height={height}"]
        quiet = subprocess.DEVNULL
        environment = {**os.environ, "HOME": folder}
        with subprocess.Popen(command, stdout=quiet, stderr=quiet, env=environment) as process:
            try:
                port = Path(folder, "MarionetteActivePort")
                while process.poll() is None and not (port.exists() and port.read_text()):
                    time.sleep(0.05)
                with socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as link:
                    yield Firefox(link)
            finally:
                process.terminate()
