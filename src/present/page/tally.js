// Adds up the samples that the reader has selected. Shares are of periods, as in `report`.

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {{from: number, to: number}} TimeRange Both ends belong to it.
 */

/**
 * @typedef {object} Filter
 * @property {import("./data.js").SampledEvent} event
 * @property {TimeRange | null} range
 * @property {import("./lanes.js").Lane | null} lane
 * @property {number} hiddenContexts A bit for each.
 */

/**
 * @typedef {object} Tally Arrays are by node, unless they say otherwise.
 * @property {Float64Array} selfPeriods
 * @property {Float64Array} periods With the descendants'.
 * @property {Uint32Array} selfCounts
 * @property {Uint32Array} counts
 * @property {Float64Array} contextPeriods By context, hidden ones too.
 * @property {Float64Array} trackPeriods By track, of all samples in the range.
 */

/**
 * @typedef {object} FunctionRow
 * @property {import("./data.js").Label} label The one under which it did the most.
 * @property {number} self With what was inlined into it; 0 for an inlined function.
 * @property {number} total
 * @property {number} samples Of `self`.
 */

/**
 * The samples in a range, as indexes: from the first up to, but without, the second.
 * @param {Profile} profile
 * @param {TimeRange} range
 */
function samplesIn({ samples: { times } }, { from, to }) {
  return [from, Math.floor(to) + 1].map((time) => {
    let low = 0;
    for (let high = times.length; low < high;) {
      const middle = (low + high) >>> 1;
      if (times[middle] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  });
}

/**
 * The samples that can reach into a range: a wait's time is its end, which may lie far beyond.
 * @param {Profile} profile
 * @param {TimeRange} range
 * @returns {number[]} The first, the end of those within it, and the end of those to look at.
 */
export function samplesReaching(profile, range) {
  const [first, end] = samplesIn(profile, range);
  const hasWaits = profile.events.some((event) => event.hasWaits);
  return [first, end, hasWaits ? profile.samples.times.length : end];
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
 * @param {Profile} profile
 * @param {Filter} filter
 * @returns {Tally}
 */
export function tallyOf(profile, { event, range, lane, hiddenContexts }) {
  const { tracks, nodes, periods: samplePeriods, contexts } = profile.samples;
  const span = range || { from: 0, to: Infinity };
  const [first, end, last] = samplesReaching(profile, span);
  const waits = Uint8Array.from(profile.contexts, (context) => Number(context.isWait));
  const wanted = Uint8Array.from(profile.tracks, (track) => Number(track.event === event.id));
  if (lane) wanted.fill(0);
  for (const track of lane ? lane.tracks : []) wanted[track] = 1;

  const selfPeriods = new Float64Array(profile.nodeCount);
  const selfCounts = new Uint32Array(profile.nodeCount);
  const contextPeriods = new Float64Array(profile.contexts.length);
  const trackPeriods = new Float64Array(profile.tracks.length);
  for (let i = first; i < last; i++) {
    const period = waits[contexts[i]] ? waitWithin(profile, i, span) : samplePeriods[i];
    if (i >= end && !(waits[contexts[i]] && period)) continue;
    trackPeriods[tracks[i]] += period;
    if (!wanted[tracks[i]]) continue;
    contextPeriods[contexts[i]] += period;
    if ((hiddenContexts >> contexts[i]) & 1) continue;
    selfPeriods[nodes[i]] += period;
    selfCounts[nodes[i]]++;
  }

  const { parents } = profile.tree;
  const periods = selfPeriods.slice();
  const counts = selfCounts.slice();
  for (let node = profile.nodeCount - 1; node > 0; node--) {
    periods[parents[node]] += periods[node];
    counts[parents[node]] += counts[node];
  }
  return { selfPeriods, periods, selfCounts, counts, contextPeriods, trackPeriods };
}

/**
 * The period of the samples that have a marked label anywhere in their stack.
 * @param {Profile} profile
 * @param {Tally} tally
 * @param {Uint8Array} marks By label.
 */
export function markedPeriod({ tree, nodeCount }, tally, marks) {
  let period = 0;
  for (let node = 1; node < nodeCount;) {
    const isMarked = marks[tree.labels[node]];
    if (isMarked) period += tally.periods[node];
    node = isMarked ? tree.ends[node] : node + 1;
  }
  return period;
}

/**
 * @param {Profile} profile
 * @param {Tally} tally
 * @returns {FunctionRow[]}
 */
export function functionRows({ tree, labels, nodeCount }, tally) {
  const funcs = Int32Array.from(labels, (label) => label.func + 1);
  const inlined = Uint8Array.from(labels, (label) => Number(label.inlined));
  const [selves, totals, counts] = [0, 1, 2].map(() => new Float64Array(labels.length));
  // A recursive function counts once: at its outermost node, which covers the nodes up to here.
  const coveredTo = new Uint32Array(funcs.reduce((most, func) => Math.max(most, func), 0) + 1);
  for (let node = 1; node < nodeCount; node = tally.counts[node] ? node + 1 : tree.ends[node]) {
    const label = tree.labels[node];
    if (node >= coveredTo[funcs[label]]) {
      totals[label] += tally.periods[node];
      coveredTo[funcs[label]] = tree.ends[node];
    }
    if (!tally.selfCounts[node]) continue;
    let owner = node;
    while (inlined[tree.labels[owner]]) owner = tree.parents[owner];
    selves[tree.labels[owner]] += tally.selfPeriods[node];
    counts[tree.labels[owner]] += tally.selfCounts[node];
  }

  /** @type {Map<number, FunctionRow>} */
  const rows = new Map();
  const used = [...labels.keys()].filter((id) => funcs[id] && (totals[id] || counts[id]));
  for (const id of used.sort((a, b) => totals[b] - totals[a])) {
    const row = rows.get(funcs[id]) || { label: labels[id], self: 0, total: 0, samples: 0 };
    row.self += selves[id];
    row.total += totals[id];
    row.samples += counts[id];
    rows.set(funcs[id], row);
  }
  return [...rows.values()];
}
