#!/usr/bin/env python3
"""Follows one file through real revisions, and compares where its points went with what `git diff` says.

A Verilog file needs Verilator, and a Python file coverage.py. Nothing is run: they only list the points.
"""

import argparse
import csv
import re
import subprocess
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

# A point's line, and its record in a coverage file.
Points = list[tuple[int, str]]
INSERT = re.compile(r'__vlCoverInsert\(.*?, "(.*?)", (\d+), (\d+), "(.*?)", "(.*?)", "(.*?)", "(.*?)"\);')


def output(*words: object, folder: Path) -> str:
    return subprocess.run(list(map(str, words)), cwd=folder, check=True, capture_output=True, text=True).stdout


def points_of(source: Path, top: str | None) -> Points:
    if source.suffix == ".py":
        from coverage import Coverage  # type: ignore[import-not-found,unused-ignore]

        return [(line, f"DA:{line},1\n") for line in Coverage(data_file=None).analysis(str(source))[1]]
    with tempfile.TemporaryDirectory() as build:
        flags = ["--cc", "--coverage-line", "-Wno-fatal", "--Mdir", build, *(["--top-module", top] if top else [])]
        output("verilator", *flags, source.name, folder=source.parent)
        found = {call for file in Path(build).glob("*.cpp") for call in INSERT.findall(file.read_text())}
    key = "C '\1f\2{}\1l\2{}\1n\2{}\1h\2TOP{}\1page\2{}\1o\2{}' 1\n"
    return sorted({(int(call[1]), key.format(*call)) for call in found})


def new_lines(diff: str, count: int) -> dict[int, int]:
    """For each old line that a diff keeps, its new number."""
    kept: dict[int, int] = {}
    line, offset = 1, 0
    for start, deleted, added in re.findall(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@", diff, re.MULTILINE):
        first = int(start) + (deleted == "0")
        kept |= {old: old + offset for old in range(line, first)}
        line, offset = first + int(deleted or 1), offset + int(added or 1) - int(deleted or 1)
    return kept | {old: old + offset for old in range(line, count + 1)}


def followed(args: argparse.Namespace, clone: Path, builds: list[tuple[str, Points]], git: bool) -> list[int | None]:
    """For each point of the first build, the line that seedplan finds it on in the second."""
    with tempfile.TemporaryDirectory() as scratch:
        store = ("--store", Path(scratch, "store.db"))
        for night, (revision, points) in enumerate(builds):
            text, run = "".join(record for _, record in points), Path(scratch, f"{night}/t/{night}")
            run.mkdir(parents=True)
            whole = f"SF:{args.file}\n{text}end_of_record\n" if text[0] == "D" else f"# SystemC::Coverage-3\n{text}"
            (run / "coverage").write_text(whole)
            flags = ("--cycle", night, *store, *(("--revision", revision) if git else ()))
            output(args.binary, "import", run.parents[1], *flags, folder=clone if git else Path(scratch))
        output(args.binary, "export", "tables", *store, folder=Path(scratch))
        tables = sorted(Path(scratch, "tables").glob("build-*.csv"))
        old, new = ([name for name in next(csv.reader(tables[at].open())) if ":" in name] for at in (0, -1))
    return [int(re.findall(r":(\d+)", name)[0]) if name in new else None for name in old]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("file", help="its path in the repository")
    parser.add_argument("--top", help="the top module of a Verilog file")
    parser.add_argument("--revisions", type=int, default=20)
    parser.add_argument("--binary", type=lambda path: Path(path).resolve(), default="target/release/seedplan")
    args = parser.parse_args()
    log = ("git", "log", "--first-parent", "--format=%H", f"-{args.revisions + 1}", "--", args.file)
    with tempfile.TemporaryDirectory() as scratch:
        clone, builds = Path(scratch), []
        output("git", "clone", "--quiet", "--shared", args.repository.resolve(), ".", folder=clone)
        for revision in reversed(output(*log, folder=clone).split()):
            (clone / args.file).write_text(output("git", "show", f"{revision}:{args.file}", folder=clone))
            builds.append((revision, points_of(clone / args.file, args.top)))
        for git in (True, False):
            tally = Counter[str]()
            for (before, old), (after, new) in pairwise(builds):
                diff = output("git", "diff", "-U0", "-w", before, after, "--", args.file, folder=clone)
                truth, listed = new_lines(diff, old[-1][0]), {line for line, _ in new}
                found = followed(args, clone, [(before, old), (after, new)], git)
                for (line, _), now in zip(old, found, strict=True):
                    if truth.get(line) in listed:
                        tally["kept" if now == truth[line] else "wrong" if now else "lost"] += 1
                        tally["of those, on a line that moved"] += truth[line] != line
                    else:
                        tally["changed, and inherited" if now else "changed, and dropped"] += 1
            print("With git:" if git else "Without:", dict(sorted(tally.items())))


if __name__ == "__main__":
    main()
