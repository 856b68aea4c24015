"""`seedplan plan` at scale, and beside `verilator_coverage --rank`, submodlib and a lazy greedy in NumPy."""

import heapq
import shutil
import time
from importlib.metadata import version
from importlib.util import find_spec

import inputs
import numpy as np
from measure import Setting, Table, duration, measure, ratio, share


def large(setting: Setting) -> Table:
    yield ["Tests × points", "Runs", "Time", "MB", "Proven gap"]
    for tests, points in ((1_000, 100_000), (10_000, 1_000_000)):
        for runs in (1_000, 100_000):
            whole = setting.seedplan("plan", inputs.random_rates(tests, points, 2_000), "--runs", runs)
            figures = [duration(whole.seconds), round(whole.megabytes), share(whole.answer["gap"])]
            yield [f"{tests:,} × {points:,}", f"{runs:,}", *figures]


def verilator(setting: Setting) -> Table:
    yield ["From the files to", "Time", "MB", "Ratio"]
    files = sorted(setting.regression.glob("*/*/coverage.dat")) if setting.regression else []
    peer = measure("verilator_coverage", "--rank", *files) if shutil.which("verilator_coverage") else None
    if peer:
        yield ["A ranking by `verilator_coverage --rank`", duration(peer.seconds), round(peer.megabytes), ""]
    for name, words in (
        ("A plan", ["plan", "--runs", len(files)]),
        ("A plan on raw rates", ["plan", "--runs", len(files), "--estimator", "raw"]),
        ("A minimised suite", ["minimize"]),
    ):
        ours = setting.seedplan(*map(str, words), setting.regression)
        yield [name, duration(ours.seconds), round(ours.megabytes), ratio(peer.seconds, ours.seconds) if peer else ""]


def greedy(setting: Setting) -> Table:
    yield ["Problem", "Solver", "Time", "Expected points", "Ratio"]
    yield from beside_numpy(setting)
    if find_spec("submodlib"):
        yield from beside_submodlib(setting)


def beside_numpy(setting: Setting) -> Table:
    size, budget = (5_000, 200_000, 1_000), 50_000
    rows = list(inputs.random_rows(*size))
    start, missed, left = time.perf_counter(), np.ones(size[1]), budget
    queue = sorted((-rates.sum(), test) for test, (_, rates) in enumerate(rows))
    while left:
        test = queue[0][1]
        columns, rates = rows[test]
        heapq.heapreplace(queue, (-(rates @ missed[columns]), test))
        if queue[0][1] == test:
            missed[columns] *= 1 - rates
            left -= 1
    peer = time.perf_counter() - start
    problem = f"{size[0]:,} × {size[1]:,}, {budget:,} runs"
    yield [problem, "Lazy greedy in NumPy, without reading", duration(peer), f"{(1 - missed).sum():,.1f}", ""]
    ours = setting.seedplan("plan", inputs.random_rates(*size), "--runs", budget)
    covered = f"{ours.answer['expected_covered']:,.1f}"
    yield ["", "`plan`, with reading", duration(ours.seconds), covered, ratio(peer, ours.seconds)]


def beside_submodlib(setting: Setting) -> Table:
    """submodlib picks each test at most once, so seedplan is held to that too. Neither time includes set-up."""
    from submodlib import ProbabilisticSetCoverFunction

    size, budget = (2_000, 20_000, 1_000), 500
    dense = np.zeros(size[:2])
    for test, (columns, rates) in enumerate(inputs.random_rows(*size)):
        dense[test, columns] = rates
    function = ProbabilisticSetCoverFunction(size[0], dense.tolist(), size[1])
    start = time.perf_counter()
    chosen = function.maximize(budget, optimizer="LazyGreedy", show_progress=False)
    peer, covered = time.perf_counter() - start, sum(gain for _, gain in chosen)
    problem = f"{size[0]:,} × {size[1]:,}, {budget} runs, one a test"
    yield [problem, f"submodlib {version('submodlib-py')}, lazy greedy alone", duration(peer), f"{covered:,.1f}", ""]
    answer = setting.seedplan("plan", inputs.random_rates(*size), "--runs", budget, "--max-runs", 1, "--compare").answer
    for ours in answer["algorithms"][:2]:
        figures = [duration(ours["seconds"]), f"{ours['expected_covered']:,.1f}", ratio(peer, ours["seconds"])]
        yield ["", f"`{ours['algorithm']}` alone", *figures]
