"""Spends its time in one line of Adder.add, and then waits. With an argument, it goes on."""

import os
import sys
import time


class Adder:
    def add(self, count):
        total = 0
        for i in range(count):
            total += i * i * i * i * i
        return total


def work():
    end = time.process_time() + 0.3
    while time.process_time() < end:
        Adder().add(20000)


def rest():
    time.sleep(0.2)


os.write(1, b"ok\n")
work()
while sys.argv[1:]:
    work()
rest()
