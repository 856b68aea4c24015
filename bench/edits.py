"""Times a year of nights on a design that is edited every day, and long lists of waivers."""

import os
import random
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from measure import Setting, Table, duration

FILES, LINES, TESTS, SEEDS = 50, 1000, 4, 1
NIGHTS = int(os.environ.get("BENCH_NIGHTS", "365"))


@dataclass
class Line:
    """A source line with two points: a signal's toggles, or the branches of an `if`."""

    number: int
    column: int
    signal: str | None
    rate: float


class Design:
    """100,000 points in Verilator's format, half of them toggles."""

    def __init__(self) -> None:
        self.random, self.signals = random.Random(1), 0
        self.files = [self.new_lines(LINES, 0) for _ in range(FILES)]

    def new_lines(self, count: int, after: int) -> list[Line]:
        lines = []
        for _ in range(count):
            after, self.signals = after + self.random.randint(1, 3), self.signals + 1
            signal = f"sig{self.signals}" if self.random.random() < 0.5 else None
            rate = self.random.choice([0, 1, 1, self.random.random() ** 3])
            lines.append(Line(after, self.random.randint(1, 8), signal, rate))
        return lines

    def edit(self) -> None:
        """In five files, deletes ten lines with points and writes ten others elsewhere."""
        for lines in self.random.sample(self.files, 5):
            cut, at = (self.random.randrange(1, len(lines) - 21) for _ in range(2))
            self.replace(lines, slice(cut, cut + 10), [])
            self.replace(lines, slice(at, at), self.new_lines(10, lines[at - 1].number))

    @staticmethod
    def replace(lines: list[Line], old: slice, new: list[Line]) -> None:
        offset = (new or lines[: old.start])[-1].number - lines[old.stop - 1].number
        for line in lines[old.stop :]:
            line.number += offset
        lines[old] = new

    def template(self, workspace: str) -> "Template":
        records, rates = ["# SystemC::Coverage-3\n"], []
        for index, lines in enumerate(self.files):
            for line in lines:
                page = "toggle" if line.signal else "branch"
                place = f"\1f\2{workspace}/rtl/m{index}.sv\1l\2{line.number}\1n\2{line.column}"
                for label in (f"{line.signal}:0->1", f"{line.signal}:1->0") if line.signal else ("if", "else"):
                    records.append(f"C '{place}\1page\2v_{page}/m{index}\1o\2{label}\1h\2TOP.m{index}' 0\n")
                    rates.append(line.rate)
        return Template(records, rates)


class Template:
    """One build's coverage file, whose counts are filled in for each run."""

    def __init__(self, records: list[str], rates: list[float]) -> None:
        self.text = np.frombuffer("".join(records).encode(), np.uint8).copy()
        self.counts, self.rates = np.flatnonzero(self.text == ord("\n"))[1:] - 1, np.array(rates)

    def write_night(self, folder: Path, night: int) -> None:
        draw = np.random.default_rng(night)
        for test in range(TESTS):
            for seed in range(night * SEEDS, (night + 1) * SEEDS):
                is_hit = draw.random(len(self.rates)) < self.rates
                self.text[self.counts] = ord("0") + is_hit * draw.integers(1, 10, len(is_hit))
                (folder / f"t{test}/{seed}").mkdir(parents=True)
                self.text.tofile(folder / f"t{test}/{seed}/coverage.dat")


def import_night(setting: Setting, template: Template, store: Path, night: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        template.write_night(Path(folder), night)
        words = [str(setting.binary), "import", ".", "--cycle", f"n{night}", "--store", str(store)]
        start = time.perf_counter()
        subprocess.run(words, cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - start


def year(setting: Setting) -> Table:
    yield [f"{NIGHTS} nights of {TESTS * SEEDS} runs", "Unchanged", "Edited, in a new workspace each night", "Ratio"]
    design = Design()
    unchanged = design.template("/ci/build-0")
    with tempfile.TemporaryDirectory() as folder:
        stores, imports = [Path(folder, "unchanged.db"), Path(folder, "edited.db")], []
        for night in range(NIGHTS):
            templates = (unchanged, design.template(f"/ci/build-{night}"))
            imports.append([import_night(setting, *pair, night) for pair in zip(templates, stores, strict=True)])
            design.edit()
        plans = [setting.seedplan("plan", "--store", store, "--runs", 100).seconds for store in stores]
        for name, (before, after) in (("`import`, median", np.median(imports, axis=0)), ("`plan`", plans)):
            yield [name, duration(before), duration(after), f"{after / before:.2f}"]
        before, after = (store.stat().st_size / 2**20 for store in stores)
        yield ["Store", f"{before:.1f} MB", f"{after:.1f} MB", f"{after / before:.2f}"]


def waivers(setting: Setting) -> Table:
    yield ["Waivers with wildcards", "`summary` of 100,000 points"]
    with tempfile.TemporaryDirectory() as folder:
        runs, table = Path(folder, "runs"), Path(folder, "waivers.csv")
        Design().template("/ci").write_night(runs, 0)
        for count in (0, 5, 5000):
            table.write_text("point,reason\n" + "".join(f"v_toggle*|sig{7 * n}:*|TOP.*,tied\n" for n in range(count)))
            yield [f"{count:,}", duration(setting.seedplan("summary", runs, "--waivers", table).seconds)]
