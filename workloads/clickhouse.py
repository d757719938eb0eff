"""ClickHouse servers of our own, on loopback.

With CLEANPERF_CHDB set to the folder of the npm package chdb, a single server is that instead: a
current ClickHouse from its makers, which has no HTTP of its own.
"""
import contextlib
import email.parser
import http.server
import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path

PROGRAM = shutil.which("clickhouse-server", path=f"{os.environ['PATH']}:/usr/sbin")
USER, PASSWORD = "guarded", "s3cret:&<word>"

_CONFIG = """<yandex>
<logger><level>warning</level><log>{folder}/log</log></logger>
<listen_host>127.0.0.1</listen_host>
<http_port>{http}</http_port><tcp_port>{tcp}</tcp_port>
<path>{folder}/data/</path><tmp_path>{folder}/tmp/</tmp_path>
<mark_cache_size>5368709120</mark_cache_size>
<users_config>users.xml</users_config>
{more}
</yandex>"""
_RIGHTS = "<networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>"
_USERS = f"""<yandex>
<profiles><default/></profiles><quotas><default/></quotas>
<users><default><password/>{_RIGHTS}</default>
<{USER}><password><![CDATA[{PASSWORD}]]></password>{_RIGHTS}</{USER}></users>
</yandex>"""


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as held:
        listeners = [
            held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        ports = [listener.getsockname()[1] for listener in listeners]
    return ports


class Server:
    def __init__(self, folder: Path, http: int, tcp: int, more: str = "") -> None:
        self.folder, self.port = folder, http
        self.url = f"http://127.0.0.1:{http}"
        self._process: subprocess.Popen[bytes] | None = None
        folder.mkdir()
        config = _CONFIG.format(folder=folder, http=http, tcp=tcp, more=more)
        (folder / "config.xml").write_text(config)
        (folder / "users.xml").write_text(_USERS)

    def query(self, sql: str, data: bytes = b"", timeout: float = 600) -> bytes:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.url, sql.encode() + data, timeout) as answer:
            return bytes(answer.read())

    def start(self) -> None:
        command = [str(PROGRAM), f"--config-file={self.folder}/config.xml"]
        quiet = subprocess.DEVNULL
        self._process = subprocess.Popen(command, cwd=self.folder, stdout=quiet, stderr=quiet)
        deadline = time.monotonic() + 60
        while self._process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                self.query("SELECT 1", timeout=5)
                return
            time.sleep(0.05)
        raise RuntimeError(f"ClickHouse did not start:\n{(self.folder / 'log').read_text()}")

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()


_SESSION = """const session = new (require(process.argv[1]).Session)("data");
require("readline").createInterface({input: process.stdin}).on("line", (line) => {
  try { session.query(JSON.parse(line)); console.log('""'); }
  catch (error) { console.log(JSON.stringify(error.message)); }
});"""


class Embedded(Server):
    def _execute(self, sql: str) -> None:
        assert self._process and self._process.stdin and self._process.stdout
        self._process.stdin.write(json.dumps(sql).encode() + b"\n")
        self._process.stdin.flush()
        if problem := json.loads(self._process.stdout.readline()):
            raise ValueError(problem[problem.find("Code: ") :])

    def _answer(self, address: str, kind: str, body: bytes) -> bytes:
        words = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(address).query))
        sql, rows, answer = (
            words.get("query") or body.decode(),
            self.folder / "in",
            self.folder / "out",
        )
        rows.write_bytes(body)
        if columns := words.get("wanted_structure"):
            form = email.parser.BytesParser().parsebytes(
                f"Content-Type: {kind}\r\n\r\n".encode() + body
            )
            rows.write_bytes(form.get_payload()[0].get_payload(decode=True))
            self._execute(f"CREATE OR REPLACE TABLE wanted ({columns}) ENGINE = Memory")
            self._execute(f"INSERT INTO wanted FROM INFILE '{rows}' FORMAT RowBinary")
        answer.write_bytes(b"")
        if sql.startswith("SELECT"):
            sql, _, form_name = sql.partition(" FORMAT ")
            sql += f" INTO OUTFILE '{answer}' TRUNCATE FORMAT {form_name or 'TSV'}"
        self._execute(
            sql.replace(" FORMAT", f" FROM INFILE '{rows}' FORMAT")
            if sql.startswith("INSERT")
            else sql
        )
        return answer.read_bytes()

    def start(self) -> None:
        answer = self._answer

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                try:
                    status, text = 200, answer(self.path, self.headers["Content-Type"], body)
                except ValueError as problem:
                    status, text = 500, str(problem).encode()
                self.send_response_only(status)
                self.end_headers()
                self.wfile.write(text)

        command, pipe = ["node", "-e", _SESSION, os.environ["CLEANPERF_CHDB"]], subprocess.PIPE
        self._process = subprocess.Popen(command, cwd=self.folder, stdin=pipe, stdout=pipe)
        listener = http.server.HTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=listener.serve_forever, daemon=True).start()


@contextlib.contextmanager
def servers(count: int = 1) -> Iterator[list[Server]]:
    """Each is one shard of the cluster `fleet`."""
    ports = free_ports(2 * count)
    shard = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"
    shards = "".join(map(shard.format, ports[count:]))
    cluster = f"<remote_servers><fleet>{shards}</fleet></remote_servers>"
    with tempfile.TemporaryDirectory(prefix="cleanperf-clickhouse-") as folder:
        kind = Embedded if count == 1 and "CLEANPERF_CHDB" in os.environ else Server
        started = [
            kind(Path(folder, str(i)), ports[i], ports[count + i], cluster) for i in range(count)
        ]
        try:
            for server in started:
                server.start()
            yield started
        finally:
            for server in started:
                server.kill()
