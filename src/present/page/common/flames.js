// A flame graph. Its canvas is as tall as its window, and is painted again when that scrolls.
import { byId, make, penFor, showTooltip, styleOf } from "./dom.js";
import { pathTo, placeBoxes } from "./placing.js";
import { counted, fitName } from "./words.js";

/**
 * @typedef {object} Picture What a graph shows.
 * @property {import("./boxes.js").Box} root
 * @property {number[]} zoom See placeBoxes().
 * @property {number} skipped
 * @property {(box: import("./boxes.js").Box) => {name: string, color: string, note?: string}} look
 * @property {(box: import("./boxes.js").Box) => string[]} describe The first line is its name.
 * @property {Uint8Array | null} marks By label, while some stand out.
 * @property {(box: import("./boxes.js").Box) => boolean} holdsMatch
 */

const ROW_HEIGHT = 19;
const NARROWEST_BOX = 2;
const TRUNK_WIDTH = 0.7;
const TEXT_INSET = 4;
const FRAME_TEXT = "#1a1d24";

export class FlameGraph {
  /**
   * @param {string} id Of the element that it fills.
   * @param {(path: number[], skipped: number) => void} onOpen
   */
  constructor(id, onOpen, growsUpward = false) {
    this.window = byId(id);
    this.canvas = make("canvas", "");
    this.sheet = this.window.appendChild(make("div", "flame-sheet", this.canvas));
    this.onOpen = onOpen;
    this.growsUpward = growsUpward;
    /** @type {Picture | null} */
    this.picture = null;
    /** @type {import("./placing.js").Placed[][]} */
    this.rows = [];
    /** @type {import("./placing.js").Placed | null} The keyboard's. */
    this.cursor = null;
    this.listen();
  }

  listen() {
    const { canvas } = this;
    this.window.onscroll = this.window.onfocus = this.window.onblur = () => this.paint();
    this.window.onkeydown = (event) => this.obey(event);
    canvas.onpointermove = (event) => showTooltip(event, this.describe(this.placedAt(event)));
    canvas.onpointerleave = (event) => showTooltip(event, []);
    canvas.onclick = (event) => {
      showTooltip(event, []);
      this.open(this.placedAt(event));
    };
  }

  /** @param {import("./placing.js").Placed | null} placed */
  open(placed) {
    if (!placed) return;
    this.moveCursor(placed);
    this.onOpen(pathTo(placed), Math.max(0, placed.firstNarrow));
  }

  /** @param {KeyboardEvent} event */
  obey(event) {
    const { cursor } = this;
    if (!cursor || event.altKey) return;
    const row = this.rows[cursor.depth];
    const child = (this.rows[cursor.depth + 1] || []).find(({ parent }) => parent === cursor);
    /** @type {Record<string, import("./placing.js").Placed | null | undefined>} */
    const targets = {
      ArrowLeft: row[row.indexOf(cursor) - 1],
      ArrowRight: row[row.indexOf(cursor) + 1],
      ArrowUp: this.growsUpward ? child : cursor.parent,
      ArrowDown: this.growsUpward ? cursor.parent : child,
    };
    if (event.key === "Enter") this.open(cursor);
    else if (event.key in targets) this.moveCursor(targets[event.key] || cursor);
    else return;
    event.preventDefault();
  }

  /** @param {import("./placing.js").Placed} placed */
  moveCursor(placed) {
    this.cursor = placed;
    const [name, ...facts] = this.describe(placed);
    this.window.dataset.copy = name;
    byId("details").replaceChildren(make("span", "name", name), ` ${facts.join(" · ")}`);
    this.reveal(placed);
  }

  /** @param {import("./placing.js").Placed} placed */
  reveal({ depth }) {
    const y = this.topOf(depth) - this.window.scrollTop;
    if (y < 0 || y + ROW_HEIGHT > this.window.clientHeight) {
      this.window.scrollTop += y - this.window.clientHeight / 2;
    }
    this.paint();
  }

  /** @param {Picture} picture */
  show(picture) {
    const last = this.picture;
    const narrowest = NARROWEST_BOX / Math.max(1, this.window.clientWidth);
    this.picture = picture;
    this.rows = placeBoxes(picture.root, picture.zoom, picture.skipped, narrowest);
    this.sheet.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.cursor = this.rows.length ? this.rows[picture.zoom.length][0] : null;
    const hasMoved = !last || `${last.zoom}` !== `${picture.zoom}`;
    if (this.growsUpward && (!last || last.root !== picture.root)) {
      this.window.scrollTop = this.window.scrollHeight;
    } else if (hasMoved || (last && last.root.label !== picture.root.label)) {
      // A long trunk that all samples share says little, so the view starts near its end.
      const fork = this.rows.findIndex((row) => row.every(({ width }) => width < TRUNK_WIDTH));
      const rowsInView = this.window.clientHeight / ROW_HEIGHT;
      const first = !last && fork > rowsInView * 0.6 ? fork - 4 : picture.zoom.length - 3;
      this.window.scrollTop = first * ROW_HEIGHT;
    }
    const lit = picture.marks && (!last || last.marks !== picture.marks) && this.widestMatch();
    if (lit) this.reveal(lit);
    this.paint();
  }

  /** @param {import("./placing.js").Placed} placed */
  isLit({ box, firstNarrow }) {
    const { marks, holdsMatch } = /** @type {Picture} */ (this.picture);
    if (!marks) return false;
    return firstNarrow < 0 ? !!marks[box.label] : box.children.slice(firstNarrow).some(holdsMatch);
  }

  /** A frame of its own, if there is one. */
  widestMatch() {
    const lit = this.rows.flat().filter((placed) => this.isLit(placed));
    lit.sort((a, b) => +(a.firstNarrow >= 0) - +(b.firstNarrow >= 0) || b.width - a.width);
    return lit[0];
  }

  /** @param {number} depth */
  topOf(depth) {
    const y = depth * ROW_HEIGHT;
    return this.growsUpward ? this.sheet.offsetHeight - ROW_HEIGHT - y : y;
  }

  paint() {
    this.canvas.style.height = `${this.window.clientHeight}px`;
    const { pen, width, height } = penFor(this.canvas);
    const colors = { text: styleOf("text"), faded: styleOf("faded"), accent: styleOf("accent") };
    pen.font = `11px ${styleOf("mono")}`;
    if (!this.rows.length) {
      pen.fillStyle = styleOf("muted");
      pen.fillText("No samples in this selection. Esc widens it.", TEXT_INSET, ROW_HEIGHT);
    }
    const characterWidth = pen.measureText("m").width;
    this.rows.forEach((row, depth) => {
      const y = this.topOf(depth) - this.window.scrollTop;
      if (y <= -ROW_HEIGHT || y >= height) return;
      for (const placed of row) {
        const area = { x: placed.x * width, y, width: placed.width * width, characterWidth };
        this.paintBox(pen, placed, area, colors);
      }
    });
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {import("./placing.js").Placed} placed
   * @param {{x: number, y: number, width: number, characterWidth: number}} area
   * @param {Record<string, string>} colors
   */
  paintBox(pen, placed, { x, y, width, characterWidth }, colors) {
    const { look, marks, zoom } = /** @type {Picture} */ (this.picture);
    const isLit = this.isLit(placed);
    const isMerged = placed.firstNarrow >= 0;
    const { name, color, note } = isMerged
      ? { name: this.describe(placed)[0], color: isLit ? colors.accent : colors.faded, note: "" }
      : look(placed.box);
    const isPale = !isLit && (!!marks || placed.depth < zoom.length);
    const drawn = Math.max(width - Math.min(1, width / 4), isLit ? NARROWEST_BOX : 0);
    pen.globalAlpha = isPale && !isMerged ? 0.3 : 1;
    pen.fillStyle = color || colors.faded;
    pen.beginPath();
    pen.roundRect(x, y, drawn, ROW_HEIGHT - 1, width > 8 ? 3 : 0);
    pen.fill();
    pen.globalAlpha = 1;
    if (placed === this.cursor && this.window.matches(":focus-visible")) {
      pen.strokeStyle = colors.text;
      pen.lineWidth = 2;
      pen.strokeRect(x + 1, y + 1, drawn - 2, ROW_HEIGHT - 3);
    }
    const columns = Math.floor((width - 2 * TEXT_INSET) / characterWidth);
    if (columns < 3) return;
    const tail = note && columns > note.length + 6 ? ` ${note}` : "";
    pen.fillStyle = isPale || !color || (isMerged && !isLit) ? colors.text : FRAME_TEXT;
    pen.fillText(fitName(name, columns - tail.length) + tail, x + TEXT_INSET, y + ROW_HEIGHT / 2);
  }

  /** @param {MouseEvent} event */
  placedAt({ offsetX, offsetY }) {
    const y = offsetY + this.window.scrollTop;
    const depth = Math.floor((this.growsUpward ? this.sheet.offsetHeight - y : y) / ROW_HEIGHT);
    const [at, least] = [offsetX, NARROWEST_BOX + 1].map((size) => size / this.canvas.clientWidth);
    const under = (this.rows[depth] || []).filter(({ x, width }) => (
      x <= at && at < x + Math.max(width, least)
    ));
    return under.find((placed) => this.isLit(placed)) || under.pop() || null;
  }

  /** @param {import("./placing.js").Placed | null} placed */
  describe(placed) {
    if (!placed || !this.picture) return [];
    if (placed.firstNarrow < 0) return this.picture.describe(placed.box);
    const title = counted(placed.box.children.length - placed.firstNarrow, "narrow frame");
    return [title, `${this.isLit(placed) ? "A match is in here. " : ""}Click to open.`];
  }
}
