// The timeline: counters, the lanes of one grouping, and interrupts on one axis.
import { byId, followValue, isDark, make, memoized, refill } from "../common/dom.js";
import { showText, showTooltip, showValue } from "../common/dom.js";
import { matcherOf } from "../common/search.js";
import { percent, rateText, shareText, timeSpan } from "../common/words.js";
import { momentText, paintAxis, paintCounter, paintLane, peakOf } from "./charts.js";
import { firstLanes, GROUPINGS, INTERRUPTS, lanesOf, ratesIn, sliceLanes } from "./lanes.js";
import { Navigation } from "./navigation.js";
import { samplesReaching } from "./tally.js";

/** @typedef {Record<"row" | "name" | "figure", HTMLElement> & {canvas: HTMLCanvasElement}} Strip */

const SLICE_WIDTH = 2;
const SAMPLES_PER_SLICE = 6;
const FEWEST_SLICES = 60;
const LANE_COUNTS = [4, 16, 64, 256];

/**
 * @param {"button" | "div"} tag
 * @param {string} title
 * @param {string} id
 * @returns {Strip}
 */
function makeStrip(tag, title, id) {
  const figure = make("small", "figure");
  const name = make(tag, "lane-name", make("span", "name", title), make("small", "id", id), figure);
  const canvas = make("canvas", "");
  name.title = name.dataset.copy = title;
  return { row: make("div", "lane", name, canvas), name, figure, canvas };
}

export class Timeline {
  /**
   * @param {import("./data.js").Profile} profile
   * @param {import("../common/address.js").Address<import("./state.js").State>} address
   */
  constructor(profile, address) {
    this.profile = profile;
    this.address = address;
    this.navigation = new Navigation(profile, address);
    this.groupings = Object.keys(GROUPINGS).filter((name) => (
      name === "name" || profile.tracks.some((track) => GROUPINGS[name].value(track) !== null)
    ));
    this.counters = profile.counters.map((counter) => {
      const strip = makeStrip("div", counter.name, "");
      strip.row.classList.add("counter");
      return { ...strip, counter };
    });
    /** @type {(Strip & {lane: import("./lanes.js").Lane})[]} */
    this.strips = [];
    /** @type {string[]} The keys of the lanes that the search finds. */
    this.found = [];
    /** @type {(...inputs: unknown[]) => {isDrawn: boolean}} */
    this.whenChanged = memoized(() => ({ isDrawn: false }));
    // Choosing a lane leaves what it shows as it is.
    this.slice = memoized((
      /** @type {string} */ members,
      /** @type {import("./tally.js").Filter} */ filter,
      /** @type {number} */ from,
      /** @type {number} */ to,
      /** @type {number} */ slices,
    ) => sliceLanes(profile, JSON.parse(members), filter, { from, to }, slices));
    this.listen();
  }

  listen() {
    const { address } = this;
    byId("group").append(...this.groupings.map((name) => new Option(GROUPINGS[name].title, name)));
    followValue("group", (group) => address.change({ group }));
    followValue("lane-search", (laneSearch) => address.change({ laneSearch }, "lane search"));
    byId("choose-found").onclick = () => address.change({ lanes: this.found });
    byId("plot").onpointermove = (event) => (
      showTooltip(event, event.buttons ? [] : this.describe(event))
    );
    byId("plot").onpointerleave = (event) => showTooltip(event, []);
  }

  /** @param {MouseEvent} event */
  describe(event) {
    const time = this.navigation.timeAt(event);
    const { from, to } = this.navigation.times().visible;
    const rates = this.profile.counters.flatMap((counter) => (
      counter.intervals.filter(([start, end]) => start < time && time <= end)
        .map(([, , rate]) => `${counter.name}: ${rateText(counter, rate)}`)
    ));
    return [momentText(this.profile, time, (to - from) / 1000), ...rates];
  }

  /**
   * @param {import("./lanes.js").Lane} lane
   * @param {MouseEvent} click
   */
  choose({ key }, click) {
    const { lanes, moreLanes } = this.address.state;
    const flag = `${key.split(":")[0]}:`;
    const adds = click.ctrlKey || click.metaKey || click.shiftKey;
    const others = lanes.filter((other) => adds && other !== key && other.startsWith(flag));
    const isTakenBack = lanes.includes(key) && (adds || lanes.length === 1);
    if (key) this.address.change({ lanes: isTakenBack ? others : [...others, key] });
    else if (moreLanes + 1 < LANE_COUNTS.length) this.address.change({ moreLanes: moreLanes + 1 });
    else byId("lane-search").focus();
  }

  /**
   * The lanes of the grouping, and those of interrupts.
   * @param {import("./figures.js").Figures} figures
   * @param {string} group
   */
  lanesFor({ state, lanePeriods, lanes: { keys } }, group) {
    const matches = matcherOf(state.laneSearch.trim()) || (() => false);
    const most = LANE_COUNTS[Math.min(state.moreLanes, LANE_COUNTS.length - 1)];
    const groupings = [GROUPINGS[group], INTERRUPTS];
    const found = groupings.map((grouping) => (
      lanesOf(this.profile, grouping, lanePeriods, keys).filter(({ name, id }) => (
        matches(name) || (!!id && matches(id))
      ))
    ));
    this.found = (found[0].length ? found[0] : found[1]).map(({ key }) => key);
    return found.map((lanes, at) => firstLanes(lanes, groupings[at], at ? most / 2 : most, keys));
  }

  /**
   * @param {import("./figures.js").Figures} figures
   * @param {string} group
   */
  rebuild(figures, group) {
    const groups = this.lanesFor(figures, group);
    this.strips = groups.flat().map((lane) => {
      const strip = makeStrip("button", lane.name, lane.id);
      strip.name.dataset.key = lane.key || lane.name.replace(/^\S+/, "");
      if (lane.key) strip.name.title += "\nClick to choose it; with Ctrl or Shift, to add it";
      strip.name.onclick = (click) => this.choose(lane, click);
      return { ...strip, lane };
    });
    refill(byId("lanes"), [...this.counters, ...this.strips].map(({ row }) => row));
    this.paint(figures, groups);
  }

  /**
   * @param {import("./figures.js").Figures} figures
   * @param {import("./lanes.js").Lane[][]} groups
   */
  paint({ visible, laneFilter }, groups) {
    const { profile } = this;
    const width = byId("plot").clientWidth;
    const axis = /** @type {HTMLCanvasElement} */ (byId("axis"));
    axis.style.width = `${width}px`;
    if (profile.duration) paintAxis(axis, profile, visible);
    for (const { canvas, counter } of this.counters) paintCounter(canvas, counter, visible);

    const [first, end] = samplesReaching(profile, visible);
    const ofOneLane = profile.spreadsWaits ? Infinity : (end - first) / LANE_COUNTS[0];
    const wanted = Math.max(FEWEST_SLICES, ofOneLane / SAMPLES_PER_SLICE);
    const finest = profile.duration ? (visible.to - visible.from) / profile.resolution : 1;
    const slices = Math.max(1, Math.floor(Math.min(wanted, finest, width / SLICE_WIDTH) || 1));
    const members = JSON.stringify(groups.flat().map(({ tracks }) => tracks));
    const sums = this.slice(members, laneFilter, visible.from, visible.to, slices);
    // All lanes share a scale, but one that holds many may need a larger one.
    const peaks = sums.map((sum) => peakOf(sum, profile.contexts.length));
    const common = Math.max(...peaks.filter((_, index) => this.strips[index].lane.key));
    this.strips.forEach(({ canvas }, index) => {
      paintLane(canvas, profile.contexts, sums[index], Math.max(common, peaks[index]));
    });
  }

  /** @param {import("./figures.js").Figures} figures */
  show(figures) {
    const { state, lanePeriods, lanes, visible, selected, range, sums } = figures;
    const group = this.groupings.includes(state.group) ? state.group : this.groupings[0];
    const drawing = this.whenChanged(
      lanePeriods, lanes, group, state.laneSearch, state.moreLanes, isDark(), innerWidth,
    );
    if (!drawing.isDrawn) this.rebuild(figures, group);
    drawing.isDrawn = true;

    showValue("group", group);
    showValue("lane-search", state.laneSearch);
    byId("choose-found").hidden = !state.laneSearch.trim() || !this.found.length;
    showText("choose-found", `Choose all ${this.found.length}`);
    showText("range", this.rangeText(range));
    const brush = byId("brush");
    brush.hidden = byId("magnify").hidden = !selected;
    if (selected) {
      brush.style.left = percent(selected.from - visible.from, visible.to - visible.from, 3);
      brush.style.width = percent(selected.to - selected.from, visible.to - visible.from, 3);
    }
    for (const { row, name, figure, lane } of this.strips) {
      const period = lane.tracks.reduce((sum, track) => sum + sums.trackPeriods[track], 0);
      const isPassed = !lane.tracks.some((track) => lanes.tracks[track]);
      figure.textContent = isPassed ? "" : shareText(period, figures.zoomed.periods[0]);
      name.setAttribute("aria-pressed", `${lanes.keys.has(lane.key)}`);
      row.classList.toggle("passed", isPassed);
    }
    for (const { name, figure, counter } of this.counters) {
      const rates = ratesIn(counter, range || visible);
      figure.textContent = rates ? rateText(counter, rates.mean) : "no reads";
      const peak = rates ? `, peak ${rateText(counter, rates.peak)}` : "";
      name.title = `${counter.name}, over all lanes: mean ${figure.textContent}${peak}`;
    }
  }

  /** @param {import("./state.js").TimeRange | null} range */
  rangeText(range) {
    if (!this.profile.duration) return "These samples span no time";
    if (!range) return "Drag to select a time; wheel to zoom";
    const length = range.to - range.from;
    const [from, to] = [range.from, range.to].map((time) => (
      momentText(this.profile, time, length / 100)
    ));
    return `${from} to ${to} (${timeSpan(length)})`;
  }
}
