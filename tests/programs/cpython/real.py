"""Programs like those that people profile. Each prints the seconds that its work took.

Usage: real.py numpy|library|server ROUNDS
"""

import sys
import time


def matrices(numpy, a):
    return numpy.linalg.solve(a, a @ a.T)


def statistics(numpy, values):
    return numpy.percentile(values, [5, 50, 95]), numpy.histogram(values, 64), values.std()


def spectrum(numpy, values):
    return numpy.abs(numpy.fft.rfft(values * numpy.hanning(len(values))))


def rows(numpy, a):
    return [numpy.linalg.norm(row - row.mean()) for row in a]


def with_numpy():
    import numpy

    random = numpy.random.default_rng(1)
    a, values = random.random((120, 120)), random.random(1 << 16)
    return lambda: (
        matrices(numpy, a),
        statistics(numpy, values),
        spectrum(numpy, values),
        rows(numpy, a),
    )


def with_library():
    """Hundreds of short functions, under callers that change every microsecond."""
    import ast
    import copy
    import difflib
    import inspect
    import textwrap

    source = inspect.getsource(textwrap)

    def work():
        again = ast.unparse(copy.deepcopy(ast.parse(source)))
        list(difflib.unified_diff(source.splitlines(), again.splitlines()))

    return work


def with_server():
    """It prints its port, and each round serves one request, in a thread of its own."""
    import html
    import http.server
    import json

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            items = [{"id": i, "name": html.escape(f"<{self.path} {i}>")} for i in range(150)]
            body = json.dumps(items, indent=1).encode()
            self.send_response(200)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.daemon_threads = False
    print("port", server.server_port, flush=True)
    return server.handle_request


def measure(work, rounds):
    start = time.perf_counter()
    for _ in range(rounds):
        work()
    print("seconds", time.perf_counter() - start, time.process_time(), flush=True)


measure(globals()[f"with_{sys.argv[1]}"](), int(sys.argv[2]))
