#!/usr/bin/env python3
"""Measures `seedplan run` night after night on one store, before and after a change. Needs NumPy."""

import argparse
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from pools import Floats, Pool, Truth, ask, pools_in

CHANGE, NIGHTS = 7, 12
PERIODS = ((1, 1), (2, 3), (4, 6), (7, 7), (8, 9), (10, 12))
# Writes the header and one row of a test's table, whose rows are equally long.
REPLAY = '(cat "$0/header"; dd if="$0/$1" bs=$4 skip=$(($2 % $5)) count=1 status=none) > "$3/coverage.csv"'


def write_rows(pool: Pool, folder: Path) -> None:
    for test, hits in enumerate(pool.unpacked()):
        cells = np.full((len(hits), pool.points + 2, 2), ord(","), np.uint8)
        cells[:, :2, 0], cells[:, 2:, 0], cells[:, -1, 1] = ord("1"), hits + ord("0"), ord("\n")
        (folder / str(test)).write_bytes(cells.tobytes())


def designs(pool: Pool, change: str, trial: int) -> Iterator[tuple[list[int], list[str]]]:
    """For each night, whose runs each test replays, and the points' names. No change moves the static limit."""
    random, acts_as = np.random.default_rng(trial), np.arange(len(pool.tests))
    names = [f"p{point}" for point in range(pool.points)]
    for night in range(1, NIGHTS + 1):
        if change == "tests" and night == CHANGE:
            changed = random.permutation(acts_as)[: len(acts_as) // 3]
            acts_as[changed] = np.roll(changed, 1)
        if change == "points" and night >= CHANGE:
            first = random.integers(pool.points)
            for point in np.arange(first, first + pool.points // 10) % pool.points:
                names[point] += "_"
        yield acts_as.tolist(), names


def nights(arguments: argparse.Namespace, pool: Pool, rows: Path, budget: int, trial: int) -> list[int]:
    """What each night covers."""
    covered = []
    with tempfile.TemporaryDirectory() as scratch:
        tests, store = Path(scratch, "tests.txt"), Path(scratch, "store.db")
        tests.write_text("\n".join(pool.tests) + "\n")
        for night, (acts_as, names) in enumerate(designs(pool, arguments.change, trial), 1):
            with tempfile.TemporaryDirectory() as design:
                Path(design, "header").write_text(",".join(["test", "seed", *names]) + "\n")
                for test, source in zip(pool.tests, acts_as, strict=True):
                    Path(design, test).symlink_to(rows / str(source))
                places = ("--tests", tests, "--store", store, "--out", Path(design, ".out"))
                flags = ("--optimize", "coverage", "--runs", budget, "--jobs", 1, "--seed", 100 * trial + night)
                shape = (2 * (pool.points + 2), pool.hits.shape[1])
                command = ("sh", "-c", REPLAY, design, "{test}", "{seed}", "{dir}", *shape)
                covered.append(ask(arguments.binary, "run", *places, *flags, "--", *command)["covered"])
    return covered


def shares(arguments: argparse.Namespace, pool: Pool) -> Iterator[Floats]:
    """For each budget, the logarithm of each night's saving over the static limit."""
    truth = Truth(pool.unpacked().mean(axis=1))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as threads:
        rows = Path(scratch)
        write_rows(pool, rows)
        pool.write_rates(rows / "rates.csv", truth.rates)
        for budget in (3 * len(pool.tests), 10 * len(pool.tests)):
            best = ask(arguments.binary, "plan", rows / "rates.csv", "--runs", budget)["expected_covered"]
            covered = list(threads.map(partial(nights, arguments, pool, rows, budget), range(arguments.trials)))
            yield np.log(np.vectorize(truth.equal_seeds_for)(covered) / truth.equal_seeds_for(best)).mean(axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=pools_in, help="a folder of pools")
    parser.add_argument("--binary", type=Path, default=Path("target/release/seedplan"))
    parser.add_argument("--trials", type=int, default=4)
    changes = "a third of the tests trade places on night 7, or from then a tenth of the points are renamed nightly"
    parser.add_argument("--change", choices=("tests", "points"), default="tests", help=changes)
    arguments = parser.parse_args()
    logs = np.mean([each for pool in arguments.pools for each in shares(arguments, pool)], axis=0)
    for first, last in PERIODS:
        print(f"nights {first} to {last}: {np.exp(logs[first - 1 : last].mean()):.1%} of the static limit")


if __name__ == "__main__":
    main()
