// The `report` command that gives the figures in view.
import { stackPattern } from "./paths.js";

/** @param {string} word */
function quoted(word) {
  return /^[\w%+,./:=@-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`;
}

/** @param {bigint} time In nanoseconds. */
function secondsText(time) {
  const digits = `${time}`.padStart(10, "0");
  return `${digits.slice(0, -9)}.${digits.slice(-9)}`;
}

/** @param {bigint} time Since the epoch. */
function dateText(time) {
  const seconds = new Date(Number(time / BigInt(1e9)) * 1000).toISOString().slice(0, 19);
  return `${seconds}${secondsText(time).slice(-10, -3)}Z`;
}

/**
 * The steps that begin in the range. Times such as "1h" would mean others when they are run.
 * @param {import("./data.js").Profile} profile
 * @param {import("./state.js").TimeRange | null} range
 */
function storeFlags({ start, spans, step }, range) {
  const [first, last] = spans[0].map(BigInt);
  const ends = range ? [range.from, range.to + 1].map((time) => {
    const late = BigInt(start) + BigInt(time) * BigInt(1000) + BigInt(step) - BigInt(1);
    return late - (late % BigInt(step));
  }) : [first, last];
  return [["since", dateText(ends[0] > first ? ends[0] : first)],
    ["until", dateText(ends[1] < last ? ends[1] : last)]];
}

/**
 * @param {import("./data.js").Profile} profile
 * @param {import("./state.js").TimeRange | null} range
 * @returns {string[][]}
 */
function timeFlags(profile, range) {
  if (profile.isStored) return storeFlags(profile, range);
  if (!range) return [];
  const { start, spans } = profile;
  const [first, last] = [range.from * 1000, range.to * 1000 + 999]
    .map((time) => BigInt(start) + BigInt(time));
  const parts = spans.map((ends) => ends.map(BigInt))
    .map(([begin, end]) => [begin > first ? begin : first, end < last ? end : last])
    .filter(([begin, end]) => begin <= end);
  // Where the range lies between the page's own spans, a moment before all samples stands for it.
  const ends = spans.length ? parts : [[first, last]];
  return [["time", ends.map((pair) => pair.map(secondsText)).join(" ") || "0,0"]];
}

/**
 * @param {Set<string>} keys
 * @returns {string[][]}
 */
function laneFlags(keys) {
  const pairs = [...keys].map((key) => key.split(/:(.*)/s).slice(0, 2));
  const [flag] = pairs[0] || [];
  if (flag === "host") return pairs.map(([, host]) => ["label", `host=${host}`]);
  const areNumbers = ["tid", "pid", "cpu"].includes(flag);
  return areNumbers ? [[flag, pairs.map(([, value]) => value).join(",")]] : pairs;
}

/**
 * @param {import("./data.js").Profile} profile
 * @param {import("./figures.js").Selection} selection
 */
export function commandOf(profile, { range, lanes, keptContexts, hidesIdle, zoom, state }) {
  const flags = [...timeFlags(profile, range), ...laneFlags(lanes.keys)];
  if (keptContexts) flags.push(["context", keptContexts.join(",")]);
  if (hidesIdle) flags.push(["exclude-idle"]);
  if (zoom.length && state.folded) flags.push(["fold-recursion"]);
  if (zoom.length) flags.push(["stack", stackPattern(profile, zoom, state.inverted)]);

  // A choice lies within what made the page, and so replaces the flag of its kind.
  const kindOf = (/** @type {string[]} */ [name, value]) => (
    name === "label" ? value.split("=")[0] : name
  );
  const earlier = profile.flags.map((flag) => flag.slice(2).split(/=(.*)/s).slice(0, 2))
    .filter((flag) => !flags.some((chosen) => kindOf(chosen) === kindOf(flag)));
  const words = [...earlier, ...flags].flatMap(([name, ...value]) => [`--${name}`, ...value]);
  return ["cleanperf", "report", ...words].map(quoted).join(" ");
}
