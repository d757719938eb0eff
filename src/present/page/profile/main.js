// Joins the parts. Each control changes the state, and all of the page is then drawn from that.
import { Address } from "../common/address.js";
import { byId, followValue, make, offerChoice, showChoice } from "../common/dom.js";
import { showText, showValue } from "../common/dom.js";
import { matcherOf, outermostMarked } from "../common/search.js";
import { startPage } from "../common/shell.js";
import { percent } from "../common/words.js";
import { showCode } from "./code.js";
import { readProfile } from "./data.js";
import { figuresOf } from "./figures.js";
import { FunctionTable } from "./functions.js";
import { Graphs } from "./graphs.js";
import { showContexts, showFigures, showHeading } from "./overview.js";
import { NO_TIME, NO_ZOOM, USUAL_STATE, widened } from "./state.js";
import { Timeline } from "./timeline.js";

/** @param {import("./figures.js").Figures} figures */
function matchText({ state, marks, zoomed }) {
  if (!marks) return matcherOf(state.search.trim()) ? "" : "Not a regular expression";
  const nodes = outermostMarked(zoomed.tree, marks);
  const period = nodes.reduce((sum, node) => sum + zoomed.periods[node], 0);
  return period ? `${percent(period, zoomed.periods[0])} matched` : "No match";
}

class ProfilePage {
  /**
   * @param {import("./data.js").Profile} profile
   * @param {() => void} drawSoon
   */
  constructor(profile, drawSoon) {
    this.profile = profile;
    this.address = new Address(USUAL_STATE, drawSoon);
    /** @type {import("./state.js").Change} */
    this.change = (changes, gesture) => this.address.change(changes, gesture);
    this.figuresOf = figuresOf(profile);
    this.timeline = new Timeline(profile, this.address);
    this.graphs = new Graphs(profile, this.change);
    this.table = new FunctionTable(profile, this.change);
    /** @type {import("./tally.js").FunctionRow | undefined} The one in the line of details. */
    this.named = undefined;
    showHeading(profile);
    this.listen();
  }

  listen() {
    const { change, address } = this;
    followValue("event", (index) => change({ event: Number(index) }));
    followValue("search", (search) => change({ search, picked: "" }, "search"));
    followValue("coloring", (coloring) => change({ coloring }));
    offerChoice("pane", (value) => {
      const inverted = value === "inverted";
      const zoom = inverted === address.state.inverted ? {} : NO_ZOOM;
      if (inverted || value === "graph") change({ pane: "graph", inverted, ...zoom });
      else change({ pane: value });
    });
    byId("fold").onclick = () => change({ folded: !address.state.folded, ...NO_ZOOM });
    byId("enlarge").onclick = () => change({ large: !address.state.large });
    byId("unzoom").onclick = () => change(NO_ZOOM);
    byId("whole").onclick = () => change({ ...NO_TIME, ...NO_ZOOM, lanes: [], hidden: [] });
  }

  back() {
    this.address.back();
  }

  widen() {
    this.change(widened(this.address.state));
  }

  draw() {
    const { state } = this.address;
    const figures = this.figuresOf(state);
    const isZoomed = !!figures.zoom.length || !!state.skipped;
    const isNarrowed = isZoomed || figures.range || figures.lanes.keys.size || state.hidden.length;
    showFigures(this.profile, figures);
    showContexts(this.profile, figures, this.change);
    byId("page").classList.toggle("large", state.large);
    byId("enlarge").setAttribute("aria-pressed", `${state.large}`);
    if (!state.large) this.timeline.show(figures);
    showValue("search", state.search);
    showValue("coloring", state.coloring === "binary" ? "binary" : "context");
    showText("matched", matchText(figures));
    byId("fold").setAttribute("aria-pressed", `${state.folded}`);
    byId("back").setAttribute("aria-disabled", `${!this.address.steps()}`);
    byId("unzoom").setAttribute("aria-disabled", `${!isZoomed}`);
    byId("whole").setAttribute("aria-disabled", `${!isNarrowed}`);
    this.table.show(figures);
    this.drawPane(figures);
  }

  /** @param {import("./figures.js").Figures} figures */
  drawPane(figures) {
    const { state, rows } = figures;
    const picked = rows.find(({ key }) => key === state.picked);
    const row = picked || rows.reduce((a, b) => (b.self > a.self ? b : a), rows[0]);
    const pane = row && ["calls", "source", "code"].includes(state.pane) ? state.pane : "graph";
    const named = pane === "graph" ? picked : row;
    showChoice("pane", pane === "graph" && state.inverted ? "inverted" : pane);
    byId("flames").hidden = byId("fold").hidden = pane !== "graph";
    byId("calls").hidden = pane !== "calls";
    byId("code").hidden = pane === "graph" || pane === "calls";
    byId("coloring").hidden = !byId("code").hidden;
    if (named && named !== this.named) {
      byId("details").replaceChildren(make("span", "name", named.name), ` ${named.label.binary}`);
    }
    this.named = named;
    if (pane === "graph") this.graphs.showMain(figures);
    else if (pane === "calls") this.graphs.showNeighbours(figures, row);
    else showCode(this.profile, figures, row);
  }
}

startPage((data, drawSoon) => new ProfilePage(readProfile(data), drawSoon));
