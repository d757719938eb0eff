// Adds up samples. Shares are of periods, as in `report`.

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {import("./state.js").TimeRange} TimeRange
 * @typedef {import("../common/boxes.js").Weighted} Weighted
 */

/**
 * @typedef {object} Filter
 * @property {Uint8Array} tracks Whether each counts.
 * @property {number} hiddenContexts A bit for each.
 * @property {Uint8Array | null} nodes Likewise; see nodesWithin().
 */

/**
 * @typedef {object} FunctionRow
 * @property {string} key
 * @property {string} name
 * @property {import("./data.js").Label} label The one under which it did the most.
 * @property {number} self With what was inlined into it; 0 for an inlined function.
 * @property {number} total
 * @property {number} samples Of `self`.
 */

/**
 * The samples that can reach into a range: a wait's time is its end, which may lie far beyond.
 * @param {Profile} profile
 * @param {TimeRange} range
 * @returns {number[]} The first, the end of those within it, and the end of those to look at.
 */
export function samplesReaching({ samples: { times }, spreadsWaits }, { from, to }) {
  const [first, end] = [from, Math.floor(to) + 1].map((time) => {
    let low = 0;
    for (let high = times.length; low < high;) {
      const middle = (low + high) >>> 1;
      if (times[middle] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  });
  return [first, end, spreadsWaits ? times.length : end];
}

/**
 * A bit for each context whose samples last as long as their periods.
 * @param {Profile} profile
 */
export function lastingContexts({ contexts, spreadsWaits }) {
  return contexts.reduce((bits, { isWait }, id) => bits | (+(isWait && spreadsWaits) << id), 0);
}

/**
 * How much of a wait lies within a range, in nanoseconds.
 * @param {Profile} profile
 * @param {number} sample
 * @param {TimeRange} range
 */
export function waitWithin({ samples: { times, periods } }, sample, { from, to }) {
  const before = from > 0 ? Math.max(0, periods[sample] - (times[sample] - from) * 1000) : 0;
  return Math.max(0, periods[sample] - before - Math.max(0, times[sample] - to) * 1000);
}

/**
 * The sums by node leave `filter.nodes` aside, so that a zoomed graph knows its whole.
 * @param {Profile} profile
 * @param {Filter} filter
 * @param {TimeRange} range
 */
export function sumSamples(profile, filter, range) {
  const { tracks, nodes, rows, periods, counts, contexts } = profile.samples;
  const [first, end, last] = samplesReaching(profile, range);
  const lasting = lastingContexts(profile);
  const rowCount = profile.listings.reduce((sum, listing) => sum + listing.rows.length, 1);
  const [selfPeriods, selfCounts] = [0, 1].map(() => new Float64Array(profile.nodeCount));
  const [rowPeriods, rowCounts] = [0, 1].map(() => new Float64Array(rowCount));
  const contextPeriods = new Float64Array(profile.contexts.length);
  const trackPeriods = new Float64Array(profile.tracks.length);
  const { tracks: wanted, hiddenContexts, nodes: within } = filter;
  for (let i = first; i < last; i++) {
    const bit = 1 << contexts[i];
    if (!wanted[tracks[i]] || hiddenContexts & bit) continue;
    const period = lasting & bit ? waitWithin(profile, i, range) : periods[i];
    if (i >= end && !(lasting & bit && period)) continue;
    selfPeriods[nodes[i]] += period;
    selfCounts[nodes[i]] += counts[i];
    if (within && !within[nodes[i]]) continue;
    trackPeriods[tracks[i]] += period;
    contextPeriods[contexts[i]] += period;
    rowPeriods[rows[i]] += period;
    rowCounts[rows[i]] += counts[i];
  }
  return { selfPeriods, selfCounts, rowPeriods, rowCounts, contextPeriods, trackPeriods };
}

/**
 * @param {import("./paths.js").Shape} shape
 * @param {{selfPeriods: Float64Array, selfCounts: Float64Array}} sums By the profile's node.
 * @param {Uint8Array | null} within Which of those count.
 * @returns {Weighted}
 */
export function weigh({ tree, nodeOf }, sums, within) {
  const { parents } = tree;
  const [selfPeriods, selfCounts] = [sums.selfPeriods, sums.selfCounts].map((amounts) => {
    if (!nodeOf && !within) return amounts;
    const moved = new Float64Array(parents.length);
    for (let node = 0; node < amounts.length; node++) {
      if (!within || within[node]) moved[nodeOf ? nodeOf[node] : node] += amounts[node];
    }
    return moved;
  });
  const [periods, counts] = [selfPeriods.slice(), selfCounts.slice()];
  for (let node = parents.length - 1; node > 0; node--) {
    periods[parents[node]] += periods[node];
    counts[parents[node]] += counts[node];
  }
  return { tree, periods, counts, selfPeriods, selfCounts };
}

/**
 * @param {Profile} profile
 * @param {Weighted} weighted Of the profile's own tree.
 * @param {Uint32Array} owners
 * @returns {FunctionRow[]} The largest total first.
 */
export function functionRows({ tree, labels, nodeCount }, weighted, owners) {
  const funcs = Int32Array.from(labels, (label) => label.func + 1);
  const [selves, totals, counts] = [0, 1, 2].map(() => new Float64Array(labels.length));
  // A recursive function counts once: at its outermost node, which covers the nodes up to here.
  const coveredTo = new Uint32Array(funcs.reduce((most, func) => Math.max(most, func), 0) + 1);
  for (let node = 1; node < nodeCount; node = weighted.counts[node] ? node + 1 : tree.ends[node]) {
    const label = tree.labels[node];
    if (node >= coveredTo[funcs[label]]) {
      totals[label] += weighted.periods[node];
      coveredTo[funcs[label]] = tree.ends[node];
    }
    selves[tree.labels[owners[node]]] += weighted.selfPeriods[node];
    counts[tree.labels[owners[node]]] += weighted.selfCounts[node];
  }

  /** @type {Map<number, FunctionRow>} */
  const rows = new Map();
  const used = [...labels.keys()].filter((id) => funcs[id] && (totals[id] || counts[id]));
  for (const id of used.sort((a, b) => totals[b] - totals[a])) {
    const label = labels[id];
    const row = rows.get(label.func) ||
      { key: `${label.func}`, name: label.name, label, self: 0, total: 0, samples: 0 };
    row.self += selves[id];
    row.total += totals[id];
    row.samples += counts[id];
    rows.set(label.func, row);
  }
  return [...rows.values()];
}
