"""Nearly all the time is in numpy, called by rank_rows."""

import time

import numpy as np


def rank_rows(table: np.ndarray) -> np.ndarray:
    return np.median(np.argsort(table, axis=1), axis=0)


def main() -> None:
    table = np.random.default_rng(1).random((300, 1000))
    end = time.process_time() * 2.5 + 0.1
    while time.process_time() < end:
        rank_rows(table)


main()
