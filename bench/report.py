"""Checks the guesses of `seedplan report` for points never hit, on fresh seeds."""

import base64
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
    """The hit rates of its guesses, and of any test."""
    history, report = folder / "runs.csv", folder / "report.html"
    today = np.full(len(pool.tests), SHOWN)
    pool.write_history(history, first, today)
    subprocess.run([binary, "report", history, "-o", report], check=True, capture_output=True)
    html = report.read_text()
    rates: Floats = pool.unpacked()[:, pool.fresh(first, SHOWN)].mean(axis=1)

    packed = between(html.split('id="point-list"')[1], 'octet-stream">', "<")
    columns = json.loads(zlib.decompress(base64.b64decode(packed)))["columns"]
    cells = zip(*([column["labels"][code] for code in column["codes"]] for column in columns), strict=True)
    holes = [(pool.tests.index(row[4]), int(row[0][1:])) for row in cells if row[1] == "never hit"]
    tests, points = np.array(holes).T
    return [rates[tests, points].mean(), rates[:, points].mean()]


def main() -> None:
    args = parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for pool in args.pools:
            trials = np.array([judge(args.binary, pool, first, Path(folder)) for first in args.first])
            guess, any_test = trials.mean(axis=0)
            print(f"{pool.name}: a guess hits its point {guess / any_test:.1f} times as often as the average test")


if __name__ == "__main__":
    main()
