"""Measures plans and cuts by the bugs that their fresh seeds find, and by their coverage. Needs NumPy.

Pools without bugs are judged by coverage alone.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from pools import Floats, Pool, Truth, ask, parser

TODAY = 10
"""The seeds of each test in the regression that is cut."""


def truths(pool: Pool, first: int, shown: int) -> list[Truth]:
    """Coverage, and then bugs where the pool has any."""
    fresh = pool.fresh(first, shown)
    return [Truth(hits[:, fresh].mean(axis=1)) for hits in (pool.unpacked(), pool.found) if hits.any()]


def plans(binary: Path, history: Path, pool: Pool, judges: list[Truth], objective: str) -> Iterator[list[float]]:
    """For each budget: what equal seeds need to do as well before each judge, over the budget."""
    for flag, prices, budget in pool.budgets(3, 10):
        plan = pool.plan_in(ask(binary, "plan", history, flag, budget, "--optimize", objective))
        yield [judge.equal_seeds_for(judge.covered(plan)) * prices.sum() / budget for judge in judges]


def cut(binary: Path, history: Path, pool: Pool, judges: list[Truth]) -> list[float]:
    """The share of today's cost that is saved, and the share of today's result that is kept before each judge."""
    today, plan = np.full(len(pool.tests), TODAY), pool.plan_in(ask(binary, "plan", history, "--shrink"))
    kept = [judge.covered(plan) / judge.covered(today) for judge in judges]
    return [float(1 - plan @ pool.cost / (today @ pool.cost)), *kept]


def in_columns(figures: Floats, form: str) -> str:
    return ", ".join(f"{name} {figure:{form}}" for name, figure in zip(("coverage", "bugs"), figures, strict=False))


def main() -> None:
    options = parser(__doc__).parse_args()
    for pool in options.pools:
        compressions: dict[str, list[list[float]]] = defaultdict(list)
        cuts = []
        with tempfile.TemporaryDirectory() as folder:
            history = Path(folder, "runs.csv")
            for shown, first in product((3, TODAY), options.first):
                pool.write_history(history, first, np.full(len(pool.tests), shown))
                judges = truths(pool, first, shown)
                for objective in ("bugs", "coverage"):
                    compressions[objective] += plans(options.binary, history, pool, judges, objective)
                if shown == TODAY:
                    cuts.append(cut(options.binary, history, pool, judges))
        for objective, rows in compressions.items():
            print(f"{pool.name:14} for {objective:9}", in_columns(np.exp(np.log(rows).mean(axis=0)), ".2f"))
        means = np.mean(cuts, axis=0)
        print(f"{pool.name:14} the cut saves {means[0]:.0%}, and keeps", in_columns(means[1:], ".1%"), flush=True)


if __name__ == "__main__":
    main()
