"""Generated files in every format that seedplan reads. A report has `units` of 200 points, and `%d` for each count."""

import gzip
import os
import sqlite3
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from inputs import Regression, cached, text, wide_runs

LINES = range(1, 201)
Lines = Iterator[str]


def verilator(units: int) -> Lines:
    yield "# SystemC::Coverage-3"
    for unit, line in ((unit, line) for unit in range(units) for line in LINES):
        fields = {
            "f": f"rtl/unit_{unit}.sv",
            "l": line,
            "n": 3,
            "page": f"v_line/unit_{unit}",
            "o": "if",
            "h": "TOP.dut",
        }
        yield "C '" + "".join(f"\x01{key}\x02{value}" for key, value in fields.items()) + "' %d"


def lcov(units: int) -> Lines:
    for unit in range(units):
        yield f"TN:\nSF:/home/ci/project/src/module_{unit}.c"
        yield from (f"FN:{line},function_{unit}_{line}" for line in LINES[::20])
        yield from (f"FNDA:%d,function_{unit}_{line}" for line in LINES[::20])
        yield from (f"BRDA:{line},0,{arm},%d" for line in LINES[::5] for arm in (0, 1))
        yield from (f"DA:{line},%d" for line in LINES)
        yield "end_of_record"


def cobertura(units: int) -> Lines:
    """As coverage.py writes it."""
    yield '<?xml version="1.0" ?>\n<coverage version="7"><packages><package name="project"><classes>'
    for unit in range(units):
        yield f'\t\t\t\t<class name="module_{unit}.py" filename="project/module_{unit}.py"><methods/><lines>'
        for line in LINES:
            branches = "" if line % 5 else ' branch="true" condition-coverage="50%% (1/2)"'
            yield f'\t\t\t\t\t\t<line number="{line}" hits="%d"{branches}/>'
        yield "\t\t\t\t</lines></class>"
    yield "</classes></package></packages></coverage>"


def jacoco(units: int) -> Lines:
    """As JaCoCo writes it: without indentation, and with a method for every ten lines."""
    kinds = ("INSTRUCTION", "BRANCH", "LINE", "COMPLEXITY", "METHOD")
    counters = "".join(f'<counter type="{kind}" missed="1" covered="2"/>' for kind in kinds)
    yield '<report name="project"><package name="org/example/project">'
    for unit in range(units):
        methods = (f'<method name="m{n}" desc="()V" line="{n}">{counters}</method>' for n in LINES[::10])
        yield f'<class name="org/example/project/Module{unit}">{"".join(methods)}{counters}</class>'
        arms = ((line, int(line % 5 == 0)) for line in LINES)
        lines = (f'<line nr="{line}" mi="2" ci="%d" mb="{arm}" cb="{arm}"/>' for line, arm in arms)
        yield f'<sourcefile name="Module{unit}.java">{"".join(lines)}{counters}</sourcefile>'
    yield "</package></report>"


def ucis(units: int) -> Lines:
    """As pyvsc writes it."""
    yield '<UCIS>\n  <instanceCoverages name="top">\n    <covergroupCoverage>\n      <cgInstance name="bus_cg">'
    for unit in range(units):
        yield f'        <coverpoint name="cp_{unit}" key="0">\n          <options weight="1" at_least="1"/>'
        for value in LINES:
            yield f'          <coverpointBin name="value[{value}]" type="bins" key="0">'
            yield '            <range from="-1" to="-1">\n              <contents coverageCount="%d"/>'
            yield "            </range>\n          </coverpointBin>"
        yield "        </coverpoint>"
    yield "</cgInstance></covergroupCoverage></instanceCoverages></UCIS>"


def cocotb_xml(units: int) -> Lines:
    yield '<top abs_name="top" size="1" coverage="1" cover_percentage="40.0">'
    for unit in range(units):
        yield f'  <cp{unit} size="{len(LINES)}" abs_name="top.cp{unit}" weight="1" at_least="1">'
        yield from (f'    <bin{n} bin="({n}, True)" hits="%d" abs_name="top.cp{unit}.bin{n}" />' for n in LINES)
        yield f"  </cp{unit}>"
    yield "</top>"


def cocotb_yaml(units: int) -> Lines:
    yield f"top:\n  cover_percentage: 40.0\n  size: {units * len(LINES)}"
    for unit in range(units):
        yield f"top.cp{unit}:\n  at_least: 1\n  bins:_hits:"
        yield from (f"    ({n}, True): %d" for n in LINES)
        yield f"  size: {len(LINES)}\n  weight: 1"


def questa(units: int) -> Lines:
    yield "Coverage Report by instance with details\n=== Instance: /top\nCovergroup Coverage:"
    for unit in range(units):
        yield f"{f' TYPE /top/cg_{unit}':54}50.00%%        100          -    Uncovered"
        yield f"{'    Coverpoint value':54}50.00%%        100          -    Uncovered"
        yield from (f"{f'        bin value[{n}]':54}%d          1          -    Covered" for n in LINES)
    yield "Total Coverage By Instance (filtered view): 50.00%%"


def urg(units: int) -> Lines:
    for unit in range(units):
        yield f"Group : top::cg_{unit}\n\nVARIABLE EXPECTED UNCOVERED COVERED PERCENT GOAL WEIGHT AT LEAST"
        yield f"value    {len(LINES)} 0 {len(LINES)} 100.00 100 1 1\n\n--------\nSummary for Variable value"
        yield "Covered bins\nNAME       COUNT AT LEAST"
        yield from (f"value[{n}] 1%d     1" for n in LINES)
        yield "\n====="


def go(units: int) -> Lines:
    yield "mode: count"
    yield from (f"example.com/project/unit{unit}.go:{n}.2,{n}.40 1 %d" for unit in range(units) for n in LINES)


def afl(units: int) -> Lines:
    return (f"{3 * edge:06}:1%d" for edge in range(units * len(LINES)))


def junit(units: int) -> Lines:
    """As pytest writes it, with 50 cases a unit, one failure in a hundred and no captured output."""
    trace = "&gt;       assert result == expected\nE       AssertionError\n" * 20
    yield '<testsuites name="pytest tests"><testsuite name="pytest" timestamp="2026-01-31T18:30:00+00:00">'
    for case in range(50 * units):
        start = f'<testcase classname="tests.test_module_{case // 50}" name="test_some_behaviour[{case}-True]"'
        yield f'{start} time="0.%d"' + (" />" if case % 100 else f'><failure message="no">{trace}</failure></testcase>')
    yield "</testsuite></testsuites>"


# Each format of a file for each run: its file's name, and its lines.
REPORTS: dict[str, tuple[str, Callable[[int], Lines]]] = {
    "Verilator": ("coverage.dat", verilator),
    "LCOV": ("lcov.info", lcov),
    "Cobertura": ("coverage.xml", cobertura),
    "JaCoCo": ("jacoco.xml", jacoco),
    "UCIS": ("ucis.xml", ucis),
    "cocotb XML": ("coverage.xml", cocotb_xml),
    "cocotb YAML": ("coverage.yml", cocotb_yaml),
    "Questa": ("report.txt", questa),
    "urg": ("grpinfo.txt", urg),
    "Go": ("cover.out", go),
    "AFL": ("map", afl),
    "JUnit": ("junit.xml", junit),
}
# Further runs are links to these, which saves gigabytes and reads no faster.
DISTINCT_RUNS = 20


@cached("")
def reports(folder: Path, name: str, runs: int, units: int) -> None:
    """`<test>/<seed>/<file>` for every run."""
    file, lines = REPORTS[name]
    template, random = ("\n".join(lines(units)) + "\n").encode(), np.random.default_rng(1)
    paths, slots = [folder / f"test_{run % 4}" / str(run) / file for run in range(runs)], template.count(b"%d")
    for run, path in enumerate(paths):
        path.parent.mkdir(parents=True)
        if run < DISTINCT_RUNS:
            counts = random.exponential(50, slots) * (random.random(slots) < 0.4)
            path.write_bytes(template % tuple(counts.astype(int).tolist()))
        else:
            os.link(paths[run % DISTINCT_RUNS], path)


@cached(".db")
def coverage_py(path: Path, regression: Regression) -> None:
    """Lines, with a context for each run."""
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            CREATE TABLE coverage_schema (version); INSERT INTO coverage_schema VALUES (7);
            CREATE TABLE meta (key, value); CREATE TABLE file (id INTEGER PRIMARY KEY, path);
            CREATE TABLE context (id INTEGER PRIMARY KEY, context);
            CREATE TABLE line_bits (file_id, context_id, numbits); CREATE TABLE arc (file_id, context_id, fromno, tono);
        """)
        files = range(regression.points // len(LINES))
        database.executemany("INSERT INTO file VALUES (?, ?)", ((file, f"project/module_{file}.py") for file in files))
        for context, (test, seed, _, counts) in enumerate(regression.runs()):
            database.execute("INSERT INTO context VALUES (?, ?)", (context, f"tests/test_{test}.py::test_{seed}|run"))
            bits = np.packbits(counts.reshape(len(files), -1) > 0, axis=1, bitorder="little")
            rows = ((file, context, b"\0" + bits[file].tobytes()) for file in files if bits[file].any())
            database.executemany("INSERT INTO line_bits VALUES (?, ?, ?)", rows)


@cached(".csv")
def long_runs(path: Path, regression: Regression) -> None:
    with path.open("wb") as file:
        file.write(b"test,seed,point,count\n")
        for test, seed, _, counts in regression.runs():
            hit = np.flatnonzero(counts)
            file.write(text(f"test_{test},{seed},top.unit_", hit // 100, ".bin_", hit, ",", counts[hit], "\n"))


@cached(".csv.gz")
def gzipped_runs(path: Path, regression: Regression) -> None:
    path.write_bytes(gzip.compress(wide_runs(regression).read_bytes(), 1))


@cached(".xlsx")
def workbook(path: Path, regression: Regression) -> None:
    """A wide table on one sheet, which has room for 16,384 columns."""
    spreadsheet, document = "http://schemas.openxmlformats.org/spreadsheetml/2006/main", "officeDocument"
    links = f"http://schemas.openxmlformats.org/{document}/2006/relationships"
    link = '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    link += f'<Relationship Id="r" Type="{links}/%s" Target="%s"/></Relationships>'
    word = '<c t="inlineStr"><is><t>%s</t></is></c>'
    names = ["test", "seed", *(f"bin_{point}" for point in range(min(regression.points, 2_000)))]
    rows = ["".join(word % name for name in names).encode()]
    for test, seed, _, counts in regression.runs():
        rows.append(
            (word % f"test_{test}").encode() + text("<c><v>", np.append(seed, counts)[: len(names) - 1], "</v></c>")
        )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("_rels/.rels", link % (document, "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", link % ("worksheet", "runs.xml"))
        sheets = '<sheets><sheet name="Runs" sheetId="1" r:id="r"/></sheets>'
        book.writestr("xl/workbook.xml", f'<workbook xmlns="{spreadsheet}" xmlns:r="{links}">{sheets}</workbook>')
        cells = b"".join(b"<row>" + row + b"</row>" for row in rows).decode()
        book.writestr("xl/runs.xml", f'<worksheet xmlns="{spreadsheet}"><sheetData>{cells}</sheetData></worksheet>')


# Each flow's list: its file's name, and what stands before its tests, for each of them, and after them.
LISTS = {
    "riscv-dv": ("testlist.yaml", "", "- test: test_%d\n  iterations: 10\n  gen_opts: >\n    +instr_cnt=10000\n", ""),
    "CORE-V": ("regress.yaml", "name: nightly\ntests:\n", "  test_%d:\n    build: core\n    num: 10\n", ""),
    "dvsim": ("sim_cfg.hjson", "{\n  tests: [\n", "    {\n      name: test_%d\n      reseed: 10\n    }\n", "  ]\n}\n"),
    "vManager": ("nightly.vsif", "group g {\n", "  test test_%d { sv_seed: random; count: 10; };\n", "};\n"),
}


@cached("")
def test_list(folder: Path, flow: str, tests: int) -> None:
    file, head, entry, tail = LISTS[flow]
    folder.mkdir()
    (folder / file).write_text(head + "".join(entry % test for test in range(tests)) + tail)
