// Groups tracks into the timeline's lanes, and counts each lane's samples along the time axis.
import { grouped } from "../common/words.js";
import { lastingContexts, samplesReaching, waitWithin } from "./tally.js";

/**
 * @typedef {object} Lane
 * @property {string} key "FLAG:VALUE", or "" for one that holds all that has no lane of its own.
 * @property {string} name
 * @property {string} id
 * @property {number[]} tracks
 * @property {number} period
 */

/**
 * @typedef {object} Grouping
 * @property {string} title
 * @property {string} flag Of `report`.
 * @property {(track: import("./data.js").Track) => string | number | null} value Null for none.
 * @property {(tracks: import("./data.js").Track[]) => string[]} caption A name and an id.
 */

/** @param {import("./data.js").Track[]} tracks */
function namesOf(tracks) {
  return [...new Set(tracks.map(({ comm }) => comm))].join(" → ");
}

/** @type {Record<string, Grouping>} */
export const GROUPINGS = {
  thread: {
    title: "threads",
    flag: "tid",
    value: ({ tid }) => (tid < 0 ? null : tid),
    caption: (tracks) => [namesOf(tracks), `${tracks[0].tid}`],
  },
  name: {
    title: "names",
    flag: "comms",
    value: ({ comm, isInterrupt }) => (isInterrupt ? null : comm),
    caption: ([{ comm }]) => [comm, ""],
  },
  process: {
    title: "processes",
    flag: "pid",
    value: ({ pid }) => (pid < 0 ? null : pid),
    caption: (tracks) => (
      [namesOf(tracks.filter(({ pid, tid }) => pid === tid)) || tracks[0].comm, `${tracks[0].pid}`]
    ),
  },
  cgroup: {
    title: "cgroups",
    flag: "cgroups",
    value: ({ cgroup, isInterrupt }) => (isInterrupt ? null : cgroup),
    caption: ([{ unit }]) => [`${unit}`, ""],
  },
  host: {
    title: "hosts",
    flag: "host",
    value: ({ host }) => host,
    caption: ([{ host }]) => [`${host}`, ""],
  },
  cpu: {
    title: "CPUs",
    flag: "cpu",
    value: ({ cpu }) => (cpu < 0 ? null : cpu),
    caption: ([{ cpu }]) => [`CPU ${cpu}`, ""],
  },
};

/** @type {Grouping} */
export const INTERRUPTS = {
  ...GROUPINGS.name,
  title: "interrupts",
  value: ({ comm, isInterrupt }) => (isInterrupt ? comm : null),
};

/**
 * @param {import("./data.js").Track} track
 * @param {Grouping} grouping
 */
function laneKeyOf(track, { flag, value }) {
  return value(track) === null ? "" : `${flag}:${value(track)}`;
}

/**
 * The chosen lanes that the profile has, of whatever event. They share the first one's flag.
 * @param {import("./data.js").Profile} profile
 * @param {string[]} keys
 * @returns {{keys: Set<string>, tracks: boolean[]}}
 */
export function chosenLanes({ tracks }, keys) {
  const [flag] = `${keys[0]}`.split(":");
  const groupings = [...Object.values(GROUPINGS), INTERRUPTS].filter((one) => one.flag === flag);
  const wanted = new Set(keys);
  const found = tracks.map((track) => (
    groupings.map((grouping) => laneKeyOf(track, grouping)).find((key) => wanted.has(key)) || ""
  ));
  const known = new Set(found.filter(Boolean));
  return { keys: known, tracks: found.map((key) => !!key || !known.size) };
}

/**
 * The lanes that have samples or are chosen, the heaviest first.
 * @param {import("./data.js").Profile} profile
 * @param {Grouping} grouping
 * @param {Float64Array} periods By track.
 * @param {Set<string>} chosen
 * @returns {Lane[]}
 */
export function lanesOf(profile, grouping, periods, chosen) {
  /** @type {Map<string, number[]>} */
  const members = new Map();
  profile.tracks.forEach((track, index) => {
    const key = laneKeyOf(track, grouping);
    if (!key || !(periods[index] || chosen.has(key))) return;
    const known = members.get(key);
    if (known) known.push(index);
    else members.set(key, [index]);
  });
  const lanes = [...members].map(([key, tracks]) => {
    const active = tracks.filter((track) => periods[track]);
    const [name, id] = grouping.caption((active.length ? active : tracks).map((track) => (
      profile.tracks[track]
    )));
    return { key, name, id, tracks, period: active.reduce((sum, at) => sum + periods[at], 0) };
  });
  return lanes.sort((a, b) => b.period - a.period);
}

/**
 * The heaviest and the chosen lanes, and one for the rest.
 * @param {Lane[]} lanes
 * @param {Grouping} grouping
 * @param {number} most
 * @param {Set<string>} chosen
 * @returns {Lane[]}
 */
export function firstLanes(lanes, grouping, most, chosen) {
  const isShown = (/** @type {Lane} */ { key }, /** @type {number} */ rank) => (
    rank < most || lanes.length <= most + 1 || (chosen.has(key) && chosen.size <= most)
  );
  const shown = lanes.filter(isShown);
  const others = lanes.filter((lane, rank) => !isShown(lane, rank));
  if (grouping === GROUPINGS.cpu) {
    shown.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  }
  const name = `${grouped(others.length)} more ${grouping.title}…`;
  const tracks = others.flatMap((lane) => lane.tracks);
  return others.length ? [...shown, { key: "", name, id: "", tracks, period: 0 }] : shown;
}

/**
 * For each lane, the period in each of equal slices of a range, by slice and then by context.
 * @param {import("./data.js").Profile} profile
 * @param {number[][]} lanes The tracks of each. None is in two of them.
 * @param {import("./tally.js").Filter} filter
 * @param {import("./state.js").TimeRange} range
 * @param {number} slices
 */
export function sliceLanes(profile, lanes, filter, range, slices) {
  const { times, tracks, nodes, periods, contexts } = profile.samples;
  const stride = profile.contexts.length;
  const sums = lanes.map(() => new Float64Array(slices * stride));
  const laneOfTrack = new Int32Array(profile.tracks.length).fill(-1);
  lanes.forEach((lane, index) => {
    for (const track of lane) laneOfTrack[track] = filter.tracks[track] ? index : -1;
  });
  if (!lanes.length) return sums;

  const [first, end, last] = samplesReaching(profile, range);
  const lasting = lastingContexts(profile);
  const scale = slices / (range.to - range.from);
  const { hiddenContexts, nodes: within } = filter;
  for (let i = first; i < last; i++) {
    const bit = 1 << contexts[i];
    if (laneOfTrack[tracks[i]] < 0 || hiddenContexts & bit) continue;
    if (within && !within[nodes[i]]) continue;
    const sum = sums[laneOfTrack[tracks[i]]];
    if (lasting & bit) {
      const start = Math.max(0, Math.floor((times[i] - periods[i] / 1000 - range.from) * scale));
      for (let slice = start; slice < Math.min(slices, (times[i] - range.from) * scale); slice++) {
        const from = range.from + slice / scale;
        sum[slice * stride + contexts[i]] += waitWithin(profile, i, { from, to: from + 1 / scale });
      }
      continue;
    }
    if (i >= end) continue;
    // Sharing a sample between the two nearest slices keeps a steady rate from looking striped.
    const at = Math.max(0, Math.min(slices - 1, (times[i] - range.from) * scale - 0.5));
    const slice = Math.floor(at);
    sum[slice * stride + contexts[i]] += periods[i] * (1 - (at - slice));
    if (at > slice) sum[(slice + 1) * stride + contexts[i]] += periods[i] * (at - slice);
  }
  return sums;
}

/**
 * A counter's mean and peak rate, or null if it has no reads. As in `report`, those are of the
 * reads within the range, each with all of the time since the one before.
 * @param {import("./data.js").Counter} counter
 * @param {import("./state.js").TimeRange} range
 */
export function ratesIn(counter, { from, to }) {
  let [sum, length, peak] = [0, 0, 0];
  for (const [start, end, rate] of counter.intervals) {
    if (end < from || end > to) continue;
    sum += rate * (end - start);
    length += end - start;
    peak = Math.max(peak, rate);
  }
  return length ? { mean: sum / length, peak } : null;
}
