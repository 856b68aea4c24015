"""Checks two claims of `seedplan report` on fresh seeds: its default proposal, and its guesses for points never hit."""

import base64
import csv
import json
import subprocess
import tempfile
import zlib
from pathlib import Path

import numpy as np
from pools import Floats, Pool, parser

SHOWN = 5


def between(text: str, start: str, end: str) -> str:
    return text.split(start, 1)[1].split(end, 1)[0]


def judge(binary: Path, pool: Pool, first: int, folder: Path) -> list[float]:
    """The share saved, the coverage of the proposal over today's, and the hit rates of guesses and of any test."""
    history, report = folder / "runs.csv", folder / "report.html"
    today = np.full(len(pool.tests), SHOWN)
    pool.write_history(history, first, today)
    subprocess.run([binary, "report", history, "-o", report], check=True, capture_output=True)
    html = report.read_text()
    rates: Floats = pool.unpacked()[:, pool.fresh(first, SHOWN)].mean(axis=1)

    rows = csv.DictReader(base64.b64decode(between(html, "text/csv;base64,", '"')).decode().splitlines())
    plan = pool.plan_in({"tests": [{"test": row["test"], "runs": int(row["runs"])} for row in rows]})
    planned, present = ((1 - ((1 - rates) ** runs[:, None]).prod(axis=0)).sum() for runs in (plan, today))

    packed = between(html.split('id="point-list"')[1], 'octet-stream">', "<")
    columns = json.loads(zlib.decompress(base64.b64decode(packed)))["columns"]
    cells = zip(*([column["labels"][code] for code in column["codes"]] for column in columns), strict=True)
    holes = [(pool.tests.index(row[4]), int(row[0][1:])) for row in cells if row[1] == "never hit"]
    tests, points = np.array(holes).T
    saved = 1 - (plan @ pool.cost) / (today @ pool.cost)
    return [saved, planned / present - 1, rates[tests, points].mean(), rates[:, points].mean()]


def main() -> None:
    args = parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for pool in args.pools:
            trials = np.array([judge(args.binary, pool, first, Path(folder)) for first in args.first])
            saved, _, guess, any_test = trials.mean(axis=0)
            print(
                f"{pool.name}: saves {saved:.0%}, covers {trials[:, 1].min():+.2%} to {trials[:, 1].max():+.2%} "
                f"beside today; a guess hits its point {guess / any_test:.1f} times as often as the average test"
            )


if __name__ == "__main__":
    main()
