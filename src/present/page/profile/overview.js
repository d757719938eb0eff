// The heading, the quality line, the split by context, and what the figures are of.
import { byId, make, makeDot, refill, showText, showValue } from "../common/dom.js";
import { counted, grouped, periodText, shareText, timeSpan } from "../common/words.js";
import { contextColor } from "./colors.js";
import { commandOf } from "./command.js";
import { FEW_SAMPLES } from "./functions.js";

/** @param {import("./data.js").Profile} profile */
export function showHeading({ title, machine, quality, events, sources }) {
  const colon = quality.indexOf(":") + 1;
  const lines = Object.values(sources).reduce((sum, file) => sum + Object.keys(file).length, 0);
  const source = lines ? [`holds ${counted(lines, "line")} of source text`] : [];
  byId("title").textContent = byId("title").title = title;
  byId("machine").textContent = [...machine, ...source].join(" · ");
  byId("quality").append(make("b", "", quality.slice(0, colon)), quality.slice(colon));
  byId("event").append(...events.map(({ name }, index) => new Option(name, `${index}`)));
  byId("event").toggleAttribute("disabled", events.length < 2);
}

/**
 * Why there are few samples or none, or nothing.
 * @param {import("./data.js").Profile} profile
 * @param {import("./figures.js").Figures} figures
 */
function scarcityOf(profile, { event, zoomed, range, lanes, zoom, state }) {
  const [count] = zoomed.counts;
  const isNarrowed = range || lanes.keys.size || zoom.length || state.hidden.length;
  if (!profile.tracks.some((track) => track.event === event.id)) {
    return `Nothing to show: ${profile.whyEmpty || `${event.name} never fired.`}`;
  }
  if (!count) return "This selection has no samples. Show all, or Esc, widens it.";
  if (count >= FEW_SAMPLES || event.hasWaits) return "";
  const cause = isNarrowed ? "Widen the selection"
    : `They stand for ${periodText(event, zoomed.periods[0])}. Record for longer, or raise -F`;
  return `Only ${counted(count, "sample")}, so the shares are rough. ${cause}.`;
}

/**
 * @param {import("./data.js").Profile} profile
 * @param {import("./figures.js").Figures} figures
 */
export function showFigures(profile, figures) {
  const { event, range, zoomed } = figures;
  const kindOfTime = event.hasWaits ? "Thread time" : "CPU time";
  showValue("event", `${profile.events.indexOf(event)}`);
  showText("samples", grouped(zoomed.counts[0]));
  showText("total-name", event.isTime ? kindOfTime : "Events");
  showText("total", periodText(event, zoomed.periods[0]));
  showText("duration", timeSpan(range ? range.to - range.from : profile.duration));
  showText("command", commandOf(profile, figures));
  showText("scarcity", scarcityOf(profile, figures));
  byId("command").title = byId("command").dataset.copy = byId("command").textContent || "";
}

/**
 * @param {import("./data.js").Profile} profile
 * @param {import("./figures.js").Figures} figures
 * @param {import("./state.js").Change} change
 */
export function showContexts(profile, { state: { hidden }, sums, zoomed }, change) {
  const idlePeriod = profile.tracks.reduce((sum, track, id) => (
    track.isIdle ? sum + sums.trackPeriods[id] : sum
  ), 0);
  const chips = profile.contexts.flatMap((context, index) => {
    const { name } = context;
    const ofThreads = name === "idle" && !sums.contextPeriods[index] && idlePeriod;
    const period = ofThreads || sums.contextPeriods[index];
    const isShown = !hidden.includes(name);
    if (!period && isShown) return [];
    const share = make("b", "", isShown ? shareText(period, zoomed.periods[0]) : "");
    const title = ofThreads ? "of which idle threads" : name;
    const chip = make("button", "", makeDot(contextColor(context)), title, share);
    chip.value = chip.dataset.key = name;
    chip.title = `${isShown ? "Leave out" : "Bring back"} these samples`;
    chip.setAttribute("aria-pressed", `${isShown}`);
    chip.onclick = () => {
      if (!isShown) change({ hidden: hidden.filter((other) => other !== name) });
      else if (period < zoomed.periods[0]) change({ hidden: [...hidden, name] });
    };
    return [{ chip, isLast: !!ofThreads }];
  });
  chips.sort((a, b) => Number(a.isLast) - Number(b.isLast));
  refill(byId("contexts"), chips.map(({ chip }) => chip));
}
