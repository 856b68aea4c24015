#!/usr/bin/env python3
"""Measures `seedplan run` night after night on one store, before and after a third of the tests change. Needs NumPy."""

import argparse
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from pools import Floats, Pool, ask, pools_in
from savings import Truth

# The nights of each column. The tests change before night 7.
PERIODS = {"1": [1], "2-3": [2, 3], "4-6": [4, 5, 6], "7": [7], "8-9": [8, 9], "10-12": [10, 11, 12]}
CHANGE, NIGHTS = 7, 12
# Writes the header and one row of a test's table, whose rows are equally long.
REPLAY = '(cat "$0/header"; dd if="$0/$1" bs=$4 skip=$(($2 % $5)) count=1 status=none) > "$3/coverage.csv"'


def write_rows(pool: Pool, folder: Path) -> None:
    (folder / "header").write_text("test,seed," + ",".join(f"p{point}" for point in range(pool.points)) + "\n")
    for test, hits in enumerate(pool.unpacked()):
        cells = np.full((len(hits), pool.points + 2, 2), ord(","), np.uint8)
        cells[:, :2, 0], cells[:, 2:, 0], cells[:, -1, 1] = ord("1"), hits + ord("0"), ord("\n")
        (folder / str(test)).write_bytes(cells.tobytes())


def nights(binary: Path, pool: Pool, rows: Path, budget: int, trial: int) -> list[int]:
    """What each night covers. In the change, tests trade places, so the static limit stays as it is."""
    random, acts_as = np.random.default_rng(trial), np.arange(len(pool.tests))
    with tempfile.TemporaryDirectory() as scratch:
        folder, covered = Path(scratch), []
        (folder / "tests.txt").write_text("\n".join(pool.tests) + "\n")
        for night in range(1, NIGHTS + 1):
            if night == CHANGE:
                changed = random.permutation(acts_as)[: len(acts_as) // 3]
                acts_as[changed] = np.roll(changed, 1)
            (design := folder / str(night)).mkdir()
            for name, source in [("header", "header"), *zip(pool.tests, map(str, acts_as), strict=True)]:
                (design / name).symlink_to(rows / source)
            with tempfile.TemporaryDirectory() as out:
                flags = ("--tests", folder / "tests.txt", "--store", folder / "store.db", "--out", out, "--jobs", 1)
                shape = (2 * (pool.points + 2), pool.hits.shape[1])
                command = ("sh", "-c", REPLAY, design, "{test}", "{seed}", "{dir}", *shape)
                seed = 100 * trial + night
                covered.append(ask(binary, "run", *flags, "--runs", budget, "--seed", seed, "--", *command)["covered"])
    return covered


def shares(binary: Path, pool: Pool, trials: int) -> Iterator[Floats]:
    """For each budget, the logarithm of each night's saving over the static limit."""
    truth = Truth(pool, pool.fresh(0, 0))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as threads:
        rows = Path(scratch)
        write_rows(pool, rows)
        truth.write(rows / "rates.csv")
        for budget in (3 * len(pool.tests), 10 * len(pool.tests)):
            limit = truth.equal_seeds_for(ask(binary, "plan", rows / "rates.csv", "--runs", budget)["expected_covered"])
            covered = list(threads.map(partial(nights, binary, pool, rows, budget), range(trials)))
            yield np.log(np.vectorize(truth.equal_seeds_for)(covered) / limit).mean(axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=pools_in, help="a folder of pools")
    parser.add_argument("--binary", type=Path, default=Path("target/release/seedplan"))
    parser.add_argument("--trials", type=int, default=4)
    arguments = parser.parse_args()
    logs = np.mean([each for pool in arguments.pools for each in shares(arguments.binary, pool, arguments.trials)], 0)
    for name, period in PERIODS.items():
        print(f"night {name}: {np.exp(logs[np.array(period) - 1].mean()):.1%} of the static limit")


if __name__ == "__main__":
    main()
