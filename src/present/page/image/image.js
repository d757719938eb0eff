// Zoom and search for the SVG flame graph, which is whole without them.
import { matcherOf, outermostMarked } from "../common/search.js";
import { unpack } from "../common/unpack.js";

/**
 * @typedef {object} DrawnFrame
 * @property {SVGGElement} group
 * @property {SVGRectElement} rect
 * @property {string} name
 * @property {number} x
 * @property {number} y
 * @property {number} width
 */

const sheet = /** @type {SVGGElement} */ (document.querySelector("#sheet"));
const [graphWidth, inset, baseline, characterWidth] =
  ["width", "inset", "baseline", "character"].map((name) => Number(sheet.dataset[name]));
const ROUNDING = 0.002;

/**
 * @param {Element} element
 * @param {Record<string, string | number>} attributes
 */
function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
}

/** @param {Element} parent */
function addText(parent) {
  return parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", "text"));
}

/**
 * @param {SVGGElement} group
 * @returns {DrawnFrame}
 */
function readFrame(group) {
  const rect = /** @type {SVGRectElement} */ (group.children[1]);
  const tooltip = [...(group.children[0].textContent || "")];
  const name = tooltip.slice(0, -Number(rect.dataset.detail) - " ()".length).join("");
  const [x, y, width] = ["x", "y", "width"].map((key) => Number(rect.getAttribute(key)));
  return { group, rect, name, x, y, width };
}

/**
 * @param {DrawnFrame} frame
 * @param {number} x
 * @param {number} width
 */
function place({ group, rect, name, y }, x, width) {
  const text = group.children[2] || addText(group);
  const columns = Math.floor((width - 2 * inset) / characterWidth);
  const whole = (rect.dataset.caption || "") + name;
  const fitted = whole.length <= columns ? whole : `${whole.slice(0, columns - 2)}..`;
  setAttributes(rect, { x, width });
  setAttributes(text, { x: x + inset, y: y + baseline });
  text.textContent = columns > 2 ? fitted : "";
}

/**
 * @param {DrawnFrame} outer
 * @param {DrawnFrame} inner
 */
function spans(outer, inner) {
  return inner.x > outer.x - ROUNDING && inner.x + inner.width < outer.x + outer.width + ROUNDING;
}

/**
 * @param {DrawnFrame[]} frames
 * @param {DrawnFrame} target
 */
function zoom(frames, target) {
  const scale = graphWidth / target.width;
  for (const frame of frames) {
    const isCaller = frame.y < target.y && spans(frame, target);
    const isInside = frame.y >= target.y && spans(target, frame);
    frame.group.classList.toggle("caller", isCaller);
    frame.group.classList.toggle("hidden", !isCaller && !isInside);
    if (isCaller) place(frame, 0, graphWidth);
    if (isInside) place(frame, (frame.x - target.x) * scale, frame.width * scale);
  }
}

/**
 * The percentage of a graph's samples that have a matching frame, drawn or not.
 * @param {Element} graph
 * @param {(name: string) => boolean} matches
 */
async function matchedPercent(graph, matches) {
  const data = await unpack(/** @type {Element} */ (graph.querySelector("metadata")));
  /** @type {{names: string[], nodeCount: number, period: number}} */
  const { names, nodeCount, period } = data.json();
  const tree = data.tree(nodeCount, names.length);
  const periods = Float64Array.from(tree.labels, (_, node) => (node ? data.number() : period));
  const nodes = outermostMarked(tree, Uint8Array.from(names, (name) => Number(matches(name))));
  return (100 * nodes.reduce((sum, node) => sum + periods[node], 0)) / (period || 1);
}

const graphs = [...sheet.querySelectorAll(".graph")].map((graph) => {
  const frames = [...graph.querySelectorAll("g")].map(readFrame);
  for (const frame of frames) frame.group.onclick = () => zoom(frames, frame);
  return { graph, frames };
});
const control = addText(sheet);

/** @param {string} text */
async function search(text) {
  const matches = text && matcherOf(text);
  for (const { graph, frames } of graphs) {
    graph.classList.toggle("searching", !!matches);
    for (const { group, name } of frames) {
      group.classList.toggle("match", !!matches && matches(name));
    }
  }
  control.textContent = text ? "Not a regular expression" : "Search (/)";
  if (!matches) return;
  control.textContent = "Searching";
  const shares = await Promise.all(graphs.map(({ graph }) => matchedPercent(graph, matches)));
  control.textContent = `Matched ${shares.map((share) => `${share.toFixed(2)}%`).join(", ")}`;
}

setAttributes(control, { class: "control", x: graphWidth, y: 56 });
search("");
control.onclick = () => search(prompt("Search for text or a /regular expression/") || "");
window.onkeydown = (event) => {
  if (event.key === "/") {
    event.preventDefault();
    control.dispatchEvent(new MouseEvent("click"));
  } else if (event.key === "Escape") {
    search("");
    for (const { frames } of graphs) zoom(frames, frames[0]);
  }
};
