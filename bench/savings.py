#!/usr/bin/env python3
"""Measures plans for coverage beside equal seeds, judged on seeds that the planner never saw. Needs NumPy."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from pools import Integers, Pool, Truth, ask, parser


def judge(binary: Path, pool: Pool, first: int, shown: Integers) -> Iterator[list[float]]:
    """For each budget: the savings from pooled, raw and true rates, then the errors of their forecasts."""
    truth = Truth(pool.unpacked()[:, pool.fresh(first, shown.max())].mean(axis=1))
    with tempfile.TemporaryDirectory() as folder:
        history, rates = Path(folder, "runs.csv"), Path(folder, "rates.csv")
        pool.write_history(history, first, shown)
        pool.write_rates(rates, truth.rates)
        for flag, prices, budget in pool.budgets(3, 10):
            savings, errors = [], []
            for source in ([history], [history, "--estimator", "raw"], [rates]):
                answer = ask(binary, "plan", *source, flag, budget, "--optimize", "coverage")
                covered = truth.covered(pool.plan_in(answer))
                savings.append(truth.equal_seeds_for(covered) * prices.sum() / budget)
                errors.append(abs(answer["expected_covered"] / covered - 1))
            yield savings + errors


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--history", nargs="+", default=["1", "3", "10"], help="seeds of each test; 1,3,40 mixes")
    arguments.add_argument("--shuffle", action="store_true", help="declare the points in a random order")
    options, random = arguments.parse_args(), np.random.default_rng(0)
    if options.shuffle:
        for pool in options.pools:
            pool.shuffle_points(random)
    print(f"{'history':>10}  {'':10}{'pooled':>8}{'raw':>8}{'limit':>8}{'error':>8}{'raw error':>11}")
    for history in options.history:
        rows: dict[tuple[int, str], list[list[float]]] = defaultdict(list)
        for pool, first in product(options.pools, options.first):
            shown = random.choice([int(seeds) for seeds in history.split(",")], len(pool.tests))
            for row, group in product(judge(options.binary, pool, first, shown), ((0, pool.name), (1, "all"))):
                rows[group].append(row)
        for (_, name), group_rows in sorted(rows.items()):
            table = np.array(group_rows)
            savings = "".join(f"{saving:7.2f}×" for saving in np.exp(np.log(table[:, :3]).mean(axis=0)))
            print(f"{history:>10}  {name:10}{savings}{table[:, 3].mean():8.1%}{table[:, 4].mean():11.1%}")


if __name__ == "__main__":
    main()
