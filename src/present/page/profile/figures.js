// From the state to the figures. Each step is taken again only if what it depends on has changed.
import { memoized } from "../common/dom.js";
import { matcherOf } from "../common/search.js";
import { chosenLanes } from "./lanes.js";
import { foldRecursion, nodesWithin, ownersIn } from "./paths.js";
import { eventOf, timesOf } from "./state.js";
import { functionRows, sumSamples, weigh } from "./tally.js";

/**
 * @typedef {object} Selection The state, checked against the profile.
 * @property {import("./state.js").State} state
 * @property {import("./data.js").SampledEvent} event
 * @property {import("./state.js").TimeRange} visible
 * @property {import("./state.js").TimeRange | null} selected
 * @property {import("./state.js").TimeRange | null} range
 * @property {ReturnType<typeof chosenLanes>} lanes
 * @property {number} hiddenContexts
 * @property {string[] | null} keptContexts Null if none is hidden.
 * @property {boolean} hidesIdle
 * @property {number[]} zoom
 */

/** @typedef {ReturnType<ReturnType<typeof figuresOf>>} Figures */

/** @param {import("./data.js").Profile} profile */
function selector(profile) {
  const present = [...new Set(profile.samples.contexts)].sort((a, b) => a - b);
  const lanes = memoized((/** @type {string} */ keys) => chosenLanes(profile, JSON.parse(keys)));
  const zoom = memoized((/** @type {string} */ path) => {
    const labels = path ? path.split(",").map(Number) : [];
    return labels.every((label) => profile.labels[label]) ? labels : [];
  });
  return (/** @type {import("./state.js").State} */ state) => {
    // Idle is more than a context: it has the interrupts that hit it, and idle threads.
    const names = present.map((id) => profile.contexts[id].name);
    const kept = names.filter((name) => name === "idle" || !state.hidden.includes(name));
    const hidden = kept.length ? present.filter((_, at) => !kept.includes(names[at])) : [];
    return /** @type {Selection} */ ({
      state,
      event: eventOf(profile, state),
      ...timesOf(profile, state),
      lanes: lanes(JSON.stringify(state.lanes)),
      hiddenContexts: hidden.reduce((bits, id) => bits | (1 << id), 0),
      keptContexts: hidden.length ? kept : null,
      hidesIdle: state.hidden.includes("idle"),
      zoom: zoom(state.zoom.join()),
    });
  };
}

/** @param {import("./data.js").Profile} profile */
function filterMaker(profile) {
  return memoized((
    /** @type {number} */ event,
    /** @type {boolean[] | null} */ chosen,
    /** @type {boolean} */ hidesIdle,
    /** @type {number} */ hiddenContexts,
    /** @type {Uint8Array | null} */ nodes,
  ) => ({
    tracks: Uint8Array.from(profile.tracks, (track, id) => (
      Number(track.event === event && (!chosen || chosen[id]) && !(hidesIdle && track.isIdle))
    )),
    hiddenContexts,
    nodes,
  }));
}

/**
 * @param {import("./data.js").Profile} profile
 * @param {Float64Array} weights
 */
function summer(profile, weights) {
  const room = [weights, ...[0, 1].map(() => new Float64Array(profile.nodeCount))];
  return memoized((
    /** @type {import("./tally.js").Filter} */ filter,
    /** @type {number} */ from,
    /** @type {number} */ to,
  ) => sumSamples(profile, filter, { from, to }, room));
}

/**
 * The labels of the picked function, or else those that the search finds; null for neither.
 * @param {import("./data.js").Profile} profile
 * @param {string} picked
 * @param {string} query
 */
export function marksOf({ labels }, picked, query) {
  const matches = query && matcherOf(query);
  if (picked) return Uint8Array.from(labels, ({ func }) => Number(`${func}` === picked));
  return matches ? Uint8Array.from(labels, ({ name }) => Number(matches(name))) : null;
}

/** @param {import("./data.js").Profile} profile */
export function figuresOf(profile) {
  const plain = { tree: profile.tree, nodeOf: null };
  const owners = ownersIn(profile, profile.tree);
  const select = selector(profile);
  const [folded, within, rows, marks] =
    [memoized(foldRecursion), memoized(nodesWithin), memoized(functionRows), memoized(marksOf)];
  const [filterOf, laneFilterOf] = [filterMaker(profile), filterMaker(profile)];
  const weights = new Float64Array(profile.sampleCount);
  const sumsOf = summer(profile, weights);
  // Choosing a lane leaves these as they are.
  /** @type {(...inputs: unknown[]) => {periods: Float64Array | null}} */
  const laneSums = memoized(() => ({ periods: null }));
  const [weighZoomed, weighWhole] = [memoized(weigh), memoized(weigh)];

  return (/** @type {import("./state.js").State} */ state) => {
    const selection = select(state);
    const { event, lanes, hidesIdle, hiddenContexts, visible } = selection;
    const shape = state.folded ? folded(profile) : plain;
    const nodes = within(profile, shape, selection.zoom, state.inverted);
    const { from, to } = selection.range || visible;
    const filter = filterOf(event.id, lanes.tracks, hidesIdle, hiddenContexts, nodes);
    const sums = sumsOf(filter, from, to);
    // The timeline also shows the lanes and the times that are not chosen.
    const laneFilter = laneFilterOf(event.id, null, hidesIdle, hiddenContexts, nodes);
    const isAll = !lanes.keys.size && !selection.selected;
    const ofLanes = laneSums(laneFilter, visible.from, visible.to);
    ofLanes.periods = ofLanes.periods ||
      (isAll ? sums : sumSamples(profile, laneFilter, visible, [weights])).trackPeriods;
    const zoomed = weighZoomed(plain, sums, nodes);
    return {
      ...selection,
      sums,
      laneFilter,
      lanePeriods: ofLanes.periods,
      zoomed,
      whole: nodes || state.folded ? weighWhole(shape, sums, null) : zoomed,
      rows: rows(profile, zoomed, owners),
      marks: marks(profile, state.picked, state.search.trim()),
    };
  };
}
