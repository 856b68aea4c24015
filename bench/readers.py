"""Every reader at three sizes, and LCOV beside `lcov -a` and grcov."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import inputs
import reports
from commands import REGRESSIONS, Job, cells, headings, timed
from inputs import Regression
from measure import Setting, Table, duration, measure, once, ratio

# Runs, and their units of 200 points. The last is one large file.
SHAPES = ((3, 1), (20, 100), (200, 100), (1, 1_000))


def as_regression(write: Callable[[Regression], Path], runs: int, units: int) -> Path:
    return write(Regression(max(runs // 10, 1), min(runs, 10), 200 * units))


# Each gives an input of about so many runs and units.
SOURCES: dict[str, Callable[[int, int], Path]] = {
    **{name: partial(reports.reports, name) for name in reports.REPORTS},
    "coverage.py": partial(as_regression, reports.coverage_py),
    "Wide table": partial(as_regression, inputs.wide_runs),
    "Wide table, gzip": partial(as_regression, reports.gzipped_runs),
    "Wide table, xlsx": partial(as_regression, reports.workbook),
    "Long table": partial(as_regression, reports.long_runs),
    "Probabilities": lambda runs, units: inputs.random_rates(runs, 200 * units, 100 * units),
    "Results": lambda runs, units: inputs.results(50 * units, runs),
}


def megabytes(path: Path) -> float:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file()) / 1e6


def readers(setting: Setting) -> Table:
    """The binary's MB/s is for the largest size asked for, and then for one file of 200,000 points."""
    yield ["Format", *headings(setting), "MB/s", "One file, MB/s"]
    for name, source in SOURCES.items():
        paths = [source(*SHAPES[size]) for size in setting.sizes]
        timings = [timed(setting, Job(["summary", path], ["summary", path])) for path in paths]
        alone = source(*SHAPES[-1]) if name in reports.REPORTS and setting.sizes != [0] else None
        rate = f"{megabytes(alone) / setting.seedplan('summary', alone).seconds:,.0f}" if alone else ""
        yield [name, *cells(timings), f"{megabytes(paths[-1]) / timings[-1][0].seconds:,.0f}", rate]


def lists(setting: Setting) -> Table:
    """`evaluate` reads a flow's list of so many tests, beside a small history."""
    yield ["Test list", *headings(setting)]
    history = inputs.wide_runs(REGRESSIONS[0])
    for flow, (file, *_) in reports.LISTS.items():
        paths = [reports.test_list(flow, (5, 500, 5_000)[size]) / file for size in setting.sizes]
        jobs = (Job(["evaluate", history, "--plan", path], ["list", path]) for path in paths)
        yield [flow, *cells(timed(setting, job) for job in jobs)]


def merging(setting: Setting) -> Table:
    """The peers merge the files and write the total. seedplan keeps every run apart, and writes a summary."""
    yield ["Tool", "Time", "MB", "Ratio"]
    folder = reports.reports("LCOV", *SHAPES[1])
    ours = setting.seedplan("summary", folder)
    yield ["`seedplan summary`", duration(ours.seconds), round(ours.megabytes), ""]
    added = [word for path in folder.glob("*/*/*") for word in ("-a", path)]
    for peer, *words in (
        ["lcov", "-q", "--rc", "lcov_branch_coverage=1", *added],
        ["grcov", folder, "--branch", "-t", "lcov"],
    ):
        if shutil.which(str(peer)):
            theirs = measure(peer, *words)
            assert theirs.output.count(b"\nDA:") == ours.answer["kinds"]["line"]["points"], "the two disagree"
            name = f"{peer} {once(peer, '--version').output.decode().split()[-1]}"
            yield [name, duration(theirs.seconds), round(theirs.megabytes), ratio(theirs.seconds, ours.seconds)]
