"""Measures the feedback policies with `seedplan simulate`: their savings, and what runs in flight lose.

Savings need pools, as bench/pools.py describes them. The other part generates its own input.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from inputs import write_draws
from pools import Floats, Pool, ask, pools_in

PARTS = ("savings", "flight")


class Urns:
    """A pool's runs, drawn without replacement as `simulate` draws them."""

    def __init__(self, pool: Pool) -> None:
        hits = pool.unpacked().sum(axis=1)
        self.seeds = pool.hits.shape[1]
        self.hits, self.sizes = np.unique(hits, axis=1, return_counts=True)
        missed, self.equal = self.sizes.astype(float), [0.0]
        for drawn in range(self.seeds):
            missed *= (1 - np.minimum(self.hits / (self.seeds - drawn), 1)).prod(axis=0)
            self.equal.append(float(self.sizes.sum() - missed.sum()))

    def static_limit(self, prices: Floats, budget: float) -> float:
        """What greedy covers without feedback when it knows the true rates."""
        left, missed, rates = np.full(len(prices), self.seeds), self.sizes.astype(float), self.hits / self.seeds
        while (fits := (prices <= budget) & (left > 1)).any():
            test = np.argmax(np.where(fits, rates @ missed / prices, -1))
            missed *= 1 - rates[test]
            left[test] -= 1
            rates[test] = np.minimum(self.hits[test] / left[test], 1)
            budget -= prices[test]
        return float(self.sizes.sum() - missed.sum())

    def equal_seeds(self, covered: float) -> float:
        """How many seeds of every test cover as much."""
        return float(np.interp(covered, self.equal, np.arange(len(self.equal))))


def savings(binary: Path, table: Path, arguments: argparse.Namespace) -> None:
    """The saving is what equal seeds would cost to cover as much, over the budget."""
    shares: dict[tuple[int, str, str], list[float]] = {}
    for pool in arguments.pools:
        if arguments.shuffle:
            pool.shuffle_points(np.random.default_rng(0))
        urns = Urns(pool)
        pool.write_history(table, 0, np.full(len(pool.tests), urns.seeds))
        for flag, prices, budget in (each for each in pool.budgets(3, 10) if each[0][2:] in arguments.budget):
            limit = urns.equal_seeds(urns.static_limit(prices, budget)) * prices.sum() / budget
            for history in arguments.history:
                policies = ",".join(arguments.policy) if history else "learning"
                options = ("--plan-from", history, "--policy", policies, "--trials", arguments.trials, "--jobs", 2)
                line = f"{pool.name:9} {history} seeds {flag} {budget:<9} static limit {limit:.2f}x"
                for means in ask(binary, "simulate", table, flag, budget, *options)["policies"]:
                    saving = urns.equal_seeds(means["covered"]) * prices.sum() / budget
                    shares.setdefault((history, flag, means["policy"]), []).append(saving / limit)
                    line += f", {means['policy']} {saving:.2f}x"
                print(line, flush=True)
    for (history, flag, policy), share in sorted(shares.items()):
        print(f"{policy} from {history} seeds, {flag}: {np.exp(np.log(share).mean()):.1%} of the static limit")


def flight(binary: Path, table: Path) -> None:
    """100 tests, each with a region of its own that spills into the next ones. Regions differ in size and ease."""
    random, rates, start = np.random.default_rng(1), [], 0
    sizes = (random.lognormal(0, 1.5, 100) * 60).astype(int) + 5
    ease = 10 ** random.uniform(-3.5, -0.5, sizes.sum())
    for size in sizes:
        points = np.arange(start, start + size + 200) % len(ease)
        rates.append((points, ease[points] * np.where(np.arange(len(points)) < size, 1, 0.1)))
        start += size
    write_draws(table, rates, 2_000)
    equal = ask(binary, "simulate", table, "--runs", 100_000, "--policy", "equal", "--trials", 4)["policies"][0]
    for runs in (3_000, 10_000):
        for history in (0, 3):
            options = ("--runs", runs, "--plan-from", history, "--policy", "learning", "--trials", 4)
            answers = [ask(binary, "simulate", table, *options, "--jobs", jobs) for jobs in (1, 1_000)]
            one, many = (np.searchsorted(equal["progress"], each["policies"][0]["covered"]) / runs for each in answers)
            lost = 1 - (many - 1) / (one - 1)
            print(f"{runs:,} runs from {history} seeds: {one:.2f}x with 1 in flight, {many:.2f}x with 1,000", end="")
            print(f", which loses {lost:.1%} of the runs saved", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pools", type=pools_in, nargs="?", help="a folder of pools")
    parser.add_argument("--binary", type=Path, default=Path("target/release/seedplan"))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--policy", nargs="+", default=["learning"], help="the policies whose savings are measured")
    parser.add_argument("--budget", nargs="+", choices=("runs", "cost"), default=["runs", "cost"])
    parser.add_argument("--history", nargs="+", type=int, default=[0, 3], help="past seeds of each test")
    parser.add_argument("--shuffle", action="store_true", help="declare the points in a random order")
    parser.add_argument("--trials", type=int, default=8)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "table.csv")
        if "flight" in arguments.parts:
            flight(arguments.binary, table)
        if arguments.pools and "savings" in arguments.parts:
            savings(arguments.binary, table, arguments)


if __name__ == "__main__":
    main()
