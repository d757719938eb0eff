// The heading, the quality line and the split by context.
import { contextColor } from "./colors.js";
import { byId, make, makeDot } from "./dom.js";
import { grouped, periodText, shareText, timeSpan } from "./words.js";

/**
 * @typedef {import("./data.js").Profile} Profile
 * @typedef {import("./tally.js").Filter} Filter
 * @typedef {import("./tally.js").Tally} Tally
 */

/** @param {Profile} profile */
export function showHeading({ title, machine, quality, events, whyEmpty }) {
  const colon = quality.indexOf(":") + 1;
  byId("title").textContent = byId("title").title = title;
  byId("machine").textContent = machine.join(" · ");
  byId("quality").append(make("b", "", quality.slice(0, colon)), quality.slice(colon));
  byId("empty").textContent = `Nothing to show: ${whyEmpty || "no samples of the chosen events"}.`;
  byId("empty").hidden = !!events.length;
  byId("figures").hidden = byId("views").hidden = !events.length;
}

/**
 * @param {Profile} profile
 * @param {Filter} filter
 * @param {Tally} tally
 */
export function showFigures(profile, { event, range }, tally) {
  byId("samples").textContent = grouped(tally.counts[0]);
  const kindOfTime = event.hasWaits ? "Thread time" : "CPU time";
  byId("total-name").textContent = event.isTime ? kindOfTime : "Events";
  byId("total").textContent = periodText(event, tally.periods[0]);
  byId("duration").textContent = timeSpan(range ? range.to - range.from : profile.duration);
}

/**
 * @param {Profile} profile
 * @param {Filter} filter
 * @param {Tally} tally
 * @param {(context: number) => void} onToggle
 */
export function showContexts(profile, { hiddenContexts }, { contextPeriods }, onToggle) {
  const whole = contextPeriods.reduce((sum, period) => sum + period);
  byId("contexts").replaceChildren();
  byId("context-bar").replaceChildren();
  profile.contexts.forEach((context, index) => {
    const period = contextPeriods[index];
    const isShown = !((hiddenContexts >> index) & 1);
    if (!period && isShown) return;
    const color = contextColor(context);
    const share = make("b", "", shareText(period, whole));
    const chip = make("button", "", makeDot(color), context.name, share);
    chip.value = context.name;
    chip.title = `${isShown ? "Leave out" : "Bring back"} these samples`;
    chip.setAttribute("aria-pressed", `${isShown}`);
    chip.onclick = () => onToggle(index);
    byId("contexts").append(chip);

    const part = byId("context-bar").appendChild(make("span", ""));
    part.style.flex = `${whole ? (100 * period) / whole : 0}`;
    part.style.background = isShown ? color : "var(--faded)";
  });
}
