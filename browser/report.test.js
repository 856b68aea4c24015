import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { nameOf, regression, suite } from "./design.js";
import { EXAMPLE, POOL, SCRATCH, column, launch, open, report, seedplan, sortBy } from "./harness.js";

const browser = await launch();
after(() => browser.close());
// A plan for coverage puts enough points at risk to fill several pages.
const example = report("example.html", EXAMPLE, "--optimize", "coverage");

/**
 * A test of one report, which also must not log, throw or request anything.
 * @type {(name: string, path: () => string, check: (page: import("./harness.js").Page) => Promise<void>, options?: object) => void}
 */
function inPage(name, path, check, options) {
  test(name, async () => {
    const { page, trouble } = await open(browser, path(), options);
    await check(page);
    assert.deepEqual(trouble, []);
    await page.close();
  });
}

/** @type {(cells: string[]) => number[]} */
const numbers = (cells) => cells.map((cell) => parseFloat(cell.replaceAll(",", "").replace("−", "-")));
/** @type {(page: import("./harness.js").Page, table: string) => Promise<number>} */
const rowsOf = async (page, table) => numbers([(await page.textContent(`#${table} [role=status]`)).split(" ")[2]])[0];
/** @type {(page: import("./harness.js").Page) => Promise<number>} */
const overhang = (page) => page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth);
const PHONE = { viewport: { width: 320, height: 700 } };

inPage("the first screen answers four questions, and charts have a text", () => report("pool.html", POOL), async (page) => {
  assert.deepEqual(await page.locator(".card h2").allTextContents(), ["Proposed", "Saved", "Lost", "How sure"]);
  const cards = await page.locator(".cards").boundingBox();
  assert.ok(cards.y + cards.height < 600);
  assert.ok((await page.locator("figure").count()) > 2);
  assert.equal(await page.getByRole("img", { name: /figures follow/ }).count(), await page.locator("figure").count());
});

inPage("tables sort by value, from the keyboard too", () => example, async (page) => {
  await sortBy(page, "tests", "Change");
  const changes = numbers(await column(page, "tests", "Change"));
  assert.deepEqual(changes, changes.toSorted((a, b) => b - a));
  assert.ok(changes[0] > 0 && changes.at(-1) < 0);
  await page.keyboard.press("Enter");
  assert.deepEqual(numbers(await column(page, "tests", "Change")), changes.toReversed());
  assert.equal(await page.textContent("#tests [aria-sort=ascending]"), "Change");
});

inPage("points are searched and filtered beyond the first page", () => example, async (page) => {
  await page.fill("#point-list input", "C_JALR jump.raw");
  assert.match((await column(page, "point-list", "Point")).join(), /^v_user[^,]*c_jalr\.jump\.raw[^,]*$/);
  assert.deepEqual(await column(page, "point-list", "Best test"), ["jump_stress"]);
  await page.fill("#point-list input", "([");
  assert.deepEqual(await column(page, "point-list", "Point"), []);
  await page.fill("#point-list input", "");
  await page.selectOption("#point-list select", "at risk");
  await page.click("#point-list .more");
  assert.deepEqual(await column(page, "point-list", "Standing"), Array(45).fill("at risk"));
  assert.equal(await rowsOf(page, "point-list"), numbers([await page.textContent(".card:nth-child(3) strong")])[0]);
});

inPage("the hierarchy folds, sorts, and narrows the points", () => example, async (page) => {
  const [scopes, points] = [await column(page, "scopes", "Scope"), numbers(await column(page, "scopes", "Points"))];
  const row = page.locator("#scopes tbody tr", { hasText: "tb › fcov" });
  await row.locator(".pick").click();
  assert.ok((await column(page, "point-list", "Point")).every((name) => name.endsWith("TOP.tb.fcov")));
  assert.equal(await rowsOf(page, "point-list"), points[scopes.indexOf("tb › fcov")]);
  await page.click("#point-list .scope");
  await column(page, "point-list", "Point");
  assert.equal(await rowsOf(page, "point-list"), 9956);

  await row.locator(".toggle").press("Enter");
  assert.ok((await column(page, "scopes", "Scope")).length < scopes.length);
  await page.keyboard.press("Enter");
  assert.deepEqual(await column(page, "scopes", "Scope"), scopes);
  await sortBy(page, "scopes", "Net points");
  assert.deepEqual((await column(page, "scopes", "Scope")).slice(0, 2), ["TOP", "top › cpu"]);
});

inPage("the plan can be saved, and read back", () => example, async (page) => {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click(".download a")]);
  await download.saveAs(join(SCRATCH, "plan.csv"));
  const { runs } = JSON.parse(seedplan("evaluate", EXAMPLE, "--plan", "plan.csv", "--json"));
  assert.equal(String(runs), await page.textContent(".card strong"));
});

inPage("without scripts, the first rows are there", () => example, async (page) => {
  assert.equal((await column(page, "tests", "Test")).length, 40);
  assert.equal(await page.isVisible("#tests input"), false);
}, { javaScriptEnabled: false });

inPage("a phone does not scroll sideways", () => example, async (page) => assert.equal(await overhang(page), 0), PHONE);

inPage("dark mode is dark, and paper is white and wide enough", () => example, async (page) => {
  const paper = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  assert.equal(await paper(), "rgb(21, 23, 27)");
  await page.emulateMedia({ media: "print" });
  assert.equal(await paper(), "rgb(255, 255, 255)");
  assert.equal(await overhang(page), 0);
}, { colorScheme: "dark", viewport: { width: 672, height: 1000 } });

const HOSTILE = ["</script><script>alert(1)</script>", "<img src=x onerror=alert(2)>", `"'><b>&amp;{{ x }}`, "<!--<script>"];
const NAMES = [...HOSTILE, "__proto__", "wide".repeat(200)];

/** @returns {string} */
function hostile() {
  const cell = (text) => `"${text.replaceAll('"', '""')}"`;
  const rows = NAMES.flatMap((name, test) =>
    [0, 1, 2].map((seed) => [cell(name), seed, ...NAMES.map((_, point) => Number((test * seed + point) % 3 === 0))]));
  writeFileSync(join(SCRATCH, "hostile.csv"), [["test", "seed", ...NAMES.map((name) => cell(`${name}.c:1`))], ...rows].join("\n"));
  return report("hostile.html", "hostile.csv", "--title", `</title>${HOSTILE[0]}`);
}

inPage("names stay text", hostile, async (page) => {
  assert.equal(await page.title(), `</title>${HOSTILE[0]}`);
  for (const act of [() => {}, () => sortBy(page, "tests", "Test").then(() => sortBy(page, "point-list", "Point"))]) {
    await act();
    assert.deepEqual((await column(page, "tests", "Test")).sort(), NAMES.toSorted());
    assert.deepEqual((await column(page, "point-list", "Point")).sort(), NAMES.map((name) => `${name}.c:1`).sort());
  }
  await page.locator("#scopes .pick", { hasText: "<img" }).click();
  assert.deepEqual(await column(page, "point-list", "Point"), [`${HOSTILE[1]}.c:1`]);
  assert.equal(await page.locator("img, b, script:not([type])").count(), 0);
  assert.equal(await overhang(page), 0);
}, PHONE);

test("the policy stops any other script, and any load", async () => {
  const [path, added] = [join(SCRATCH, "edited.html"), "<script>document.title = 'ran'</script><img src='picture.svg'>"];
  writeFileSync(join(SCRATCH, "picture.svg"), "<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'/>");
  writeFileSync(path, readFileSync(example, "utf8").replace("<main>", added));
  const { page, trouble } = await open(browser, path);
  assert.equal(await page.title(), "Regression report");
  assert.equal(await page.locator("img").evaluate((image) => image.naturalWidth), 0);
  assert.equal(trouble.filter((message) => message.includes("Content Security Policy")).length, 2);
  await page.close();
});

inPage("20,000 tests can be searched", () => report("suite.html", suite(20_000)), async (page) => {
  await page.fill("#tests input", "test_19999");
  assert.deepEqual(await column(page, "tests", "Test"), ["test_19999"]);
});

inPage("a million points open within 2 s, and can be searched", () => report("million.html", regression(4, 2, 1e6), "--estimator", "raw"), async (page) => {
  assert.ok((await page.evaluate(() => performance.getEntriesByType("navigation")[0].loadEventStart)) < 2000);
  await page.fill("#point-list input", "signal_62499[7]:1->0");
  assert.deepEqual(await column(page, "point-list", "Point"), [nameOf(999_999)]);
});
