// What every page has around its views: loading, the theme, the shared keys, and when to draw.
import { byId } from "./dom.js";
import { unpack } from "./unpack.js";

/**
 * @typedef {object} App
 * @property {() => void} draw
 * @property {() => void} back One step.
 * @property {() => void} widen Undoes the narrowest of the reader's choices.
 */

/** @param {() => void} onChange */
function followTheme(onChange) {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  /** @param {boolean} dark */
  const apply = (dark) => {
    dataset.theme = dark ? "dark" : "light";
    onChange();
  };
  system.onchange = () => apply(system.matches);
  byId("theme").onclick = () => apply(dataset.theme !== "dark");
  apply(system.matches);
}

/** @param {App} app */
function followKeys(app) {
  byId("back").onclick = () => app.back();
  window.onkeydown = (event) => {
    const isTyping = event.target instanceof HTMLInputElement;
    if (event.key === "Escape") app.widen();
    else if (event.key === "/" && !isTyping) byId("search").focus();
    else if (event.key === "Backspace" && !isTyping) app.back();
    else return;
    event.preventDefault();
  };
  document.oncopy = (event) => {
    const { copy } = /** @type {HTMLElement} */ (document.activeElement).dataset;
    if (!copy || `${getSelection()}` || !event.clipboardData) return;
    event.clipboardData.setData("text/plain", copy);
    event.preventDefault();
  };
}

/**
 * @param {(data: import("./unpack.js").Unpacker, drawSoon: () => void) => App} create
 */
export async function startPage(create) {
  /** @type {App | null} */
  let app = null;
  let isStale = false;
  // A drag makes more changes than there are frames to show them in.
  const drawSoon = () => {
    if (isStale || !app) return;
    isStale = true;
    document.body.setAttribute("aria-busy", "true");
    requestAnimationFrame(() => {
      isStale = false;
      if (app) app.draw();
      document.body.setAttribute("aria-busy", "false");
    });
  };
  followTheme(drawSoon);
  try {
    app = create(await unpack(byId("data")), drawSoon);
  } catch (error) {
    byId("failure").hidden = false;
    byId("failure").textContent = `This page cannot be drawn (${error}). ` +
      "It needs a whole copy of the file, and a browser of 2023 or later.";
    throw error;
  }
  byId("page").hidden = false;
  followKeys(app);
  window.onresize = drawSoon;
  drawSoon();
}
