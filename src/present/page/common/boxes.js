// The boxes of a flame graph. Children are found on demand, so only what is drawn costs anything.

/**
 * @typedef {object} Weighted A tree with its samples. Arrays are by node.
 * @property {import("./unpack.js").Tree} tree
 * @property {Float64Array} periods With the descendants'.
 * @property {Float64Array} counts
 * @property {Float64Array} selfPeriods
 * @property {Float64Array} selfCounts
 */

export class Box {
  /**
   * @param {number} label -1 for the root.
   * @param {number[]} nodes Those that it stands for.
   * @param {{period: number, count: number, self: number}} amount
   * @param {() => Box[]} findChildren
   */
  constructor(label, nodes, { period, count, self }, findChildren) {
    this.label = label;
    this.nodes = nodes;
    this.period = period;
    this.count = count;
    this.self = self;
    this.findChildren = findChildren;
    /** @type {Box[] | null} */
    this.found = null;
  }

  /** The heaviest first. */
  get children() {
    if (!this.found) {
      this.found = this.findChildren().sort((a, b) => b.period - a.period || a.label - b.label);
    }
    return this.found;
  }
}

/**
 * Some nodes as one box, with all that they call.
 * @param {Weighted} weighted
 * @param {number} label
 * @param {number[]} nodes
 * @returns {Box}
 */
export function calleeBox(weighted, label, nodes) {
  const { tree, periods, counts, selfPeriods } = weighted;
  const amount = { period: 0, count: 0, self: 0 };
  for (const node of nodes) {
    amount.period += periods[node];
    amount.count += counts[node];
    amount.self += selfPeriods[node];
  }
  return new Box(label, nodes, amount, () => {
    /** @type {Map<number, number[]>} */
    const groups = new Map();
    for (const node of nodes) {
      for (let child = node + 1; child < tree.ends[node]; child = tree.ends[child]) {
        const group = groups.get(tree.labels[child]);
        if (!counts[child]) continue;
        if (group) group.push(child);
        else groups.set(tree.labels[child], [child]);
      }
    }
    return [...groups].map(([next, group]) => calleeBox(weighted, next, group));
  });
}

/**
 * Some amounts as one box, with the nodes that lead to them.
 * @param {{tree: import("./unpack.js").Tree, periods: Float64Array, counts: Float64Array}} weighted
 * @param {number} label
 * @param {number[]} origins The nodes whose amounts it holds.
 * @param {number[]} nodes For each of those, the next to show; 0 once there is none.
 * @returns {Box}
 */
export function callerBox(weighted, label, origins, nodes) {
  const { tree, periods, counts } = weighted;
  const amount = { period: 0, count: 0, self: 0 };
  for (const origin of origins) {
    amount.period += periods[origin];
    amount.count += counts[origin];
  }
  return new Box(label, nodes, amount, () => {
    /** @type {Map<number, [number[], number[]]>} */
    const groups = new Map();
    nodes.forEach((node, index) => {
      if (!node) return;
      let group = groups.get(tree.labels[node]);
      if (!group) groups.set(tree.labels[node], (group = [[], []]));
      group[0].push(origins[index]);
      group[1].push(tree.parents[node]);
    });
    return [...groups].map(([next, group]) => callerBox(weighted, next, ...group));
  });
}

/**
 * By node, whether it is marked, or one of its callers or callees is.
 * @param {import("./unpack.js").Tree} tree
 * @param {Float64Array} counts
 * @param {Uint8Array} marks
 * @param {boolean} ofCallers
 */
function spreadMarks({ parents, labels }, counts, marks, ofCallers) {
  const leads = new Uint8Array(labels.length);
  for (let step = 1; step < labels.length; step++) {
    const node = ofCallers ? step : labels.length - step;
    const to = ofCallers ? node : parents[node];
    if (counts[node]) leads[node] |= marks[labels[node]];
    leads[to] |= leads[ofCallers ? parents[node] : node];
  }
  return leads;
}

/**
 * Tells whether a box, or one of those that it leads to, has a marked label.
 * @param {Weighted} weighted
 * @param {Uint8Array} marks By label.
 * @param {boolean} ofCallers
 * @returns {(box: Box) => boolean}
 */
export function matchFinder({ tree, counts }, marks, ofCallers) {
  const leads = spreadMarks(tree, counts, marks, ofCallers);
  return (box) => !!marks[box.label] || box.nodes.some((node) => leads[node]);
}
