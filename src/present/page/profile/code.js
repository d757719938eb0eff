// One function's source lines and instructions, with their shares of the selected samples.
import { byId, make } from "../common/dom.js";
import { barCell } from "../common/table.js";
import { grouped, percent } from "../common/words.js";

/**
 * @typedef {{row: import("./data.js").CodeRow, period: number, count: number}} WeighedRow
 * @typedef {{heading?: string, period?: number, count?: number, cells?: string[]}} Line
 */

const CONTEXT_LINES = 3;

/**
 * The code of an inlined function lies in those that hold it.
 * @param {import("./data.js").Profile} profile
 * @param {import("./figures.js").Figures} figures
 * @param {import("./data.js").Label} label
 */
function codeOf({ listings }, { sums }, label) {
  /** @type {WeighedRow[]} */
  const rows = [];
  let [number, whyNoCode] = [0, ""];
  for (const listing of listings) {
    for (const row of listing.rows) {
      number++;
      if (label.inlined ? row[4] !== label.name : listing.func !== label.func) continue;
      rows.push({ row, period: sums.rowPeriods[number], count: sums.rowCounts[number] });
      whyNoCode = listing.whyNoCode || whyNoCode;
    }
  }
  return { rows, whyNoCode };
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * @param {WeighedRow[]} rows
 * @returns {Line[]}
 */
function instructionLines(rows) {
  return rows.flatMap(({ row: [address, code, file, line, , followsGap], period, count }) => [
    ...(followsGap ? [{ cells: ["", "⋯"] }] : []),
    { period, count, cells: [address, code || "", file ? `${baseName(file)}:${line}` : ""] },
  ]);
}

/**
 * The sampled lines and those around them, by file, the heaviest file first.
 * @param {import("./data.js").Profile} profile
 * @param {WeighedRow[]} rows
 * @returns {Line[]}
 */
function sourceLines({ sources }, rows) {
  /** @type {Map<string, {period: number, lines: Map<number, {period: number, count: number}>}>} */
  const files = new Map();
  const texts = new Map(Object.entries(sources));
  for (const { row: [, , path, number], period, count } of rows.filter((row) => row.count)) {
    const file = files.get(path || "") || { period: 0, lines: new Map() };
    const line = file.lines.get(number) || { period: 0, count: 0 };
    file.lines.set(number, { period: line.period + period, count: line.count + count });
    file.period += period;
    files.set(path || "", file);
  }
  return [...files].sort(([, a], [, b]) => b.period - a.period).flatMap(([path, { lines }]) => {
    const text = texts.get(path) || {};
    const isNear = (/** @type {number} */ number) => (
      [...lines.keys()].some((sampled) => Math.abs(sampled - number) <= CONTEXT_LINES)
    );
    const around = Object.keys(text).map(Number).filter(isNear);
    const numbers = [...new Set([...lines.keys(), ...around])];
    const lacksText = path && !numbers.some((number) => number in text);
    const heading = path ? `${path}${lacksText ? " (its text is not in this page)" : ""}`
      : "Without lines; build with -g to have them";
    return [{ heading }, ...numbers.sort((a, b) => a - b).flatMap((number, at) => [
      ...(at && !lacksText && number > numbers[at - 1] + 1 ? [{ cells: ["", "⋯"] }] : []),
      { ...lines.get(number), cells: [path ? `${number}` : "", text[number] || ""] },
    ])];
  });
}

/**
 * @param {Line} line
 * @param {number} whole
 * @param {number} peak
 */
function makeLine({ heading, period = 0, count = 0, cells = [] }, whole, peak) {
  if (heading) return make("p", "code-heading", heading);
  const share = count ? barCell(percent(period, whole), period / peak) : "";
  const [place, text, origin = ""] = cells;
  return make(
    "div",
    "code-line",
    make("span", "share", share),
    make("span", "count", count ? grouped(count) : ""),
    make("span", "place", place),
    make("span", "text", text),
    make("span", "origin", origin),
  );
}

/**
 * @param {import("./data.js").Profile} profile
 * @param {import("./figures.js").Figures} figures
 * @param {import("./tally.js").FunctionRow} row
 */
export function showCode(profile, figures, { key, label, samples }) {
  const { pane } = figures.state;
  const { rows, whyNoCode } = codeOf(profile, figures, label);
  const lines = pane === "source" ? sourceLines(profile, rows) : instructionLines(rows);
  if (pane === "code" && whyNoCode) lines.unshift({ heading: `No instructions: ${whyNoCode}.` });
  if (!rows.some(({ count }) => count)) {
    const heading = samples || label.inlined
      ? "The page holds the code of the 100 busiest functions of a recording. " +
        "`cleanperf annotate` shows any."
      : "No sample in this selection fell in this function itself. Its callees have them.";
    lines.unshift({ heading });
  }
  const peak = lines.reduce((most, { period }) => Math.max(most, period || 0), 0);
  const listing = byId("code");
  listing.replaceChildren(...lines.map((line) => makeLine(line, figures.zoomed.periods[0], peak)));
  const hottest = /** @type {HTMLElement} */ (
    listing.children[lines.findIndex(({ period }) => period === peak)]
  );
  if (listing.dataset.shown !== pane + key) {
    listing.scrollTop = hottest ? hottest.offsetTop - listing.clientHeight / 2 : 0;
  }
  listing.dataset.shown = pane + key;
}
