"""`seedplan learn` on choices that are simulated from hidden weights with noise.

`python3 bench learn` times a proof beside HiGHS and Z3. Run by itself, this prints how well each objective predicts
another campaign.
"""

import argparse
import re
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import numpy as np
from inputs import cached
from measure import Setting, Table, duration, measure, once
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Marks = NDArray[np.bool_]
# Tests, chosen tests and criteria.
SIZES = ((80, 25, 6), (427, 160, 6), (5000, 500, 6), (427, 160, 12), (5000, 500, 12))
# The architect's noise, in standard deviations of the score.
NOISES = (0.15, 0.6)
OBJECTIVES = ("fit", "elected")
# The seconds that each solver gets for a proof.
LIMIT = 5
# HiGHS has no strict inequalities, so an elected test leads by this share of the total weight.
LEAD = 1e-6


@dataclass
class Result:
    elected: int | None
    bound: int | None
    seconds: float

    def __str__(self) -> str:
        if self.elected is None:
            return f"none in {self.seconds:.0f} s"
        if self.elected == self.bound:
            return f"{self.elected} in {duration(self.seconds)}"
        return f"{self.elected} to {self.bound} after {self.seconds:.0f} s"


def random_scores(random: np.random.Generator, tests: int, criteria: int) -> Floats:
    """Skewed and full of ties, as the six criteria of a real history are. More criteria are further histories."""
    columns: list[NDArray[Any]] = []
    while len(columns) < criteria:
        runs = random.geometric(0.1, tests) + 1
        failures = random.binomial(runs, random.beta(1, 3, tests))
        level, days = random.integers(1, 6, tests), random.geometric(0.03, tests)
        age = days + random.integers(5, 15, tests) * runs
        columns += [1 / runs, failures / runs, random.binomial(failures, 0.6), level, 1 / age, 1 / days]
    scores = np.column_stack(columns[:criteria])
    return np.asarray((scores / scores.max(axis=0)).round(6))


def top(values: Floats, count: int) -> Marks:
    return np.isin(np.arange(len(values)), np.argsort(-values)[:count])


def choose(random: np.random.Generator, scores: Floats, weights: Floats, count: int, noise: float) -> Marks:
    values = scores @ weights
    return top(values + noise * values.std() * random.normal(size=len(values)), count)


def write(path: Path, scores: Floats, chosen: Marks) -> Path:
    rows = [f"t{test},{int(chosen[test])}," + ",".join(f"{x:.6f}" for x in row) for test, row in enumerate(scores)]
    path.write_text("\n".join(["test,chosen," + ",".join(f"c{k}" for k in range(scores.shape[1])), *rows, ""]))
    return path


@cached(".csv")
def choices(path: Path, tests: int, count: int, criteria: int) -> None:
    """With the higher noise, which makes a proof harder."""
    random = np.random.default_rng(0)
    scores = random_scores(random, tests, criteria)
    write(path, scores, choose(random, scores, random.dirichlet(np.ones(criteria)), count, max(NOISES)))


def count_elected(scores: Floats, chosen: Marks, weights: Floats) -> int:
    return int((scores[chosen] @ weights > (scores[~chosen] @ weights).max() + 1e-12).sum())


def with_seedplan(binary: Path, table: Path) -> Result:
    run = measure(binary, "learn", table, "--json", "--objective", "elected", "--time-limit", LIMIT)
    return Result(len(run.answer["elected"]), run.answer["bound"], run.seconds)


def with_highs(scores: Floats, chosen: Marks) -> Result:
    """A flag for each chosen test, and a bar above the others. Dominated tests are dropped for free."""
    import highspy

    rivals = np.unique(scores[~chosen], axis=0)
    rivals = rivals[[(rivals >= row).all(axis=1).sum() == 1 for row in rivals]]
    hopeful = [row for row in scores[chosen] if not (rivals >= row).all(axis=1).any()]
    highs = cast(Any, highspy).Highs()
    for option, value in ("output_flag", False), ("time_limit", float(LIMIT)), ("mip_feasibility_tolerance", 1e-9):
        highs.setOptionValue(option, value)
    weights, flags = highs.addVariables(scores.shape[1]), highs.addBinaries(len(hopeful))
    bar = highs.addVariable(lb=-highspy.kHighsInf)
    highs.addConstr(weights.sum() == 1)
    for row in rivals:
        highs.addConstr((weights * row).sum() <= bar)
    for flag, row in zip(flags, hopeful, strict=True):
        highs.addConstr((weights * row).sum() - bar >= LEAD - float((rivals - row).max() + LEAD) * (1 - flag))
    start = time.perf_counter()
    highs.maximize(flags.sum())
    seconds, bound = time.perf_counter() - start, min(highs.getInfo().mip_dual_bound, len(hopeful))
    return Result(count_elected(scores, chosen, np.array(highs.vals(weights))), int(bound + 1e-6), seconds)


def with_z3(binary: Path, table: Path) -> Result:
    script = table.with_name("script.smt2")
    once(binary, "learn", table, "--smt2", script)
    start = time.perf_counter()
    output = subprocess.run(["z3", f"-T:{LIMIT}", script], capture_output=True, text=True).stdout
    found = re.match(r"sat\s+\(\(elected (\d+)\)\)", output)
    elected = int(found[1]) if found else None
    return Result(elected, elected, time.perf_counter() - start)


def proofs(setting: Setting) -> Table:
    yield ["Chosen", "Criteria", "seedplan", "HiGHS", "Z3"]
    for tests, count, criteria in SIZES:
        table = choices(tests, count, criteria)
        numbers = np.genfromtxt(table, delimiter=",", skip_header=1)
        ours = with_seedplan(setting.binary, table)
        peers = [
            with_highs(numbers[:, 2:], numbers[:, 1] == 1) if find_spec("highspy") else None,
            with_z3(setting.binary, table) if shutil.which("z3") and tests < 500 and criteria <= 6 else None,
        ]
        assert all((peer.elected or 0) <= (ours.bound or 0) for peer in peers if peer), "a peer beat the bound"
        yield [f"{count} of {tests:,}", criteria, ours, *(peer or "not tried" for peer in peers)]


def predictions(binary: Path, scratch: Path, trials: int) -> None:
    """The share of the same architect's next choice, among other tests, that each ranking picks."""
    random, (tests, count, criteria) = np.random.default_rng(1), SIZES[0]
    print("| Noise | Hidden weights | `fit` | Its own forecast | `elected` | Equal weights | Chance |")
    print("|---|---|---|---|---|---|---|")
    for noise in (*NOISES, 1.5):
        rows = []
        for _ in range(trials):
            hidden = random.dirichlet(np.ones(criteria))
            past, scores = (random_scores(random, tests, criteria) for _ in range(2))
            table = write(scratch / "past.csv", past, choose(random, past, hidden, count, noise))
            fit, elected = (once(binary, "learn", table, "--json", "--objective", name).answer for name in OBJECTIVES)
            learned = [np.array(list(answer["weights"].values())) for answer in (fit, elected)]
            chosen = choose(random, scores, hidden, count, noise)
            shares = [chosen[top(scores @ weights, count)].mean() for weights in (hidden, *learned, np.ones(criteria))]
            rows.append([*shares[:2], fit["agreement"]["cross_validated"], *shares[2:], count / tests])
        print(f"| {noise} |", " | ".join(f"{share:.1%}" for share in np.mean(rows, axis=0)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--trials", type=int, default=100, help="architects for each row of predictions")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        predictions(args.binary.resolve(), Path(folder), args.trials)


if __name__ == "__main__":
    main()
