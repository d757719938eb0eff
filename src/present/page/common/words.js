// Numbers and names as text.

const GROUPED = new Intl.NumberFormat("en-US");

/** @param {number} count */
export function grouped(count) {
  return GROUPED.format(count);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole, decimals = 2) {
  return `${(whole ? (100 * part) / whole : 0).toFixed(decimals)}%`;
}

/**
 * Shorter, but never "0.0%" for something, nor "100.0%" for less than all.
 * @param {number} part
 * @param {number} whole
 */
export function shareText(part, whole) {
  const text = percent(part, whole, 1);
  if (part && text === "0.0%") return "<0.1%";
  return part < whole && text === "100.0%" ? ">99.9%" : text;
}

/**
 * Three digits and a prefix: "12.3 GB".
 * @param {number} value
 * @param {string} unit
 */
export function scaled(value, unit) {
  const rounded = Number(value.toPrecision(3));
  const step = Math.max(0, Math.min(6, Math.floor(Math.log10(Math.abs(rounded)) / 3)));
  const prefix = " kMGTPE"[step].trim();
  const number = Number((rounded / 1000 ** step).toPrecision(3));
  const gap = prefix && unit.length > 3 ? " " : "";
  return `${number} ${prefix}${gap}${unit}`.trim().replace(" /", "/");
}

/** @param {number} microseconds */
export function timeSpan(microseconds) {
  if (microseconds >= 999500) return `${(microseconds / 1e6).toFixed(2)} s`;
  if (microseconds >= 999.5) return `${Number((microseconds / 1e3).toPrecision(3))} ms`;
  return `${Number(microseconds.toPrecision(3))} µs`;
}

/**
 * A moment in seconds, with the digits that tell it from one `step` later.
 * @param {number} microseconds
 * @param {number} step
 */
export function moment(microseconds, step) {
  const decimals = Math.max(0, Math.min(6, 6 - Math.floor(Math.log10(step))));
  return `${(microseconds / 1e6).toFixed(decimals)} s`;
}

/**
 * @param {{unit: string, isLevel: boolean}} counter
 * @param {number} rate
 */
export function rateText({ unit, isLevel }, rate) {
  if (isLevel) return scaled(rate, unit);
  if (unit === "Joules") return scaled(rate, "W");
  if (unit === "ns") return `${(rate / 1e9).toFixed(2)} CPUs`;
  if (unit === "MiB") return scaled(rate * 2 ** 20, "B/s");
  return scaled(rate, `${/^bytes$/i.test(unit) ? "B" : unit}/s`);
}

/**
 * @param {{isTime: boolean}} event
 * @param {number} period
 */
export function periodText(event, period) {
  return event.isTime ? timeSpan(period / 1000) : scaled(period, "");
}

/**
 * A name's scopes, and the method that follows them.
 * @param {string} name
 */
export function splitName(name) {
  if (name.includes("@0x")) return ["", name]; // A place in a file, whose dots are no scopes.
  let [depth, cut] = [0, 0];
  for (let at = 0; at < name.length && !name.startsWith("operator", cut); at++) {
    depth += Number("<([{".includes(name[at])) - Number(">)]}".includes(name[at]));
    // A dot also starts the suffixes that compilers add.
    const isDot = name[at] === "." && /^(?!cold|isra|part|constprop|lto|llvm|so\b)[A-Za-z_<$]/
      .test(name.slice(at + 1));
    if (!depth && at && (isDot || name.startsWith("::", at - 1))) cut = at + 1;
  }
  return [name.slice(0, cut), name.slice(cut)];
}

/**
 * The scopes give way first.
 * @param {string} name
 * @param {number} columns
 */
export function fitName(name, columns) {
  if (name.length <= columns) return name;
  const [scopes, method] = splitName(name);
  if (scopes && method.length < columns) return `…${name.slice(1 - columns)}`;
  return method.length === columns ? method : `${method.slice(0, columns - 1)}…`;
}
