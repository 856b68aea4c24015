"""Generated inputs. Each is written once, and then kept under target/bench."""

import functools
import hashlib
import inspect
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, ParamSpec

import numpy as np
from numpy.typing import NDArray

CACHE = Path(__file__).resolve().parent.parent / "target" / "bench"
Arguments = ParamSpec("Arguments")
# One test's points, and its chance of hitting each.
Row = tuple[NDArray[np.int64], NDArray[np.float64]]


def cached(suffix: str) -> Callable[[Callable[Concatenate[Path, Arguments], None]], Callable[Arguments, Path]]:
    """Turns a function that writes a file or folder into one that gives its path. Editing its module writes it anew."""

    def decorate(write: Callable[Concatenate[Path, Arguments], None]) -> Callable[Arguments, Path]:
        version = hashlib.sha256(Path(inspect.getfile(write)).read_bytes()).hexdigest()[:8]

        def path_of(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Path:
            folder = CACHE / "-".join(map(str, [write.__name__, *args, *kwargs.values()]))
            if not (folder / version).exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(parents=True)
                write(folder / f"input{suffix}", *args, **kwargs)
                (folder / version).touch()
            return folder / f"input{suffix}"

        return path_of

    return decorate


@functools.cache
def numerals(digits: int) -> NDArray[np.bytes_]:
    return np.arange(10**digits).astype(f"S{digits}")


def text(*columns: str | NDArray[Any]) -> bytes:
    """Joins columns of whole numbers or bytes row by row; a string stands in every row. A loop would take minutes."""
    rows, cells = max(len(column) for column in columns if not isinstance(column, str)), []
    for column in columns:
        words = np.array([column.encode()]) if isinstance(column, str) else column
        if words.dtype.kind != "S":
            words = numerals(len(str(words.max(initial=0))))[words]
        cells.append(np.broadcast_to(words.view(np.uint8).reshape(-1, words.itemsize), (rows, words.itemsize)))
    return np.hstack(cells).tobytes().replace(b"\0", b"")


class Regression(NamedTuple):
    tests: int
    seeds: int
    points: int

    def __str__(self) -> str:
        return f"{self.tests}x{self.seeds}x{self.points}"

    def runs(self) -> Iterator[tuple[int, int, int, NDArray[np.int64]]]:
        """The test, seed, cost and hit counts of each run of a random design.

        Points lie in blocks, and their hazards span seven powers of ten. A test is strong in a few blocks and weak in
        most, and a run is lucky or unlucky in a whole block at once.
        """
        random = np.random.default_rng(1)
        blocks = 2 + self.points // 100
        block_of = np.sort(random.choice(blocks, self.points, p=random.dirichlet(np.ones(blocks))))
        hazards = 10 ** (random.uniform(-3, 1, blocks)[block_of] + random.uniform(-2, 1, self.points))
        for test in range(self.tests):
            cost = 1 + int(random.lognormal(4, 1))
            strength = random.lognormal(-1, 1.5, blocks) * (random.random(blocks) < 0.5) * (cost / 50) ** 0.5
            for seed in range(self.seeds):
                hazard = hazards * (strength * random.exponential(1, blocks))[block_of]
                yield test, seed, cost, np.minimum(hazard / random.exponential(1, self.points), 9).astype(np.int64)


@cached(".csv")
def wide_runs(path: Path, regression: Regression) -> None:
    points, cells = np.arange(regression.points), np.full((regression.points, 2), ord(","), np.uint8)
    with path.open("wb") as file:
        file.write(b"test,seed,cost" + text(",top.unit_", points // 100, ".bin_", points) + b"\n")
        for test, seed, cost, counts in regression.runs():
            cells[:, 1] = counts + ord("0")
            file.write(f"test_{test},{seed},{cost}".encode() + cells.tobytes() + b"\n")


def random_rows(tests: int, points: int, per_test: int) -> Iterator[Row]:
    """Each test hits points drawn evenly from all. A point's rates are up to 300 times lower than another's."""
    random = np.random.default_rng(1)
    ease = 10 ** random.uniform(-2.5, 0, points)
    for _ in range(tests):
        columns = random.choice(points, per_test, replace=False)
        yield columns, np.maximum((ease[columns] * random.random(per_test)).round(4), 1e-4)


def write_rates(path: Path, rows: Iterable[Row]) -> None:
    """A long table of probabilities, to four decimals."""
    decimals = (np.arange(10_001) / 10_000).astype("S6")
    with path.open("wb") as file:
        file.write(b"test,point,probability\n")
        for test, (columns, rates) in enumerate(rows):
            file.write(text(f"test_{test},top.bin_", columns, ",", decimals[np.rint(rates * 1e4).astype(int)], "\n"))


@cached(".csv")
def random_rates(path: Path, tests: int, points: int, per_test: int) -> None:
    write_rates(path, random_rows(tests, points, per_test))


def write_draws(path: Path, rows: Iterable[Row], seeds: int) -> None:
    """A long table with so many runs of each test, drawn from its rates."""
    random = np.random.default_rng(2)
    with path.open("wb") as file:
        file.write(b"test,seed,point\n")
        for test, (points, rates) in enumerate(rows):
            seed, hit = np.nonzero(random.random((seeds, len(points))) < rates)
            file.write(text(f"test_{test},", seed, ",top.bin_", points[hit], "\n"))


@cached(".csv")
def random_draws(path: Path, tests: int, points: int, per_test: int, seeds: int) -> None:
    write_draws(path, random_rows(tests, points, per_test), seeds)


def write_cover(path: Path, tests: NDArray[np.intp], points: NDArray[np.intp], costs: NDArray[np.float64]) -> None:
    """A long table in which each of `tests` covers the point beside it."""
    spelled = np.array([f"{cost:.12g}" for cost in costs.tolist()], "S")
    with path.open("wb") as file:
        file.write(b"test,point,cost\n")
        for start in range(0, len(tests), 1_000_000):
            part = slice(start, start + 1_000_000)
            file.write(text("t", tests[part], ",p", points[part], ",", spelled[tests[part]], "\n"))


@cached(".csv")
def random_cover(path: Path, tests: int, points: int, draws: int, skew: int) -> None:
    """Each test draws points at random. With a skew above 1, the first points are in far more tests than the last."""
    random = np.random.default_rng(1)
    drawn = np.sort((points * random.random((tests, draws)) ** skew).astype(np.intp))
    test, place = np.nonzero(np.diff(drawn, prepend=-1))
    write_cover(path, test, drawn[test, place], random.integers(1, 101, tests).astype(float))


@cached(".csv")
def results(path: Path, tests: int, cycles: int) -> None:
    """Nightly verdicts. Tests break at their own rates, and stay broken for a few nights."""
    random, names = np.random.default_rng(1), np.arange(tests)
    fragility, seconds, broken = random.beta(0.2, 20, tests), random.lognormal(2, 1.2, tests), np.zeros(tests, bool)
    with path.open("wb") as file:
        file.write(b"test,cycle,date,status,duration\n")
        for cycle in range(cycles):
            broken = random.random(tests) < np.where(broken, 0.6, fragility)
            status = np.where(broken, b"failed", b"passed")
            took = 1 + (seconds * random.lognormal(0, 0.1, tests)).astype(int)
            night = f",{cycle},{np.datetime64('2026-01-01') + cycle},"
            file.write(text("suite_", names // 100, ".test_", names, night, status, ",", took, "\n"))
