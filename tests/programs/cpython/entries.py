"""A generator that enters functions in each of the eval loop's ways. Usage: entries.py SECONDS"""

import sys
import time


def spin():
    for _ in range(rounds):
        pass


def exact(a):
    spin()


def defaults(a, b=0):
    spin()


def keywords(a):
    spin()


def starred(*a):
    spin()


def iterated():
    spin()
    yield


def delegated():
    spin()
    yield


class Thing:
    def __init__(self):
        for _ in range(rounds):  # as a leaf, above the frame that 3.13 puts under it
            pass

    def method(self):
        spin()

    def bound(self):
        spin()

    def __getitem__(self, key):
        spin()

    @property
    def attribute(self):
        spin()


class Proxy:
    def __getattribute__(self, name):
        spin()


def enter_all():
    exact(0)
    defaults(0)
    keywords(a=0)
    starred(*[0])
    for _ in iterated():
        pass
    yield from delegated()
    thing = Thing()
    thing.method()
    bound = thing.bound
    bound()
    yield thing[0], thing.attribute, Proxy().anything


rounds = 0
for _ in range(200):  # the instructions take their special forms
    list(enter_all())
rounds = 400000
while time.process_time() < float(sys.argv[1]):
    list(enter_all())
