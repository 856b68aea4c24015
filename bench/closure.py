#!/usr/bin/env python3
"""Measures the forecast of `cycles --coverage` against the nights that a goal takes on fresh seeds. Needs NumPy 2."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from pools import Floats, Integers, Pool, ask, parser

FUTURES = 20
# Goals ask for so many times the points that the history hit only once, so that they do not depend on the future.
GOAL_MULTIPLES = (0.25, 0.5, 1, 2, 4)
LEAST_GOAL_UNIT = 4
VERDICTS = ("likely", "uncertain", "unlikely", "out_of_reach")
# Under each verdict stands how often the goal was then reached.
HEADINGS = ["held", "bounded held", "high/low", "error", *VERDICTS, "reach held"]


@dataclass
class Forecast:
    """An answer beside the nights that each future took. Infinity stands for more nights than the pool has."""

    verdict: str
    needed: float
    low: float
    high: float
    true: Floats
    reach_held: float

    def held(self) -> float:
        return float(np.mean((self.low <= self.true) & (self.true <= self.high)))


def futures(pool: Pool, plan: Integers, first: int, shown: int, random: np.random.Generator) -> Integers:
    """By future and night: the points that the history and the nights so far have covered."""
    fresh = pool.fresh(first, shown)
    nights = len(fresh) // plan.max()
    covered = np.bitwise_or.reduce(pool.hits[:, first : first + shown], axis=(0, 1))
    curves = []
    for _ in range(FUTURES):
        hits = np.tile(covered, (nights, 1))
        for test in np.flatnonzero(plan):
            seeds = random.choice(fresh, (nights, plan[test]), replace=False)
            hits |= np.bitwise_or.reduce(pool.hits[test, seeds], axis=1)
        curves.append(np.bitwise_count(np.bitwise_or.accumulate(hits)).sum(axis=1))
    return np.array(curves)


def goals(pool: Pool, first: int, shown: int) -> list[int]:
    hits = np.unpackbits(pool.hits[:, first : first + shown], axis=2).sum(axis=(0, 1))
    unit = max(int((hits == 1).sum()), LEAST_GOAL_UNIT)
    wanted = [int(np.count_nonzero(hits) + np.ceil(multiple * unit)) for multiple in GOAL_MULTIPLES]
    return [goal for goal in wanted if goal <= pool.points]


def plans(pool: Pool, random: np.random.Generator) -> dict[str, Integers]:
    tests = len(pool.tests)
    return {"equal seeds": np.full(tests, 1), "a quarter of the tests": 2 * (random.permutation(tests) < tests // 4)}


def forecasts(
    binary: Path, pool: Pool, first: int, shown: int, random: np.random.Generator
) -> Iterator[tuple[str, Forecast]]:
    """Each kind of plan with each goal, from one history."""
    with tempfile.TemporaryDirectory() as folder:
        history, store, file = (Path(folder, name) for name in ("runs.csv", "history.db", "plan.csv"))
        pool.write_history(history, first, np.full(len(pool.tests), shown))
        ask(binary, "import", history, "--store", store)
        for kind, plan in plans(pool, random).items():
            pool.write_plan(file, plan)
            curves = futures(pool, plan, first, shown, random)
            for goal in goals(pool, first, shown):
                flags = ("--coverage", 100 * goal / pool.points, "--plan", file, "--within", curves.shape[1])
                answer = ask(binary, "cycles", "--store", store, *flags)["closure"]
                needed, low, high = (nights or np.inf for nights in (answer["cycles_needed"], *answer["interval"]))
                true = np.where(curves[:, -1] >= goal, 1 + (curves < goal).sum(axis=1), np.inf)
                least, most = answer["forecast"][-1]["interval"]
                reach = curves[:, -1] / pool.points
                reach_held = float(np.mean((least <= reach) & (reach <= most)))
                yield kind, Forecast(answer["verdict"], needed, low, high, true, reach_held)


def share(values: list[float]) -> str:
    return f"{np.mean(values):.0%} of {len(values)}" if values else "-"


def median_factor(factors: list[float]) -> str:
    return f"{np.median(factors):.1f}x" if factors else "-"


def row(group: list[Forecast]) -> list[str]:
    """The cells under `HEADINGS`."""
    by_verdict = {verdict: [each for each in group if each.verdict == verdict] for verdict in VERDICTS}
    # An interval without an upper end is easier to hit, so those with both ends are also counted alone.
    bounded = by_verdict["likely"]
    ratios = [ratio for each in bounded for ratio in each.true / each.needed]
    return [
        share([each.held() for each in group]),
        share([each.held() for each in bounded]),
        median_factor([each.high / each.low for each in bounded]),
        median_factor([max(ratio, 1 / ratio) for ratio in ratios]),
        *(share([float(np.isfinite(each.true).mean()) for each in some]) for some in by_verdict.values()),
        f"{np.mean([each.reach_held for each in group]):.0%}",
    ]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--history", type=int, nargs="+", default=[1, 3, 10, 30], help="seeds of each test to show")
    arguments.set_defaults(first=[60, 90, 120])
    options, random = arguments.parse_args(), np.random.default_rng(0)
    groups: dict[tuple[int, str], list[Forecast]] = defaultdict(list)
    for shown, pool, first in product(options.history, options.pools, options.first):
        for kind, forecast in forecasts(options.binary, pool, first, shown, random):
            for group in ((0, f"from {shown:2} seeds"), (1, kind), (2, pool.name), (3, "all")):
                groups[group].append(forecast)
    table = [("", HEADINGS), *((name, row(group)) for (_, name), group in sorted(groups.items()))]
    for name, cells in table:
        print(f"{name:24}" + "".join(f"{cell:>14}" for cell in cells))


if __name__ == "__main__":
    main()
