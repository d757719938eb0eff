// The flame graph of all samples, and those of one function's callers and callees.
import { calleeBox, callerBox, matchFinder } from "../common/boxes.js";
import { memoized } from "../common/dom.js";
import { FlameGraph } from "../common/flames.js";
import { outermostMarked } from "../common/search.js";
import { counted, percent, periodText } from "../common/words.js";
import { frameColor } from "./colors.js";
import { decimalsFor } from "./functions.js";
import { marksOf } from "./figures.js";
import { ownersIn } from "./paths.js";

/**
 * From the commands down, or from the functions that were running up. Those are billed as in the
 * table, with what was inlined into them.
 * @param {import("./data.js").Profile} profile
 * @param {import("../common/boxes.js").Weighted} weighted
 * @param {boolean} inverted
 */
function rootBox(profile, weighted, inverted) {
  if (!inverted) return calleeBox(weighted, -1, [0]);
  const { tree, selfPeriods: periods, selfCounts: counts } = weighted;
  const owners = ownersIn(profile, tree);
  const origins = [];
  for (let node = 1; node < counts.length; node++) if (counts[node]) origins.push(node);
  return callerBox({ tree, periods, counts }, -1, origins, origins.map((node) => owners[node]));
}

/**
 * @param {import("./data.js").Profile} profile
 * @param {import("../common/boxes.js").Weighted} weighted
 * @param {import("./tally.js").FunctionRow} row
 */
function neighbourBoxes(profile, weighted, row) {
  const { tree, counts } = weighted;
  const marks = /** @type {Uint8Array} */ (marksOf(profile, row.key, ""));
  const nodes = outermostMarked(tree, marks).filter((node) => counts[node]);
  const label = profile.labels.indexOf(row.label);
  const callers = callerBox(weighted, label, nodes, nodes.map((node) => tree.parents[node]));
  return [callers, calleeBox(weighted, label, nodes)];
}

export class Graphs {
  /**
   * @param {import("./data.js").Profile} profile
   * @param {import("./state.js").Change} change
   */
  constructor(profile, change) {
    this.profile = profile;
    this.main = new FlameGraph("flames", (path, skipped) => (
      change({ zoom: path.map(String), skipped })
    ));
    this.neighbours = ["callers", "callees"].map((id, index) => (
      new FlameGraph(id, (zoom, first) => this.openNeighbour(index, zoom, first, change), !index)
    ));
    this.rootBox = memoized(rootBox);
    this.matchFinder = memoized(matchFinder);
    this.neighbourBoxes = memoized(neighbourBoxes);
  }

  /**
   * A frame takes the place of the function; narrow ones spread out first.
   * @param {number} index
   * @param {number[]} zoom
   * @param {number} skipped
   * @param {import("./state.js").Change} change
   */
  openNeighbour(index, zoom, skipped, change) {
    const graph = this.neighbours[index];
    const label = this.profile.labels[zoom[zoom.length - 1]];
    const isMerged = !!graph.cursor && graph.cursor.firstNarrow >= 0;
    if (label && label.func >= 0 && !isMerged) change({ picked: `${label.func}` });
    else if (graph.picture) graph.show({ ...graph.picture, zoom, skipped });
  }

  /**
   * @param {import("./figures.js").Figures} figures
   * @param {import("../common/boxes.js").Box} root
   * @returns {import("../common/flames.js").Picture}
   */
  pictureOf({ state, event, zoomed, whole, zoom }, root) {
    const { profile } = this;
    return {
      root,
      zoom: [],
      skipped: 0,
      marks: null,
      holdsMatch: () => false,
      look: (box) => {
        const label = profile.labels[box.label];
        if (!label) return { name: "all", color: "" };
        const color = frameColor(profile, label, state.coloring === "binary");
        return { name: label.shortName, color };
      },
      describe: ({ label: id, period, count, self }) => {
        const label = profile.labels[id];
        const decimals = decimalsFor(whole.counts[0]);
        const share = percent(period, whole.periods[0], decimals) + (zoom.length ? " of all" : "");
        const amounts = [share, counted(count, "sample"), periodText(event, period)];
        if (self) amounts.push(`self ${percent(self, whole.periods[0], decimals)}`);
        if (zoom.length && period <= zoomed.periods[0]) {
          const ofZoomed = percent(period, zoomed.periods[0], decimalsFor(zoomed.counts[0]));
          amounts.push(`${ofZoomed} of the zoomed frame`);
        }
        if (!label) return ["all", amounts.join(" · ")];
        const inlined = label.inlined && "inlined: its own time counts for its caller";
        const facts = [profile.contexts[label.context].name, label.binary, inlined];
        return [label.name, amounts.join(" · "), facts.filter(Boolean).join(" · ")];
      },
    };
  }

  /** @param {import("./figures.js").Figures} figures */
  showMain(figures) {
    const { state, whole, zoom, marks } = figures;
    this.main.show({
      ...this.pictureOf(figures, this.rootBox(this.profile, whole, state.inverted)),
      zoom,
      skipped: state.skipped,
      marks,
      holdsMatch: marks ? this.matchFinder(whole, marks, state.inverted) : () => false,
    });
  }

  /**
   * @param {import("./figures.js").Figures} figures
   * @param {import("./tally.js").FunctionRow} row
   */
  showNeighbours(figures, row) {
    this.neighbourBoxes(this.profile, figures.zoomed, row).forEach((root, index) => {
      this.neighbours[index].show(this.pictureOf(figures, root));
    });
  }
}
