"""Programs whose stacks are known: each line names all that it calls, if only in a comment.

Usage: shapes.py SHAPE,... CPU_SECONDS [LIBRARY]
With $RECORDING set, it prints a line, and begins and ends only once that file has caught up.
"""

import functools
import os
import sys
import threading
import time


def spin(rounds=20000):
    total = 0
    for i in range(rounds):
        total += i * i
    return total


def steady():
    spin(200000)


def add(a, b):
    return a + b


def double(a):
    return add(a, a)


def negate(a):
    return -a


def calls():
    for i in range(5000):
        double(i)
        negate(i)
        add(i, 1)


def fibonacci(n):
    if n < 2:
        return n
    return fibonacci(n - 1) + fibonacci(n - 2)


def recursion():
    fibonacci(20)


def fail(i):
    raise ValueError(i)


def pass_on(i):
    fail(i)


def exceptions():
    for i in range(2000):
        try:
            pass_on(i)
        except ValueError:
            negate(i)


def numbers():
    for i in range(2000):
        yield add(i, i)


def squares():
    for i in numbers():
        yield i * i


def generators():
    sum(squares())


class Pause:
    def __await__(self):
        yield


async def fetch(rounds):
    spin(rounds)
    await Pause()  # __await__


async def serve(rounds):
    for _ in range(200):
        await fetch(rounds)


def coroutines():
    for _ in serve(50).__await__():
        pass


def slow_coroutines():
    for _ in serve(2000).__await__():
        pass


def logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)  # decorated

    return wrapper


class Outer:
    class Inner:
        def __init__(self):
            self.method()

        def method(self):
            def nested():
                return Outer.static()

            return nested()

    @staticmethod
    def static():
        return Outer().größe

    @property
    def größe(self):
        return self.decorated()  # wrapper

    @logged
    def decorated(self):
        return (lambda: spin())()


def names():
    Outer.Inner()  # __init__


def left():
    library.native_left(300)


def right():
    library.native_right(300)


def extension():
    for _ in range(500):
        left()
        right()
        spin(20)


def called_back():
    left()
    return spin(20)


def callbacks():
    for _ in range(500):
        library.native_apply(callback)  # called_back


def descend(depth):
    return descend(depth - 1) if depth else spin(400000)


def deep():
    descend(1000)


def worker():
    spin(100000)


def threads():
    started = [threading.Thread(target=worker) for _ in range(3)]
    for thread in started:
        thread.start()
    for thread in started:
        thread.join()


def child():
    spin(500000)
    os._exit(0)


def forks():
    if not os.fork():
        child()
    os.wait()


def nap():
    time.sleep(0.02)


def doze():
    time.sleep(0.02)


def sleeps():
    nap()
    doze()
    spin(400000)


def replaced():
    """Each function is freed before the next is made, mostly at the same address."""
    for number in range(4):
        scope = {"spin": spin}
        exec(f"def made_{number}():\n" + "\n" * number + " spin(100000)", scope)
        scope.pop(f"made_{number}")()


def cpu_seconds():
    return sum(os.times()[:4])


def main(shape, seconds):
    end = cpu_seconds() + seconds
    while cpu_seconds() < end:
        shape()


def is_recorded(name):
    time.sleep(0.002)
    if not os.path.exists(os.environ["RECORDING"]):
        return False
    with open(os.environ["RECORDING"], "rb") as recording:
        return name in recording.read()


def await_first_sample():
    print("started", flush=True)
    while not is_recorded(b"await_first_sample"):
        spin(100000)


def await_last_sample():
    while not is_recorded(b"await_last_sample"):
        spin(100000)


def stay_blocked(lock):
    lock.acquire()


if len(sys.argv) > 3:
    import ctypes

    library = ctypes.CDLL(sys.argv[3])
    callback = ctypes.CFUNCTYPE(ctypes.c_long)(called_back)
sys.setrecursionlimit(2000)
if "RECORDING" in os.environ:
    held = threading.Lock()
    held.acquire()
    if "sleeps" in sys.argv[1]:
        threading.Thread(target=stay_blocked, args=(held,), daemon=True).start()
    await_first_sample()
for name in sys.argv[1].split(","):
    main(globals()[name], float(sys.argv[2]))
if "RECORDING" in os.environ:
    await_last_sample()
