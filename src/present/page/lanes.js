// Groups tracks into the timeline's lanes, and counts each lane's samples along the time axis.
import { samplesReaching, waitWithin } from "./tally.js";
import { grouped } from "./words.js";

/** @typedef {import("./data.js").Profile} Profile */

/**
 * @typedef {object} Lane
 * @property {string} name
 * @property {string} id A thread's id, or nothing.
 * @property {number[]} tracks
 * @property {number} period
 * @property {number} count
 * @property {boolean} isRest It holds all that has no lane of its own.
 */

/**
 * @param {Profile} profile
 * @param {number} event
 * @param {"thread" | "cpu" | "interrupt"} kind
 * @param {number} most
 * @returns {Lane[]}
 */
export function lanesOf(profile, event, kind, most) {
  /** @type {Map<number, Lane>} */
  const byKey = new Map();
  profile.tracks.forEach((track, index) => {
    const key = track[kind];
    if (track.event !== event || key < 0) return;
    const { name, tid } = kind === "cpu" ? { name: `CPU ${key}`, tid: -1 } : profile.actors[key];
    const lane = byKey.get(key) || emptyLane(name, tid < 0 ? "" : `${tid}`, false);
    addTo(lane, [index], track.period, track.count);
    byKey.set(key, lane);
  });

  const ranked = [...byKey].sort(([, a], [, b]) => b.period - a.period);
  const others = ranked.length > most + 1 ? ranked.splice(most) : [];
  if (kind === "cpu") ranked.sort(([a], [b]) => a - b);
  const lanes = ranked.map(([, lane]) => lane);
  if (!others.length) return lanes;
  const noun = kind === "cpu" ? "CPU" : kind;
  const rest = emptyLane(`${grouped(others.length)} more ${noun}s…`, "", true);
  for (const [, lane] of others) addTo(rest, lane.tracks, lane.period, lane.count);
  return [...lanes, rest];
}

/**
 * @param {string} name
 * @param {string} id
 * @param {boolean} isRest
 * @returns {Lane}
 */
function emptyLane(name, id, isRest) {
  return { name, id, tracks: [], period: 0, count: 0, isRest };
}

/**
 * @param {Lane} lane
 * @param {number[]} tracks
 * @param {number} period
 * @param {number} count
 */
function addTo(lane, tracks, period, count) {
  for (const track of tracks) lane.tracks.push(track);
  lane.period += period;
  lane.count += count;
}

/**
 * For each lane, the period in each of equal slices of a range, by slice and then by context.
 * @param {Profile} profile
 * @param {Lane[]} lanes No track is in two of them.
 * @param {import("./tally.js").TimeRange} range
 * @param {number} slices
 */
export function sliceLanes(profile, lanes, range, slices) {
  const { times, tracks, periods, contexts } = profile.samples;
  const stride = profile.contexts.length;
  const sums = lanes.map(() => new Float64Array(slices * stride));
  const laneOfTrack = new Int32Array(profile.tracks.length).fill(-1);
  lanes.forEach((lane, index) => lane.tracks.forEach((track) => (laneOfTrack[track] = index)));

  const [first, end, last] = samplesReaching(profile, range);
  const scale = slices / (range.to - range.from);
  for (let i = first; i < last; i++) {
    if (laneOfTrack[tracks[i]] < 0) continue;
    const sum = sums[laneOfTrack[tracks[i]]];
    if (profile.contexts[contexts[i]].isWait) {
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
 * A counter's mean and peak rate within a range, or null if it was not read there.
 * @param {import("./data.js").Counter} counter
 * @param {import("./tally.js").TimeRange} range
 */
export function ratesIn(counter, { from, to }) {
  let [sum, length, peak] = [0, 0, 0];
  for (const [start, end, rate] of counter.intervals) {
    const overlap = Math.min(end, to) - Math.max(start, from);
    if (overlap <= 0) continue;
    sum += rate * overlap;
    length += overlap;
    peak = Math.max(peak, rate);
  }
  return length ? { mean: sum / length, peak } : null;
}
