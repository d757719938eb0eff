// All that the reader has chosen.

export const NO_TIME = { from: -1, to: -1, left: -1, right: -1 };
export const NO_ZOOM = { zoom: /** @type {string[]} */ ([]), skipped: 0 };

export const USUAL_STATE = {
  event: -1, // An index; -1 is the first with samples.
  ...NO_TIME, // The selected time, and the time in view.
  lanes: /** @type {string[]} */ ([]), // "FLAG:VALUE", all with one flag of `report`.
  hidden: /** @type {string[]} */ ([]), // Contexts.
  ...NO_ZOOM, // Labels.
  inverted: false,
  folded: false,

  // These change no figure.
  group: "",
  laneSearch: "",
  moreLanes: 0,
  pane: "graph",
  large: false,
  coloring: "context",
  search: "",
  picked: "", // A function.
  order: "",
  reversed: false,
};

/**
 * @typedef {typeof USUAL_STATE} State
 * @typedef {(changes: Partial<State>, gesture?: string) => void} Change
 * @typedef {{from: number, to: number}} TimeRange Both ends belong to it.
 */

/**
 * @param {import("./data.js").Profile} profile
 * @param {number} from
 * @param {number} to
 * @returns {TimeRange | null}
 */
function validRange({ duration }, from, to) {
  return from >= 0 && from < to && from < duration ? { from, to: Math.min(to, duration) } : null;
}

/**
 * The time in view, and that which the figures are of; null is all of it.
 * @param {import("./data.js").Profile} profile
 * @param {State} state
 */
export function timesOf(profile, { from, to, left, right }) {
  const visible = validRange(profile, left, right);
  const selected = validRange(profile, from, to);
  const whole = { from: 0, to: Math.max(profile.duration, 1) };
  return { visible: visible || whole, selected, range: selected || visible };
}

/**
 * @param {import("./data.js").Profile} profile
 * @param {State} state
 */
export function eventOf({ events, tracks }, { event }) {
  const hasSamples = (/** @type {{id: number}} */ { id }) => tracks.some((t) => t.event === id);
  return events[event] || events.find(hasSamples) || events[0];
}

/**
 * The changes that undo the narrowest of the choices.
 * @param {State} state
 * @returns {Partial<State>}
 */
export function widened(state) {
  if (state.search || state.picked || state.laneSearch) {
    return { search: "", picked: "", laneSearch: "" };
  }
  return state.zoom.length || state.skipped ? NO_ZOOM : { ...NO_TIME, lanes: [], hidden: [] };
}
