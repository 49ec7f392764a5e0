"""Recording service.c, and a store to push its profiles to."""

import gzip
import http.server
import socket
import struct
import threading
from pathlib import Path

from perfetto_tools import fields, varint
from record_tools import Recorder, wait_until


class Service(Recorder):
    """tacho record with these flags, around a program that has said that it is ready."""

    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.hear()

    def do(self, line):
        self.stdin.write(f"{line}\n".encode())
        self.hear()


def snapshots(count=None):
    """The files with a time in their names, once there are so many."""
    def found():
        return sorted(Path().glob("perf.data.2*"))

    wait_until(lambda: len(found()) >= (count or 0))
    return found()


def packed(field):
    numbers, at = [], 0
    while field and at < len(field[0]):
        number, at = varint(field[0], at)
        numbers.append(number)
    return numbers


def first(field, otherwise=0):
    return field[0] if field else otherwise


def any_value(message):
    value = fields(message)
    return value[1][0].decode() if value[1] else value[3][0]


def read_otlp(data):
    """A request's samples, as collector.go prints them."""
    request = fields(data)
    tables = fields(request[2][0])
    assert all(tables[table][0] == b"" for table in range(1, 8))
    texts = [text.decode() for text in tables[5]]

    def stack(index):
        lines = [line for at in packed(fields(tables[7][index])[1])
                 for line in fields(tables[2][at])[3]]
        return [texts[fields(tables[3][fields(line)[1][0]])[1][0]] for line in reversed(lines)]

    rows = []
    for group in map(fields, request[1]):
        pairs = map(fields, fields(group[1][0])[1])
        resource = {pair[1][0].decode(): any_value(pair[2][0]) for pair in pairs}
        for profile in map(fields, fields(group[2][0])[2]):
            for sample in map(fields, profile[2]):
                pairs = [fields(tables[6][index]) for index in packed(sample[2])]
                rows.append({
                    "resource": resource,
                    "type": texts[fields(profile[1][0])[1][0]],
                    "period_type": texts[fields(profile[5][0])[1][0]],
                    "period": profile[6][0],
                    "start_ns": struct.unpack("<Q", profile[3][0])[0],
                    "duration_ns": first(profile[4]),
                    "attributes": {texts[pair[1][0]]: any_value(pair[2][0]) for pair in pairs},
                    "stack": stack(first(sample[1])),
                    "values": packed(sample[4]),
                    "times": [time for time, in struct.iter_unpack("<Q", first(sample[5], b""))],
                })
    return rows


def weight(row):
    return row["values"][0] * (row["period"] if row["type"] == "samples" else 1)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"])))
        store = self.server
        reply = store.replies.pop(0) if store.replies else store.usual
        store.requests.append((self.path, self.headers, body, reply))
        store.on_request()
        if reply == "hang":
            store.closing.wait()
        if reply in ("hang", "drop"):
            self.close_connection = True
            return
        status, headers, text = reply if isinstance(reply, tuple) else (reply, {}, b"")
        self.send_response(status)
        for name, value in {"Content-Length": len(text), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *args):
        pass


class Store(http.server.ThreadingHTTPServer):
    """It gives `replies` and then `usual`: a status, one with headers and a body, hang or drop."""

    def __init__(self, *replies, usual=200, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies, self.usual, self.requests = list(replies), usual, []
        self.closing = threading.Event()
        self.on_request = lambda: None
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *details):
        self.closing.set()
        self.shutdown()
        super().__exit__(*details)

    def bodies(self):
        return [body for _, _, body, _ in self.requests]

    def taken(self):
        return [row for *_, body, reply in self.requests if reply == 200 for row in read_otlp(body)]


def closed_port():
    """A socket that holds a port, on which nothing listens."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    return holder
