#!/usr/bin/env python3
"""Measures how often the 90% interval holds what a plan covers when it is executed on fresh seeds. Needs NumPy 2."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from pools import Integers, Pool, ask, parser

EXECUTIONS = 20


def execute(pool: Pool, plan: Integers, fresh: Integers, random: np.random.Generator) -> int:
    """The points that one execution covers, with distinct seeds."""
    runs = [pool.hits[test, random.choice(fresh, count, replace=False)] for test, count in enumerate(plan)]
    return int(np.bitwise_count(np.bitwise_or.reduce(np.concatenate(runs))).sum())


def forecasts(
    binary: Path, pool: Pool, history: Path, random: np.random.Generator
) -> Iterator[tuple[str, Integers, Any]]:
    """Plans of several kinds, each with seedplan's answer."""
    for flag, _, budget in pool.budgets(1, 3, 10):
        answer = ask(binary, "plan", history, flag, budget, "--optimize", "coverage")
        yield "optimised", pool.plan_in(answer), answer

    tests, file = len(pool.tests), history.with_name("plan.csv")
    given = [("equal seeds", np.full(tests, seeds)) for seeds in (1, 3, 30)]
    given.append(("a quarter of the tests", 10 * (random.permutation(tests) <= (tests - 1) // 4)))
    given.append(("one test", 30 * (random.permutation(tests) == 0)))
    for kind, plan in given:
        pool.write_plan(file, plan)
        yield kind, plan, ask(binary, "evaluate", history, "--plan", file)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--history", type=int, nargs="+", default=[1, 3, 10], help="seeds of each test to show")
    options, random = arguments.parse_args(), np.random.default_rng(0)
    print(f"{'history':>7}  {'':24}{'plans':>6}{'held':>6}{'half-width':>12}{'error':>8}{'bias':>8}")
    for shown in options.history:
        rows: dict[tuple[int, str], list[list[float]]] = defaultdict(list)
        for pool, first in product(options.pools, options.first):
            fresh = pool.fresh(first, shown)
            with tempfile.TemporaryDirectory() as folder:
                history = Path(folder, "runs.csv")
                pool.write_history(history, first, np.full(len(pool.tests), shown))
                answers = list(forecasts(options.binary, pool, history, random))
            for kind, plan, answer in answers:
                if plan.max() > len(fresh):
                    continue  # The pool has too few seeds to execute it.
                covered = np.array([execute(pool, plan, fresh, random) for _ in range(EXECUTIONS)])
                (low, high), error = answer["interval"], answer["expected_covered"] / covered.mean() - 1
                held = np.mean((low <= covered) & (covered <= high))
                for group in ((0, kind), (1, pool.name), (2, "all")):
                    rows[group].append([held, (high - low) / 2 / covered.mean(), abs(error), error])
        for (_, name), group_rows in sorted(rows.items()):
            held, width, error, bias = np.mean(group_rows, axis=0)
            print(f"{shown:7}  {name:24}{len(group_rows):6}{held:6.0%}{width:12.1%}{error:8.1%}{bias:+8.1%}")


if __name__ == "__main__":
    main()
