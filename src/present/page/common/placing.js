// Where the boxes of a flame graph go.

/**
 * @typedef {import("./boxes.js").Box} Box
 * @typedef {object} Placed Places are fractions of the graph's width.
 * @property {Box} box
 * @property {Placed | null} parent
 * @property {number} depth
 * @property {number} x
 * @property {number} width
 * @property {number} firstNarrow If not -1, this stands for the box's children from that one on.
 */

/**
 * @param {Placed} parent
 * @param {number} first The children before it are left out.
 * @param {number} scale From a period to a width.
 * @param {number} narrowest
 * @param {Placed[]} row
 */
function placeChildren(parent, first, scale, narrowest, row) {
  const { children } = parent.box;
  const depth = parent.depth + 1;
  let { x } = parent;
  for (let index = first; index < children.length; index++) {
    const width = children[index].period * scale;
    // The first of those that were opened shows in any case, so that opening always gets further.
    if (width >= narrowest || (first && index === first)) {
      row.push({ box: children[index], parent, depth, x, width, firstNarrow: -1 });
      x += width;
      continue;
    }
    const rest = children.slice(index).reduce((sum, { period }) => sum + period, 0);
    row.push({ box: parent.box, parent, depth, x, width: rest * scale, firstNarrow: index });
    return;
  }
}

/**
 * @param {Box} root
 * @param {number[]} zoom The labels down to the box that fills the width.
 * @param {number} skipped How many of its heaviest children are left out.
 * @param {number} narrowest Narrower boxes are merged.
 * @returns {Placed[][]} By depth; none if the box has no samples.
 */
export function placeBoxes(root, zoom, skipped, narrowest) {
  /** @type {Placed} */
  let last = { box: root, parent: null, depth: 0, x: 0, width: 1, firstNarrow: -1 };
  const rows = [[last]];
  for (const label of zoom) {
    const box = last.box.children.find((child) => child.label === label);
    if (!box) return [];
    last = { ...last, box, parent: last, depth: last.depth + 1 };
    rows.push([last]);
  }
  if (!last.box.count) return [];
  const opened = skipped ? last.box.children.slice(skipped) : [];
  const whole = opened.length ? opened.reduce((sum, box) => sum + box.period, 0) : last.box.period;
  for (;;) {
    /** @type {Placed[]} */
    const row = [];
    for (const parent of rows[rows.length - 1].filter(({ firstNarrow }) => firstNarrow < 0)) {
      const first = parent === last && opened.length ? skipped : 0;
      placeChildren(parent, first, 1 / (whole || 1), narrowest, row);
    }
    if (!row.length) return rows;
    rows.push(row);
  }
}

/**
 * The labels from the root down to a box, or to the parent of merged ones.
 * @param {Placed} placed
 */
export function pathTo(placed) {
  const path = [];
  for (let at = placed; at.parent; at = at.parent) {
    if (at.firstNarrow < 0) path.unshift(at.box.label);
  }
  return path;
}
