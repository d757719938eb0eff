// Finding names in a tree.

/**
 * @param {string} query Text to find in any case, or a /regular expression/.
 * @returns {((name: string) => boolean) | null} Null for an expression that is not valid.
 */
export function matcherOf(query) {
  if (!/^\/.+\/$/.test(query)) return (name) => name.toLowerCase().includes(query.toLowerCase());
  try {
    const pattern = new RegExp(query.slice(1, -1));
    return (name) => pattern.test(name);
  } catch (error) {
    return null;
  }
}

/**
 * The marked nodes that have no marked ancestor. Together they hold each matching sample once.
 * @param {import("./unpack.js").Tree} tree
 * @param {Uint8Array} marks By label.
 */
export function outermostMarked({ labels, ends }, marks) {
  const nodes = [];
  for (let node = 1; node < labels.length; node = marks[labels[node]] ? ends[node] : node + 1) {
    if (marks[labels[node]]) nodes.push(node);
  }
  return nodes;
}
