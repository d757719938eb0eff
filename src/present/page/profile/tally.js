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

// The loops over all samples and nodes are small functions, which a browser compiles at once.

/**
 * Sets what each sample counts for: its period, the part of a wait, or -1 if it is left out.
 * @param {Profile} profile
 * @param {Filter} filter
 * @param {TimeRange} range
 * @param {Float64Array} weights
 */
function weighSamples(profile, { tracks: wanted, hiddenContexts }, range, weights) {
  const { contexts } = profile.samples;
  const [first, end, last] = samplesReaching(profile, range);
  weights.fill(-1);
  keepSamples(profile.samples, wanted, hiddenContexts, first, last, weights);
  if (!profile.spreadsWaits) return;
  const lasting = lastingContexts(profile);
  for (let i = first; i < last; i++) {
    if (weights[i] >= 0 && (lasting >> contexts[i]) & 1) weights[i] = waitWithin(profile, i, range);
    else if (i >= end) weights[i] = -1;
    if (i >= end && !weights[i]) weights[i] = -1;
  }
}

/**
 * @param {import("./data.js").Samples} samples
 * @param {Uint8Array} wanted
 * @param {number} hiddenContexts
 * @param {number} first
 * @param {number} last
 * @param {Float64Array} weights
 */
function keepSamples({ tracks, periods, contexts }, wanted, hiddenContexts, first, last, weights) {
  for (let i = first; i < last; i++) {
    weights[i] = wanted[tracks[i]] && !((hiddenContexts >> contexts[i]) & 1) ? periods[i] : -1;
  }
}

/**
 * @param {import("./data.js").Samples} samples
 * @param {Float64Array} weights
 * @param {Record<string, Float64Array>} sums
 */
function sumByNode({ byNode: { samples, nodes, counts } }, weights, { selfPeriods, selfCounts }) {
  for (let i = 0; i < samples.length; i++) {
    const weight = weights[samples[i]];
    if (weight < 0) continue;
    selfPeriods[nodes[i]] += weight;
    selfCounts[nodes[i]] += counts[i];
  }
}

/**
 * @param {import("./data.js").Samples} samples
 * @param {Float64Array} weights
 * @param {Uint8Array | null} within
 * @param {Record<string, Float64Array>} sums
 */
function sumWithin({ tracks, nodes, rows, counts, contexts }, weights, within, sums) {
  const { rowPeriods, rowCounts, contextPeriods, trackPeriods } = sums;
  for (let i = 0; i < weights.length; i++) {
    if (weights[i] < 0 || (within && !within[nodes[i]])) continue;
    trackPeriods[tracks[i]] += weights[i];
    contextPeriods[contexts[i]] += weights[i];
    rowPeriods[rows[i]] += weights[i];
    rowCounts[rows[i]] += counts[i];
  }
}

/**
 * The sums by node leave `filter.nodes` aside, so that a zoomed graph knows its whole.
 * @param {Profile} profile
 * @param {Filter} filter
 * @param {TimeRange} range
 * @param {Float64Array[]} room Arrays to write over, as new ones cost more than the sums: one by
 * sample, and two by node. Without the latter, the sums by node are empty.
 */
export function sumSamples(profile, filter, range, [weights, ...byNode]) {
  const [selfPeriods, selfCounts] = [0, 1].map((at) => (byNode[at] || new Float64Array()).fill(0));
  const rowCount = profile.listings.reduce((all, listing) => all + listing.rows.length, 1);
  const sums = {
    selfPeriods,
    selfCounts,
    rowPeriods: new Float64Array(rowCount),
    rowCounts: new Float64Array(rowCount),
    contextPeriods: new Float64Array(profile.contexts.length),
    trackPeriods: new Float64Array(profile.tracks.length),
  };
  weighSamples(profile, filter, range, weights);
  if (byNode.length) sumByNode(profile.samples, weights, sums);
  sumWithin(profile.samples, weights, filter.nodes, sums);
  return sums;
}

/**
 * @param {Uint32Array} parents
 * @param {Float64Array} own
 */
function withDescendants(parents, own) {
  const sums = own.slice();
  for (let node = parents.length - 1; node > 0; node--) sums[parents[node]] += sums[node];
  return sums;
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
  const [periods, counts] = [selfPeriods, selfCounts].map((own) => withDescendants(parents, own));
  return { tree, periods, counts, selfPeriods, selfCounts };
}

/**
 * @param {Weighted} weighted
 * @param {Uint32Array} owners
 * @param {Int32Array} funcs By label, from 1.
 * @param {number} funcCount
 */
function sumByLabel({ tree, periods, counts, selfPeriods, selfCounts }, owners, funcs, funcCount) {
  const { labels, ends } = tree;
  const selves = new Float64Array(funcs.length);
  const [totals, samples] = [selves.slice(), selves.slice()];
  // A recursive function counts once: at its outermost node, which covers the nodes up to here.
  const coveredTo = new Uint32Array(funcCount);
  for (let node = 1; node < labels.length; node = counts[node] ? node + 1 : ends[node]) {
    if (node >= coveredTo[funcs[labels[node]]]) {
      totals[labels[node]] += periods[node];
      coveredTo[funcs[labels[node]]] = ends[node];
    }
    selves[labels[owners[node]]] += selfPeriods[node];
    samples[labels[owners[node]]] += selfCounts[node];
  }
  return [selves, totals, samples];
}

/**
 * @param {Profile} profile
 * @param {Weighted} weighted Of the profile's own tree.
 * @param {Uint32Array} owners
 * @returns {FunctionRow[]} The largest total first.
 */
export function functionRows({ labels }, weighted, owners) {
  const funcs = Int32Array.from(labels, (label) => label.func + 1);
  const funcCount = funcs.reduce((most, func) => Math.max(most, func), 0) + 1;
  const [selves, totals, counts] = sumByLabel(weighted, owners, funcs, funcCount);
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
