"""record --push and export --format otlp, against a store that misbehaves as told."""

import os
import ssl
import time
from collections import Counter
from pathlib import Path

import pytest
from export_tools import expected, exported, make_up, report_totals
from harness import need, refusal, run, tacho
from record_tools import record, wait_until
from service_tools import Service, Store, closed_port, read_otlp, weight

FAST = ("--push-interval", "200ms", "-F", 499)


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith("OTEL_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def spin(program):
    return program("spin.c")


def weights(rows):
    sums = Counter()
    for row in rows:
        event = {"cpu": "cpu-clock"}.get(row["period_type"], row["period_type"])
        sums[event, row["attributes"]["thread.name"], tuple(row["stack"])] += weight(row)
    return sums


def test_an_export_has_the_known_weights(spin):
    tacho("export", "-i", make_up(spin), "-o", "a.otlp")
    rows = read_otlp(Path("a.otlp").read_bytes())
    assert weights(rows) == expected()
    assert {row["type"] for row in rows} == {"samples", "page-faults"}


def test_what_is_pushed_adds_up_to_what_is_recorded(spin):
    before = time.time_ns()
    script = f"{spin} 0.3; until test -e posted; do sleep 0.05; done; {spin} 0.3 s3cret"
    with Store() as store:
        store.on_request = Path("posted").touch
        done = record("--push", store.url, *FAST, "-o", "perf.data", "--label", "service=shop",
                      "sh", "-c", script)
    rows = store.taken()
    assert weights(rows) == exported("jsonl")
    assert f"pushed {len(store.requests)} profiles to {store.url}, 0 dropped" in done.stderr
    assert {row["resource"]["service.name"] for row in rows} == {"shop"}
    spans = sorted({(row["start_ns"], row["start_ns"] + row["duration_ns"]) for row in rows})
    times = [before, *(time for span in spans for time in span), time.time_ns()]
    assert times == sorted(times) and len(spans) == len(store.requests) > 1
    for path, headers, body, _ in store.requests:
        assert path == "/v1development/profiles" and b"s3cret" not in body
        assert headers["Content-Type"] == "application/x-protobuf"


def test_processes_that_pass_without_a_sample_change_nothing(spin):
    """Nor do unsampled subshells, whose name and code their sampled children start with."""
    busy = "i=0; while [ $i -lt 10000 ]; do i=$((i + 1)); done"
    loop = f"for n in $(seq 15); do /bin/true; ( ({busy}); : ); ({spin} 0.01; :); done"
    with Store() as store:
        record("--push", store.url, *FAST, "-o", "perf.data", "sh", "-c", loop)
    pushed = weights(store.taken())
    assert pushed == exported("jsonl")
    assert {"sh", spin.name} <= {thread for _, thread, _ in pushed}


def test_alone_it_writes_no_file_and_samples_at_49_hz(spin):
    with Store() as store:
        record("--push", store.url + "/own/path", spin, 0.3, env={"OTEL_SERVICE_NAME": "api"})
    assert not list(Path().iterdir()) and store.requests[0][0] == "/own/path"
    assert {(row["period"], row["attributes"]["service.name"]) for row in store.taken()} == {
        (10**9 // 49, "api")}
    assert any(row["stack"][-3:] == ["main", "work", "heavy"] for row in store.taken())


def test_it_goes_with_a_flight_recorder(program):
    with Store() as store, Service("--push", store.url, *FAST, "--last", "30s",
                                   program("service.c")) as recorder:
        recorder.do("early 100")
        recorder.tell("snapshot")
        recorder.do("late 100")
        recorder.stop()
    assert weights(store.taken()) == exported("jsonl")


@pytest.mark.parametrize("trouble", [429, 503, "drop"])
def test_a_passing_trouble_loses_nothing(program, trouble):
    with Store(trouble, trouble) as store, Service("--push", store.url, *FAST, "-o", "perf.data",
                                                   program("service.c")) as recorder:
        recorder.do("early 300")
        wait_until(store.taken)
        messages = recorder.stop()
    assert len(set(store.bodies()[:3])) == 1
    assert sum(map(weight, store.taken())) == sum(report_totals().values())
    assert messages.count("pushing to") == 1 and "0 dropped" in messages


def test_retry_after_is_obeyed(spin):
    with Store((429, {"Retry-After": 600}, b"")) as store:
        done = record("--push", store.url, *FAST, spin, 0.5, status=1)
    assert len(store.requests) == 1 and "no profile reached" in done.stderr


@pytest.mark.parametrize("status, hint", [(400, "OTLP profiles"), (401, "credentials"),
                                          (404, "profilesSupport"), (307, "redirects")])
def test_a_refusal_is_not_repeated(spin, status, hint):
    with Store() as elsewhere, Store(usual=(status, {"Location": elsewhere.url}, b"")) as store:
        done = record("--push", store.url, *FAST, spin, 0.3, status=1)
    assert len(set(store.bodies())) == len(store.requests) and not elsewhere.requests
    assert f"{len(store.requests)} dropped" in done.stderr and done.stderr.count(hint) == 1


def test_a_login_page_is_no_delivery(spin):
    with Store(usual=(200, {"Content-Type": "text/html"}, b"<h1>Sign in</h1>")) as store:
        assert "a web page" in record("--push", store.url, *FAST, spin, 0.3, status=1).stderr


def partial(rejected, message):
    inner = bytes([8, rejected, 18, len(message)]) + message
    return 200, {}, bytes([10, len(inner)]) + inner


def test_partial_success_is_counted_and_no_secret_gets_out(spin):
    headers = "Authorization = Bearer%20t0ken-1 ,X-Scope-OrgID=a%2Cb,"
    with Store(partial(1, b"too \x1b[1mold"), usual=partial(0, b"t0ken-1 expires")) as store:
        url = store.url.replace("//", "//me:passw0rd@") + "/?key=k3y"
        done = record(f"--push={url}", *FAST, "-o", "perf.data", spin, 0.5,
                      env={"OTEL_EXPORTER_OTLP_HEADERS": headers})
    sent = store.requests[0][1]
    assert (sent["Authorization"], sent["X-Scope-OrgID"]) == ("Bearer t0ken-1", "a,b")
    assert len(set(store.bodies())) == len(store.requests)
    assert "1 partly rejected, 0 dropped" in done.stderr and "old" in done.stderr
    everything = done.stderr.encode() + Path("perf.data").read_bytes() + b"".join(store.bodies())
    assert not any(secret in everything for secret in (b"t0ken", b"passw0rd", b"k3y", b"\x1b[1m"))


def test_a_server_that_hangs_holds_up_no_recording(program):
    with Store(usual="hang") as store, Service("--push", store.url, *FAST, "--last", "30s",
                                               program("service.c")) as recorder:
        recorder.do("early 100")
        wait_until(lambda: store.requests)
        recorder.do("late 100")
        recorder.tell("snapshot")
        recorder.tell("stop")
        messages = recorder.finish(1)
    assert "0 lost" in messages and "pushed 0 profiles" in messages
    assert any("late" in stack for *_, stack in exported("jsonl"))


def test_the_queue_for_an_absent_server_is_bounded(program):
    with closed_port() as holder, Service(
        "--push", f"http://127.0.0.1:{holder.getsockname()[1]}", "--push-interval", "100ms",
        "-F", 4000, program("service.c"),
    ) as recorder:
        messages = b""
        while b"queue" not in messages:
            recorder.do("serve 20")
            os.set_blocking(recorder.stderr.fileno(), False)
            messages += recorder.stderr.read() or b""
            time.sleep(0.02)
        os.set_blocking(recorder.stderr.fileno(), True)
        recorder.tell("stop")
        assert "pushed 0 profiles" in recorder.finish(1)
    assert messages.count(b"keeps trying") == 1


def test_tls_is_verified(spin):
    run(need("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
        "-nodes", "-subj", "/CN=store", "-addext", "subjectAltName=IP:127.0.0.1",
        "-keyout", "key.pem", "-out", "store.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("store.pem", "key.pem")
    with Store(tls=tls) as store:
        done = record("--push", store.url, spin, 0.1, status=1)
        assert "cannot be verified" in done.stderr and not store.requests
        record("--push", store.url, spin, 0.1, env={"OTEL_EXPORTER_OTLP_CERTIFICATE": "store.pem"})
    assert store.taken()


@pytest.mark.parametrize("url, headers, message", [
    ("file:///s3cret", "", "not an http"), ("s3cret:4318", "", "not an http"),
    (None, "a=1,s3cret", "header 2"), (None, "a=s3cret%0D%0Ab: c", "header 1"),
])
def test_mistakes_are_refused_without_repeating_them(url, headers, message):
    with Store() as store:
        said = refusal("record", "--push", url or store.url, "touch", "ran",
                       env={"OTEL_EXPORTER_OTLP_HEADERS": headers})
    assert message in said and "s3cret" not in said and not Path("ran").exists()


def test_nothing_is_sent_without_the_flag(spin):
    with Store() as store:
        record("--last", "5s", spin, 0.1, env={"OTEL_EXPORTER_OTLP_ENDPOINT": store.url})
    assert not store.requests
