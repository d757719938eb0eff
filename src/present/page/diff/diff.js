// The page of a comparison. compare/page.c writes its data.
import { Address } from "../common/address.js";
import { calleeBox, matchFinder } from "../common/boxes.js";
import { byId, followValue, isDark, make, memoized, offerChoice } from "../common/dom.js";
import { showChoice, showText, showValue } from "../common/dom.js";
import { FlameGraph } from "../common/flames.js";
import { matcherOf } from "../common/search.js";
import { startPage } from "../common/shell.js";
import { nameCell, Table } from "../common/table.js";
import { periodText } from "../common/words.js";

/**
 * @typedef {[before: number, after: number, change: number, margin: number | null, shade: number,
 *   percent: string]} Difference Its shade is 0 unless it is significant.
 * @typedef {{key: string, name: string, shortName: string, binary: string,
 *   difference: Difference}} ComparedRow
 */

/**
 * @typedef {object} ComparedEvent
 * @property {string} name
 * @property {boolean} isTime
 * @property {Difference} total
 * @property {[name: string, binary: string, difference: Difference][]} rows
 * @property {(string | null)[]} shortRows
 * @property {string[]} names By label.
 * @property {(string | null)[]} shortNames
 * @property {[depth: number, label: number, difference: Difference][]} nodes Depth first.
 */

const USUAL_COMPARISON = {
  event: 0,
  side: "after",
  zoom: /** @type {string[]} */ ([]),
  skipped: 0,
  search: "",
  picked: "",
  order: "change",
  reversed: false,
};

/**
 * @param {ComparedEvent} event
 * @param {number} period
 */
function signedText(event, period) {
  return `${period < 0 ? "−" : "+"}${periodText(event, Math.abs(period))}`;
}

/**
 * @param {ComparedEvent} event
 * @param {Difference} difference
 */
function intervalText(event, [, , change, margin]) {
  return `${signedText(event, change)} ± ${margin === null ? "?" : periodText(event, margin)}`;
}

/** @param {Difference} difference */
function verdictOf([, , , , shade, percent]) {
  return shade ? percent : "no significant change";
}

/** @param {number} shade */
function shadeColor(shade) {
  const strength = Math.abs(shade);
  const lightness = (isDark() ? 78 : 89) - (isDark() ? 18 : 27) * strength;
  return shade ? `hsl(${shade > 0 ? 4 : 214}, ${60 + 30 * strength}%, ${lightness}%)` : "";
}

/**
 * @param {ComparedEvent} event
 * @param {string} side
 * @returns {import("../common/boxes.js").Weighted}
 */
function weighSide({ nodes }, side) {
  const [parents, labels, ends] = [0, 1, 2].map(() => new Uint32Array(nodes.length));
  /** @type {number[]} */
  const path = [];
  nodes.forEach(([depth, label], node) => {
    for (const ended of path.splice(depth)) ends[ended] = node;
    [parents[node], labels[node], ends[node]] = [path[depth - 1] || 0, label, nodes.length];
    path.push(node);
  });
  const periods = Float64Array.from(nodes, ([, , [before, after]]) => (
    (side === "after" ? 0 : before) + (side === "before" ? 0 : after)
  ));
  const none = new Float64Array(nodes.length);
  const tree = { parents, labels, ends };
  return { tree, periods, counts: periods, selfPeriods: none, selfCounts: none };
}

/**
 * @param {ComparedEvent} event
 * @param {string} picked A name.
 * @param {string} query
 */
function marksIn({ names }, picked, query) {
  if (picked) return Uint8Array.from(names, (name) => Number(name === picked));
  const matches = query && matcherOf(query);
  return matches ? Uint8Array.from(names, (name) => Number(matches(name))) : null;
}

class ComparisonPage {
  /**
   * @param {{title: string, preface: string | null, notes: string[], events: ComparedEvent[]}} data
   * @param {() => void} drawSoon
   */
  constructor({ title, preface, notes, events }, drawSoon) {
    const address = (this.address = new Address(USUAL_COMPARISON, drawSoon));
    this.events = events;
    this.weighSide = memoized(weighSide);
    this.marksIn = memoized(marksIn);
    this.graph = new FlameGraph("flames", (path, skipped) => (
      address.change({ zoom: path.map(String), skipped })
    ));
    this.table = new Table(
      this.columns(),
      (order, reversed) => address.change({ order, reversed }),
      (picked) => address.change({ picked }),
    );
    byId("title").textContent = title;
    byId("preface").textContent = preface;
    byId("notes").append(...notes.map((note) => make("p", "", note)));
    byId("event").append(...events.map(({ name }, index) => new Option(name, `${index}`)));
    byId("event").toggleAttribute("disabled", events.length < 2);
    followValue("event", (index) => address.change({ ...USUAL_COMPARISON, event: Number(index) }));
    followValue("search", (search) => address.change({ search, picked: "" }, "search"));
    offerChoice("side", (side) => address.change({ side }));
    byId("unzoom").onclick = () => address.change({ zoom: [], skipped: 0 });
  }

  get event() {
    return this.events[this.address.state.event] || this.events[0];
  }

  /** @returns {import("../common/table.js").Column<ComparedRow>[]} */
  columns() {
    const sides = ["Before", "After"].map((title, side) => ({
      key: title.toLowerCase(),
      title,
      className: "count",
      cell: (/** @type {ComparedRow} */ row) => (
        [periodText(this.event, Number(row.difference[side]))]
      ),
      compare: (/** @type {ComparedRow} */ a, /** @type {ComparedRow} */ b) => (
        Number(b.difference[side]) - Number(a.difference[side])
      ),
    }));
    /** @param {ComparedRow} row */
    const size = ({ difference }) => (difference[4] ? Math.abs(difference[2]) : 0);
    return [...sides, {
      key: "change",
      title: "Change, 95% interval",
      className: "interval",
      cell: ({ difference }) => {
        const verdict = make("b", "verdict", difference[4] ? difference[5] : "");
        verdict.style.background = shadeColor(difference[4]);
        return [intervalText(this.event, difference), verdict];
      },
      compare: (a, b) => size(b) - size(a),
    }, {
      key: "name",
      title: "Function",
      className: "function",
      cell: ({ shortName, name, binary }) => (
        [make("div", "cell", nameCell(shortName, `${name}\n${binary}`))]
      ),
      compare: (a, b) => a.name.localeCompare(b.name),
    }];
  }

  back() {
    this.address.back();
  }

  widen() {
    const { search, picked } = this.address.state;
    this.address.change(search || picked ? { search: "", picked: "" } : { zoom: [], skipped: 0 });
  }

  draw() {
    const { event, address: { state } } = this;
    const matches = matcherOf(state.search.trim());
    const rows = event.rows.map(([name, binary, difference], index) => (
      { key: `${index}`, name, shortName: event.shortRows[index] || name, binary, difference }
    ));
    showValue("event", `${this.events.indexOf(event)}`);
    showText("before", periodText(event, event.total[0]));
    showText("after", periodText(event, event.total[1]));
    showText("change", `${intervalText(event, event.total)}, ${verdictOf(event.total)}`);
    showValue("search", state.search);
    showText("matched", matches ? "" : "Not a regular expression");
    showChoice("side", state.side);
    byId("back").setAttribute("aria-disabled", `${!this.address.steps()}`);
    byId("unzoom").setAttribute("aria-disabled", `${!state.zoom.length && !state.skipped}`);
    this.table.show(rows.filter(({ name }) => !matches || matches(name)), state);
    this.drawGraph((rows.find(({ key }) => key === state.picked) || { name: "" }).name);
  }

  /** @param {string} picked */
  drawGraph(picked) {
    const { event, address: { state } } = this;
    const weighted = this.weighSide(event, state.side);
    const marks = this.marksIn(event, picked, state.search.trim());
    this.graph.show({
      root: calleeBox(weighted, -1, [0]),
      zoom: state.zoom.map(Number),
      skipped: state.skipped,
      marks,
      holdsMatch: marks ? matchFinder(weighted, marks, false) : () => false,
      look: ({ label, nodes: [node] }) => {
        const [, , difference] = event.nodes[node];
        return {
          name: event.shortNames[label] || event.names[label] || "all",
          color: shadeColor(difference[4]),
          note: difference[4] ? intervalText(event, difference) : "",
        };
      },
      describe: ({ label, nodes: [node] }) => {
        const [, , difference] = event.nodes[node];
        return [
          event.names[label] || "all",
          `${periodText(event, difference[0])} to ${periodText(event, difference[1])}`,
          `${intervalText(event, difference)}, ${verdictOf(difference)}`,
        ];
      },
    });
  }
}

startPage((data, drawSoon) => new ComparisonPage(data.json(), drawSoon));
