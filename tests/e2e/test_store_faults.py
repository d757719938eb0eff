"""ClickHouse that is down, slow, killed, guarded, sharded or lying."""
import contextlib
import http.server
import random
import re
import ssl
import subprocess
import threading
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from storing import needs_clickhouse, put, steady, total, varied
from support import needs, run, wait_until
from synthetic import counts
from workloads import clickhouse

pytestmark = needs_clickhouse
SPOOL = "--spool", "spool"


@pytest.fixture(scope="module")
def shards():
    with clickhouse.servers(2) as started:
        yield started


@pytest.fixture
def server(shards):
    return shards[0]


@pytest.fixture
def database(request):
    return re.sub(r"\W", "_", request.node.name)[:90]


@contextlib.contextmanager
def relay(server, change=lambda answer: answer, tls=None):
    """Passes requests on. `change` may alter an answer, or withhold it by returning None."""

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            request = urllib.request.Request(
                server.url + self.path, body, {"Content-Type": self.headers["Content-Type"]}
            )
            try:
                answer = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
            except urllib.error.HTTPError as refusal:
                answer = refusal
            text = change(answer.read())
            self.close_connection = True
            if text is not None:
                self.send_response_only(answer.status)
                self.send_header("Content-Length", len(text))
                self.end_headers()
                self.wfile.write(text)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        if tls:
            listener.socket = tls.wrap_socket(listener.socket, server_side=True)
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        try:
            yield f"http{'s' * bool(tls)}://127.0.0.1:{listener.server_port}"
        finally:
            listener.shutdown()


def drain(cleanperf, place):
    cleanperf("agent", "--store", place, *SPOOL, "--label", "part=drain", "true")
    assert not list(Path("spool").glob("*-*-*"))


@pytest.mark.parametrize("step", range(5))
def test_a_retry_after_an_unknown_outcome_counts_once(cleanperf, server, database, step):
    put(cleanperf, f"{server.url}/{database}", steady(1, other=2))
    requests = iter(range(10**6))
    with relay(server, lambda answer: None if next(requests) >= step else answer) as url:
        done = put(cleanperf, f"{url}/{database}", steady(30, parse=3), "part=main", flags=SPOOL)
    assert "1 segment waits in spool" in done.stderr
    drain(cleanperf, f"{server.url}/{database}")
    assert total(cleanperf, f"{server.url}/{database}", "--label", "part=main") == 90


def start_agent(cleanperf, background, program, place, *flags):
    target = background(program("spin"), 10**6)
    words = (
        "agent",
        "--store",
        place,
        *SPOOL,
        "--flush",
        0.1,
        "-F",
        999,
        "--label",
        "part=main",
        "-p",
        target.pid,
    )
    return background(*cleanperf.prefix, *words, *flags, stderr=subprocess.PIPE, text=True)


def end(agent):
    agent.terminate()
    said = agent.communicate()[1]
    assert agent.returncode == 0
    return int(re.search(r"took (\d+)", said)[1]), said


def stored(cleanperf, place):
    return (
        0 if cleanperf("report", "-i", place, status=None).returncode else total(cleanperf, place)
    )


@pytest.mark.threads
def test_killing_the_server_loses_nothing(cleanperf, server, database, background, program):
    place = f"{server.url}/{database}"
    agent = start_agent(cleanperf, background, program, place)
    wait_until(lambda: stored(cleanperf, place))
    server.kill()
    wait_until(lambda: len(list(Path("spool").glob("*.segment"))) > 4)
    server.start()
    taken, said = end(agent)
    drain(cleanperf, place)
    assert "spooling in spool" in said and total(cleanperf, place, "--label", "part=main") == taken


def test_killing_the_agent_loses_nothing_that_was_flushed(
    cleanperf, server, database, background, program
):
    """The server takes everything, and the agent never hears of the last step."""
    place = f"{server.url}/{database}"
    put(cleanperf, place, steady(1, other=2))
    requests = iter(range(1, 10**6))
    with relay(server, lambda answer: answer if next(requests) % 5 else None) as url:
        agent = start_agent(cleanperf, background, program, f"{url}/{database}")
        wait_until(lambda: len(list(Path("spool").glob("*.segment"))) > 6)
        agent.kill()
        agent.wait()
    flushed = total(cleanperf, "spool")
    drain(cleanperf, place)
    assert total(cleanperf, place, "--label", "part=main") == flushed > 0


def test_what_the_spool_drops_is_a_gap(cleanperf, server, database, background, program):
    with relay(server, lambda answer: None) as url:
        agent = start_agent(cleanperf, background, program, f"{url}/none", "--max-size", "3K")
        wait_until(
            lambda: any(not path.name.endswith("-0-0.gap") for path in Path("spool").glob("*.gap"))
        )
        taken, said = end(agent)
    dropped = int(re.search(r"dropped (\d+)", said)[1])
    assert len(list(Path("spool").glob("*.gap"))) == 1
    place = f"{server.url}/{database}"
    drain(cleanperf, place)
    assert total(cleanperf, place, "--label", "part=main") == taken - dropped
    assert f"dropped ({dropped}: a gap of" in cleanperf("report", "-i", place).stdout


def test_a_slow_server_holds_nothing_up(cleanperf, server, database, background, program):
    released = threading.Event()
    with relay(server, lambda answer: released.wait() and None) as url:
        agent = start_agent(cleanperf, background, program, f"{url}/{database}")
        wait_until(lambda: len(list(Path("spool").glob("*.segment"))) > 5)
        taken, said = end(agent)
        released.set()
    assert "segments wait in spool" in said and total(cleanperf, "spool") == taken


def test_two_shards(cleanperf, shards, database):
    places, flags = [f"{shard.url}/{database}" for shard in shards], ("--cluster", "fleet", *SPOOL)
    assert (
        "point an agent at each shard"
        in put(cleanperf, places[0], varied(2), "host=0", flags=flags).stderr
    )
    for host in range(1, 8):
        put(cleanperf, places[host % 2], varied(2), f"host={host}", flags=flags)
    one = counts(cleanperf.report("-i", "stored.data", "--kallsyms", "kallsyms"), "comm", "symbol")
    for shard, place in zip(shards, places):
        assert int(shard.query(f"SELECT count() FROM {database}.samples_local"))
        assert counts(cleanperf.report("-i", place), "comm", "symbol") == {
            key: 8 * count for key, count in one.items()
        }


def test_retain_drops_old_days(cleanperf, server, database):
    place = f"{server.url}/{database}"
    put(cleanperf, place, steady(10, parse=2))
    cleanperf("agent", "--store", place, "--retain", "2d", "-e", "page-faults", "-c", 1, "true")
    assert [event["name"][:11] for event in cleanperf.report("-i", place)["events"]] == [
        "page-faults"
    ]
    assert (
        server.query(f"SELECT count() FROM {database}.samples WHERE time < now() - 86400") == b"0\n"
    )


def test_passwords(cleanperf, server, database):
    place, user = f"{server.url}/{database}", {"CLICKHOUSE_USER": clickhouse.USER}
    right = {**user, "CLICKHOUSE_PASSWORD": clickhouse.PASSWORD}
    done = cleanperf("agent", "--store", place, "-e", "page-faults", "-c", 1, "env", env=right)
    assert clickhouse.PASSWORD not in done.stdout + done.stderr
    Path("password").write_bytes(f"\ufeff{clickhouse.PASSWORD}\r\n\r\n".encode())
    assert total(cleanperf, place, env={**user, "CLICKHOUSE_PASSWORD_FILE": "password"})
    said = cleanperf(
        "report", "-i", place, env={**user, "CLICKHOUSE_PASSWORD": "hunter2"}, status=1
    ).stderr
    assert "set CLICKHOUSE_USER" in said and "hunter2" not in said
    for url in place.replace("//", "//me:hunter2@"), place + "?password=hunter2":
        for command in (
            ("report", "-i"),
            ("script", "-i"),
            ("agent", "--store"),
            ("report", "--time=1,2", "-i"),
        ):
            assert "hunter2" not in cleanperf(*command, url, status=None).stderr


@needs("openssl")
def test_certificates_are_checked(cleanperf, server, database):
    words = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test"
    words += " -addext subjectAltName=IP:127.0.0.1"
    run("openssl", *words.split())
    tls, trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), {
        "SSL_CERT_FILE": "cert",
        "CURL_CA_BUNDLE": "cert",
    }
    tls.load_cert_chain("cert", "key")
    with relay(server, tls=tls) as url:
        put(cleanperf, f"{url}/{database}", steady(10, parse=2), env=trusting)
        assert total(cleanperf, f"{url}/{database}", env=trusting) == 20
        assert "SSL_CERT_FILE" in cleanperf("report", "-i", f"{url}/{database}", status=1).stderr
        misnamed = url.replace("127.0.0.1", "localhost")
        assert (
            "certificate"
            in cleanperf("report", "-i", f"{misnamed}/{database}", status=1, env=trusting).stderr
        )


def test_answers_are_untrusted(cleanperf, server, database):
    put(cleanperf, f"{server.url}/{database}", varied(3))
    rng = random.Random(1)

    def garble(answer):
        if rng.random() > 0.3 or not answer:
            return answer
        place = rng.randrange(len(answer))
        return (
            answer[:place]
            + rng.choice([b"", b"\xff" * 9, b"\x1b", b"\0"])
            + answer[place + rng.choice([1, 9, 10**9]) :]
        )

    with relay(server, garble) as url:
        for _ in range(25):
            done = cleanperf(
                "export",
                "-i",
                f"{url}/{database}",
                "--format",
                rng.choice(["html", "folded"]),
                status=None,
            )
            assert done.returncode in (0, 1) and "\x1b" not in done.stdout + done.stderr


def test_another_kind_of_server_is_not_taken_for_a_store(cleanperf, server, database):
    put(cleanperf, f"{server.url}/{database}", steady(1, other=2))
    with relay(server, lambda answer: b"<html>Welcome</html>") as url:
        assert (
            "waits in spool"
            in put(cleanperf, f"{url}/{database}", steady(9, parse=2), flags=SPOOL).stderr
        )
        assert (
            "check that it is ClickHouse"
            in cleanperf("report", "-i", f"{url}/{database}", status=1).stderr
        )
