"""Times a process, and formats figures for a Markdown table."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

# A command is repeated until this many seconds have gone, and its best time counts: other work only adds time.
PATIENCE = 0.4
MOST_REPEATS = 12
# A part of the benchmark yields the rows of its table, headings first.
Table = Iterator[list[object]]
# Fills the folder that a process starts in.
Prepare = Callable[[Path], object] | None


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    output: bytes

    @property
    def answer(self) -> Any:
        return json.loads(self.output)


def once(*argv: object, prepare: Prepare = None) -> Measured:
    """The whole process, started in a fresh folder. Its peak memory is known if it leaves a file `peak` there."""
    with tempfile.TemporaryDirectory() as folder:
        if prepare:
            prepare(Path(folder))
        words, peak, start = list(map(str, argv)), Path(folder, "peak"), time.perf_counter()
        done = subprocess.run(words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        seconds = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(f"`{' '.join(words)[:300]}` failed: {done.stderr.decode()[-1000:]}")
        return Measured(seconds, int(peak.read_text()) / 1024 if peak.exists() else 0, done.stdout)


def measure(*argv: object, prepare: Prepare = None) -> Measured:
    """The best of some repeats, with the peak memory of the first."""
    # Linux counts a parent's memory into its child's peak, so a small process must stand between.
    runs = [once("time", "--format=%M", "--output=peak", *argv, prepare=prepare)]
    while len(runs) < MOST_REPEATS and sum(run.seconds for run in runs) < PATIENCE:
        runs.append(once(*argv, prepare=prepare))
    return min(runs)._replace(megabytes=runs[0].megabytes)


@dataclass
class Setting:
    """What the benchmark was given."""

    binary: Path
    library: Path
    sizes: list[int]
    regression: Path | None
    covers: Path | None

    def seedplan(self, command: str, *words: object, prepare: Prepare = None) -> Measured:
        as_json = [] if command in ("export", "report") else ["--json"]
        return measure(self.binary, command, *as_json, *words, prepare=prepare)

    def library_seconds(self, *words: object, prepare: Prepare = None) -> float:
        """One job of `examples/timed.rs`, by its own clock."""
        return float(measure(self.library, *words, prepare=prepare).output)


def duration(seconds: float) -> str:
    if seconds >= 0.9995:
        return f"{seconds:.{1 if seconds >= 10 else 2}f} s"
    return f"{1000 * seconds:.{0 if seconds >= 0.01 else 1}f} ms"


def ratio(theirs: float, ours: float) -> str:
    return f"{theirs / ours:.{0 if theirs >= 10 * ours else 1}f}×"


def share(part: float) -> str:
    return f"{part:.{1 if part >= 0.01 else 3}%}"
