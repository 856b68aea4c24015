"""`seedplan minimize` beside HiGHS and CP-SAT, with one thread each.

A real instance is `NAME.npz`, holding `hits` (a row for each test, packed by `numpy.packbits`) and `cost`,
or `NAME.txt` in OR-Library's format for set covering.
"""

import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import inputs
import numpy as np
from measure import Measured, Setting, Table, duration, measure, share
from numpy.typing import NDArray

# The seconds that each solver gets for a proof.
LIMIT = 10
# The real test suites among the instances.
SUITES = ("click*", "*-branch", "*-line")
Indices = NDArray[np.intp]


@dataclass
class Instance:
    name: str
    hits: NDArray[np.bool_]
    costs: NDArray[np.float64]

    @staticmethod
    def load(path: Path) -> "Instance":
        if path.suffix == ".npz":
            stored = np.load(path)
            hits = np.unpackbits(stored["hits"], axis=1).astype(bool)
            return Instance(path.stem, hits[:, hits.any(axis=0)], stored["cost"].astype(float))
        numbers = iter(map(int, path.read_text().split()))
        points, tests = next(numbers), next(numbers)
        costs = np.array([next(numbers) for _ in range(tests)], dtype=float)
        hits = np.zeros((tests, points), dtype=bool)
        for point in range(points):
            hits[[next(numbers) - 1 for _ in range(next(numbers))], point] = True
        return Instance(path.stem, hits, costs)

    def distinct_points(self) -> tuple[list[Indices], list[int]]:
        """The holders of each distinct point, and how many points share them. The peers get this for free."""
        packed, copies = np.unique(np.packbits(self.hits.T, axis=1), axis=0, return_counts=True)
        return [np.flatnonzero(row) for row in np.unpackbits(packed, axis=1)], copies.tolist()


@dataclass
class Result:
    value: float
    proven: bool
    seconds: float

    def time_to_proof(self) -> str:
        return duration(self.seconds) if self.proven else f"over {self.seconds:.0f} s"


def highs(instance: Instance, budget: float | None = None) -> Result:
    """The cheapest cover, or the most points within a budget. Only solving is timed."""
    import highspy

    solver = cast(Any, highspy).Highs()
    for option, value in {"output_flag": False, "time_limit": float(LIMIT), "threads": 1, "mip_rel_gap": 0.0}.items():
        solver.setOptionValue(option, value)
    holders, copies = instance.distinct_points()
    tests = len(instance.costs)
    objective = instance.costs if budget is None else np.concatenate([np.zeros(tests), -np.array(copies)])
    columns = np.arange(len(objective))
    solver.addVars(len(columns), np.zeros(len(columns)), np.ones(len(columns)))
    solver.changeColsCost(len(columns), columns, objective)
    solver.changeColsIntegrality(tests, columns[:tests], np.ones(tests, dtype=np.uint8))
    for point, row in enumerate(holders):
        if budget is None:
            solver.addRow(1, np.inf, len(row), row, np.ones(len(row)))
        else:
            solver.addRow(0, np.inf, len(row) + 1, np.append(row, tests + point), np.append(np.ones(len(row)), -1))
    if budget is not None:
        solver.addRow(0, budget, tests, columns[:tests], instance.costs)
    start = time.perf_counter()
    solver.run()
    proven = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return Result(abs(solver.getObjectiveValue()), proven, time.perf_counter() - start)


def cp_sat(instance: Instance) -> Result:
    """The cheapest cover. Only solving is timed."""
    from ortools.sat.python import cp_model

    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    chosen = [model.new_bool_var("") for _ in instance.costs]
    for row in instance.distinct_points()[0]:
        model.add_bool_or([chosen[test] for test in row])
    model.minimize(cp_model.LinearExpr.weighted_sum(chosen, instance.costs.tolist()))
    solver.parameters.max_time_in_seconds = LIMIT
    solver.parameters.num_workers = 1
    # By default a lone worker leaves clauses out of its linear relaxation, and then proves very little.
    solver.parameters.linearization_level = 2
    proven = solver.solve(model) == cp_model.OPTIMAL
    return Result(solver.objective_value, proven, solver.wall_time)


def isolated(peer: Callable[..., Result], *args: object) -> Result:
    """OR-Tools bundles a HiGHS of its own, so the two cannot share a process."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(peer, args)


PEERS: list[tuple[str, Callable[..., Result], str]] = [("HiGHS", highs, "highspy"), ("CP-SAT", cp_sat, "ortools")]


def tables(instances: Iterable[Instance]) -> Iterator[tuple[Instance, Path]]:
    """Each instance, with a table that holds it until the next is asked for."""
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "cover.csv")
        for instance in instances:
            tests, points = np.nonzero(instance.hits)
            inputs.write_cover(table, tests, points, instance.costs)
            yield instance, table


def real(setting: Setting, *names: str) -> Iterator[Instance]:
    """The instances that match, in the order of the patterns."""
    for name in names:
        paths = sorted(setting.covers.glob(f"{name}.*")) if setting.covers else []
        yield from (Instance.load(path) for path in paths if path.suffix in (".npz", ".txt"))


def minimize(setting: Setting, table: Path, *flags: object) -> Measured:
    return measure("env", "RAYON_NUM_THREADS=1", setting.binary, "minimize", "--json", "--timed", table, *flags)


def proofs(setting: Setting, instances: Iterable[Instance]) -> Table:
    peers = {name: peer for name, peer, module in PEERS if find_spec(module)}
    yield ["Instance", "Tests × points", "seedplan", "with reading", *peers]
    for instance, table in tables(instances):
        whole = minimize(setting, table, "--time-limit", LIMIT)
        ours = Result(whole.answer["cost"], whole.answer["optimal"], whole.answer["seconds"])
        theirs = [isolated(peer, instance) for peer in peers.values()]
        if any(ours.proven and peer.proven and not np.isclose(peer.value, ours.value) for peer in theirs):
            raise SystemExit(f"{instance.name}: the solvers prove different optima: {ours}, {theirs}")
        size = "{:,} × {:,}".format(*instance.hits.shape)
        yield [instance.name, size, ours.time_to_proof(), duration(whole.seconds), *map(Result.time_to_proof, theirs)]


def proof(setting: Setting) -> Table:
    """Seconds to a proven optimum, on the runs of a generated regression and on random sets."""
    random, runs = np.random.default_rng(1), list(inputs.Regression(50, 10, 20_000).runs())
    hits, costs = np.array([counts > 0 for *_, counts in runs]), np.array([cost for _, _, cost, _ in runs], float)
    instances = [Instance("A regression", hits[:, hits.any(axis=0)], costs)]
    for name, tests, points, density, dearest in (("Random", 3000, 300, 0.02, 100), ("Equal costs", 150, 100, 0.05, 1)):
        hits, costs = random.random((tests, points)) < density, random.integers(1, dearest + 1, tests).astype(float)
        instances.append(Instance(name, hits[:, hits.any(axis=0)], costs))
    return proofs(setting, instances)


def real_proof(setting: Setting) -> Table:
    """The same on real suites, and on the first instance of each of OR-Library's sets 4 to D."""
    return proofs(setting, real(setting, *SUITES, "scp[4-6a-d]1"))


def budget(setting: Setting) -> Table:
    """Points covered in one second with a part of the full cover's cost, against HiGHS's optimum."""
    yield ["Instance", "Budget", "Covered", "Proven in", "HiGHS", "Proven in"]
    for instance, table in tables(real(setting, *SUITES)):
        full = minimize(setting, table).answer["cost"]
        for cost in (int(part * full) for part in (0.1, 0.5)):
            answer = minimize(setting, table, "--cost", cost, "--time-limit", 1).answer
            both = Result(answer["covered"], answer["optimal"], answer["seconds"]), isolated(highs, instance, cost)
            yield [instance.name, cost, *(cell for each in both for cell in (round(each.value), each.time_to_proof()))]


def heuristics(setting: Setting) -> Table:
    """Each algorithm's cost of a full cover, and its points covered for half the best cost."""
    names = ("greedy", "future-aware", "exact")
    yield ["Instance", "Cost: greedy", *names[1:], "Points: greedy", *names[1:]]
    flags = [("--algorithm", name, "--time-limit", 1) for name in names]
    for instance, table in tables(real(setting, *SUITES, "scp[4ad]1", "*-unit", "rail507")):
        costs = [minimize(setting, table, *own).answer["cost"] for own in flags]
        points = [minimize(setting, table, *own, "--cost", min(costs) // 2).answer["covered"] for own in flags]
        yield [instance.name, *(f"{figure:,.0f}" for figure in costs + points)]


def large(setting: Setting) -> Table:
    """100,000 random runs over 1,000,000 points, with all threads and the default time limit."""
    yield ["Points of a run", "Runs kept", "Cost", "Bound", "Gap", "With reading", "MB"]
    for name, draws, skew in (("100, uniform", 100, 1), ("200, skewed", 200, 3)):
        whole = setting.seedplan("minimize", inputs.random_cover(100_000, 1_000_000, draws, skew))
        answer = whole.answer
        figures = (f"{figure:,.0f}" for figure in (len(answer["keep"]), answer["cost"], answer["bound"]))
        yield [name, *figures, share(answer["gap"]), duration(whole.seconds), round(whole.megabytes)]
