"""Every command at three sizes, through the binary and through the library."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import inputs
import learn
from feedback import copying, write_tests
from inputs import Regression
from measure import Measured, Prepare, Setting, Table, duration, once

SIZES = ("small", "usual", "tenfold")
REGRESSIONS = (Regression(5, 6, 200), Regression(50, 10, 20_000), Regression(160, 10, 62_500))
# Tests and cycles.
RESULTS = ((20, 10), (10_000, 100), (100_000, 100))
# Tests, chosen tests and criteria.
CHOICES = ((80, 25, 6), (500, 100, 6), (5_000, 1_000, 6))
LAUNCHES = (3, 200, 2_000)


class Job(NamedTuple):
    words: list[object]
    # For `examples/timed.rs`. Empty where the command's own work is all in the binary.
    library: list[object]
    prepare: Prepare = None


def jobs(setting: Setting, size: int, scratch: Path) -> dict[str, Job]:
    regression, store, plan = REGRESSIONS[size], scratch / f"{size}.db", scratch / f"{size}.csv"
    table, runs = inputs.wide_runs(regression), regression.tests * regression.seeds
    plan.write_text("test,runs\n" + "".join(f"test_{test},{regression.seeds}\n" for test in range(regression.tests)))
    once(setting.binary, "import", table, "--store", store)
    results, choices = inputs.results(*RESULTS[size]), learn.choices(*CHOICES[size])
    simulation = ["--runs", runs // 5, "--policy", "learning", "--trials", 2]
    return {
        "`summary`": Job(["summary", table], ["summary", table]),
        "`plan --runs`": Job(["plan", table, "--runs", runs], ["runs", table, runs]),
        "`plan --cost`": Job(["plan", table, "--cost", 100 * runs], ["cost", table, 100 * runs]),
        "`plan --coverage`": Job(["plan", table, "--coverage", 60], ["coverage", table, 0.6]),
        "`plan --each`": Job(["plan", table, "--each", 0.9], ["each", table, 0.9]),
        "`plan --curve`": Job(["plan", table, "--runs", runs, "--curve"], ["curve", table, runs]),
        "`evaluate`": Job(["evaluate", table, "--plan", plan], ["evaluate", table, regression.seeds]),
        "`backtest`": Job(["backtest", table], ["backtest", table]),
        "`minimize`": Job(["minimize", table], ["minimize", table]),
        "`simulate`": Job(["simulate", table, *simulation], ["simulate", table, runs // 5]),
        "`run`": Job(["run", *copying(LAUNCHES[size])], ["run", "tests.txt", LAUNCHES[size]], write_tests),
        "`rank`": Job(["rank", results], ["rank", results]),
        "`backtest` of a ranking": Job(["backtest", results], ["replay", results]),
        "`learn`": Job(["learn", choices], ["learn", choices]),
        "`report` of a plan": Job(["report", table, "-o", "report.html"], []),
        "`report` of a ranking": Job(["report", results, "-o", "report.html"], []),
        "`import`": Job(["import", table], ["import", table]),
        "`cycles`": Job(["cycles", "--store", store], ["cycles", store]),
        "`export`": Job(["export", "tables", "--store", store], []),
    }


def headings(setting: Setting) -> list[object]:
    return [heading for size in setting.sizes for heading in (SIZES[size].title(), "library", "MB")]


def timed(setting: Setting, job: Job) -> tuple[Measured, float | None]:
    """The binary's whole process, and the library's seconds."""
    whole = setting.seedplan(*map(str, job.words), prepare=job.prepare)
    return whole, setting.library_seconds(*job.library, prepare=job.prepare) if job.library else None


def cells(timings: Iterable[tuple[Measured, float | None]]) -> Iterator[object]:
    for whole, library in timings:
        yield from (f"**{duration(whole.seconds)}**", duration(library) if library else "", round(whole.megabytes))


def commands(setting: Setting) -> Table:
    yield ["Command", *headings(setting)]
    with tempfile.TemporaryDirectory() as scratch:
        by_size = [jobs(setting, size, Path(scratch)) for size in setting.sizes]
        for name in by_size[0]:
            yield [name, *cells(timed(setting, each[name]) for each in by_size)]


def store(setting: Setting) -> Table:
    """Nights of 1,000 runs. Each night repeats the same coverage under new seeds, which the store does not exploit."""
    yield ["Runs stored", "Size", "Importing a night", "Planning from all of it", "MB"]
    header, *rows = inputs.wide_runs(Regression(50, 20, 10_000)).read_bytes().splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as scratch:
        path, table, imports = Path(scratch, "history.db"), Path(scratch, "night.csv"), []
        for night in range(1, 51):
            table.write_bytes(header + b"".join(row.replace(b",", b",%d000" % night, 1) for row in rows))
            imports.append(once(setting.binary, "import", table, "--store", path).seconds)
            if night in (10, 50):
                plan = setting.seedplan("plan", "--store", path, "--runs", 1000)
                times = [duration(min(imports[-5:])), duration(plan.seconds)]
                yield [f"{1000 * night:,}", f"{path.stat().st_size / 1e6:.0f} MB", *times, round(plan.megabytes)]
