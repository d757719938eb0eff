// Paints the timeline's axis, lanes and counters.
import { penFor, styleOf } from "../common/dom.js";
import { moment, rateText } from "../common/words.js";
import { contextColor } from "./colors.js";

const LEAST_TICK_GAP = 90;
const CLOCK_STEPS = [1, 5, 15, 60, 300, 900, 3600, 10800, 21600, 86400, 604800];

/**
 * A time of day for a store, and otherwise seconds since the start.
 * @param {import("./data.js").Profile} profile
 * @param {number} time
 * @param {number} step
 */
export function momentText({ isStored, start }, time, step) {
  if (!isStored) return moment(time, step);
  const date = new Date(Math.round(Number(start) / 1e6 + time / 1e3));
  const clock = date.toLocaleTimeString("en-GB").slice(0, step < 60e6 ? 8 : 5);
  const day = date.toLocaleDateString("en-GB", { day: "numeric", month: "short" });
  return step < 3600e6 ? clock : `${day} ${clock}`;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {import("./data.js").Profile} profile
 * @param {import("./state.js").TimeRange} range
 */
export function paintAxis(canvas, profile, { from, to }) {
  const { pen, width, height } = penFor(canvas);
  const least = Math.max(1, ((to - from) * LEAST_TICK_GAP) / Math.max(width, 1));
  const power = 10 ** Math.floor(Math.log10(least));
  const decimal = power * ([1, 2, 5].find((factor) => factor * power >= least) || 10);
  const clockStep = CLOCK_STEPS.map((seconds) => seconds * 1e6).find((length) => length >= least);
  const step = (profile.isStored && clockStep) || decimal;
  const phase = profile.isStored ? (Number(profile.start) / 1e3) % step : 0;
  pen.font = `11px ${styleOf("sans")}`;
  pen.fillStyle = styleOf("muted");
  for (let time = Math.ceil((from + phase) / step) * step - phase; time <= to; time += step) {
    const x = Math.round(((time - from) / (to - from)) * width);
    const text = momentText(profile, time, step);
    pen.fillRect(x, height - 9, 1, 7);
    if (x + 5 + pen.measureText(text).width < width) pen.fillText(text, x + 5, height - 9);
  }
}

/**
 * The largest sum over contexts in any slice.
 * @param {Float64Array} sums From sliceLanes().
 * @param {number} stride
 */
export function peakOf(sums, stride) {
  let peak = 0;
  for (let at = 0; at < sums.length; at += stride) {
    let sum = 0;
    for (let context = 0; context < stride; context++) sum += sums[at + context];
    peak = Math.max(peak, sum);
  }
  return peak;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {import("./data.js").Context[]} contexts
 * @param {Float64Array} sums From sliceLanes().
 * @param {number} peak What fills the height.
 */
export function paintLane(canvas, contexts, sums, peak) {
  const { pen, width, height } = penFor(canvas);
  const slices = sums.length / contexts.length;
  const floors = new Float64Array(slices).fill(height);
  /** @param {number} slice */
  const edge = (slice) => Math.round((slice * width) / slices);
  contexts.forEach((context, index) => {
    pen.fillStyle = contextColor(context);
    for (let slice = 0; slice < slices; slice++) {
      const size = (sums[slice * contexts.length + index] / peak) * height;
      if (!size) continue;
      // A lone sample stays visible.
      const shown = Math.max(size, floors[slice] === height ? 1 : 0);
      floors[slice] -= shown;
      pen.fillRect(edge(slice), floors[slice], edge(slice + 1) - edge(slice), shown);
    }
  });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {import("./data.js").Counter} counter
 * @param {import("./state.js").TimeRange} range
 */
export function paintCounter(canvas, counter, range) {
  const { pen, width, height } = penFor(canvas);
  const shown = counter.intervals.filter(([start, end]) => end >= range.from && start <= range.to);
  const peak = shown.reduce((most, [, , rate]) => Math.max(most, rate), 0);
  if (!shown.length) return;
  const scale = width / (range.to - range.from);
  const outline = new Path2D();
  let [left, right] = [Infinity, -Infinity];
  for (const [start, end, rate] of shown) {
    const x = Math.max(-1, (start - range.from) * scale);
    const y = height - 1 - (peak ? rate / peak : 0) * (height - 4);
    left = Math.min(left, x);
    right = Math.min(width + 1, (end - range.from) * scale);
    outline.lineTo(x, y);
    outline.lineTo(right, y);
  }
  pen.fillStyle = pen.strokeStyle = styleOf("counter");
  pen.lineJoin = "round";
  pen.lineWidth = 1.25;
  pen.stroke(outline);
  outline.lineTo(right, height);
  outline.lineTo(left, height);
  pen.globalAlpha = 0.18;
  pen.fill(outline);

  pen.globalAlpha = 1;
  pen.font = `10px ${styleOf("sans")}`;
  pen.fillStyle = styleOf("text");
  pen.strokeStyle = styleOf("well");
  pen.lineWidth = 3;
  [rateText(counter, peak), "0"].forEach((text, atFloor) => {
    pen.strokeText(text, 3, atFloor ? height - 6 : 7);
    pen.fillText(text, 3, atFloor ? height - 6 : 7);
  });
}
