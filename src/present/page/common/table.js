// A table that sorts by its columns, and in which one row can be picked.
import { byId, make, refill } from "./dom.js";
import { grouped, splitName } from "./words.js";

const FIRST_ROWS = 60;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {string} className
 * @property {(row: Row) => (Node | string)[]} cell
 * @property {(a: Row, b: Row) => number} compare The first click's order.
 */

/**
 * A name whose scopes give way before its method does.
 * @param {string} shown
 * @param {string} whole
 */
export function nameCell(shown, whole) {
  const [scopes, method] = splitName(shown);
  const name = make("span", "name", make("span", "scopes", scopes), make("span", "", method));
  name.title = whole;
  return name;
}

/**
 * A figure over a bar of its size.
 * @param {string} text
 * @param {number} fraction
 */
export function barCell(text, fraction) {
  const cell = make("div", "bar-cell", text);
  cell.style.backgroundSize = `${100 * fraction}% 100%`;
  return cell;
}

/** @template {{key: string, name: string}} Row */
export class Table {
  /**
   * @param {Column<Row>[]} columns The first gives the usual order.
   * @param {(order: string, reversed: boolean) => void} onSort
   * @param {(key: string) => void} onPick
   */
  constructor(columns, onSort, onPick) {
    this.columns = columns;
    this.onPick = onPick;
    this.most = FIRST_ROWS;
    /** @type {Row[]} */
    this.rows = [];
    this.picked = "";
    this.headings = columns.map(({ key, title, className }) => {
      const button = make("button", "", title);
      const heading = byId("headings").appendChild(make("th", className, button));
      button.value = key;
      button.onclick = () => onSort(key, heading.dataset.sort === "usual");
      return heading;
    });
    byId("more-rows").onclick = () => {
      const first = this.most;
      this.most *= 4;
      this.render();
      /** @type {HTMLElement} */ (byId("rows").children[first]).focus();
    };
  }

  /**
   * @param {Row[]} rows
   * @param {{order: string, reversed: boolean, picked: string}} state
   */
  show(rows, { order, reversed, picked }) {
    const column = this.columns.find(({ key }) => key === order) || this.columns[0];
    const sign = reversed ? -1 : 1;
    this.rows = [...rows].sort((a, b) => sign * column.compare(a, b));
    this.picked = picked;
    this.headings.forEach((heading, index) => {
      const isAscending = ["name", "binary"].includes(column.key) !== reversed;
      const isChosen = this.columns[index] === column;
      heading.dataset.sort = isChosen && !reversed ? "usual" : "";
      heading.setAttribute("aria-sort", isChosen ? `${isAscending ? "a" : "de"}scending` : "none");
    });
    this.render();
  }

  render() {
    const shown = this.rows.slice(0, this.most);
    const stop = shown.find(({ key }) => key === this.picked) || shown[0];
    refill(byId("rows"), shown.map((row) => this.makeRow(row, row === stop)));
    byId("more-rows").hidden = this.rows.length <= this.most;
    byId("more-rows").textContent = `Show more of ${grouped(this.rows.length)} rows`;
  }

  /**
   * @param {Row} row
   * @param {boolean} isTabStop
   */
  makeRow(row, isTabStop) {
    const cells = this.columns.map(({ className, cell }) => make("td", className, ...cell(row)));
    const element = make("tr", "", ...cells);
    const pick = () => this.onPick(row.key === this.picked ? "" : row.key);
    Object.assign(element.dataset, { key: row.key, copy: row.name });
    element.tabIndex = isTabStop ? 0 : -1;
    element.setAttribute("aria-selected", `${row.key === this.picked}`);
    // A drag that selects a name is no click.
    element.onclick = () => `${getSelection()}` || pick();
    element.onkeydown = (event) => {
      const { nextElementSibling: next, previousElementSibling: previous } = element;
      if (event.key === "Enter" || event.key === " ") pick();
      else if (event.key === "ArrowDown" && next) /** @type {HTMLElement} */ (next).focus();
      else if (event.key === "ArrowUp" && previous) /** @type {HTMLElement} */ (previous).focus();
      else return;
      event.preventDefault();
    };
    return element;
  }
}
