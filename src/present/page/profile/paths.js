// Stacks as paths in the tree: folding recursion, and finding the samples of a zoomed frame.
// Both go by the frames' texts, exactly as --fold-recursion and --stack do.

/**
 * @typedef {object} Shape The tree that the graph shows.
 * @property {import("../common/unpack.js").Tree} tree
 * @property {Uint32Array | null} nodeOf For each of the profile's nodes; null if it is that tree.
 */

/**
 * Numbers a tree depth first.
 * @param {number[]} parents They come before their children.
 * @param {number[]} labels
 */
function renumbered(parents, labels) {
  const count = parents.length;
  const sizes = new Uint32Array(count).fill(1);
  for (let node = count - 1; node > 0; node--) sizes[parents[node]] += sizes[node];
  const [numbers, nextFree] = [new Uint32Array(count), new Uint32Array(count).fill(1)];
  const [above, named, ends] = [0, 1, 2].map(() => new Uint32Array(count));
  ends[0] = count;
  for (let node = 1; node < count; node++) {
    const number = (numbers[node] = nextFree[parents[node]]);
    nextFree[node] = number + 1;
    ends[number] = nextFree[parents[node]] += sizes[node];
    above[number] = numbers[parents[node]];
    named[number] = labels[node];
  }
  return { tree: { parents: above, labels: named, ends }, numbers };
}

/**
 * By label, a number that equal texts share.
 * @param {import("./data.js").Profile} profile
 */
function textNumbers({ labels }) {
  const numbers = new Map(labels.map(({ text }, id) => [text, id]));
  return Uint32Array.from(labels, ({ text }) => numbers.get(text) || 0);
}

/**
 * A function that is on the stack already goes on from there.
 * @param {import("./data.js").Profile} profile
 * @returns {Shape}
 */
export function foldRecursion(profile) {
  const { tree, nodeCount } = profile;
  const texts = textNumbers(profile);
  const folds = Uint8Array.from(profile.labels, (label) => +(label.func >= 0 && !label.inlined));
  const [parents, labels] = [[0], [0]];
  const nodeOf = new Uint32Array(nodeCount);
  /** @type {Map<number, number>} */
  const known = new Map();
  for (let node = 1; node < nodeCount; node++) {
    const label = tree.labels[node];
    const parent = nodeOf[tree.parents[node]];
    let found = folds[label] ? parent : 0;
    while (found && !(texts[labels[found]] === texts[label] && folds[labels[found]])) {
      found = parents[found];
    }
    const key = parent * texts.length + label;
    found = found || known.get(key) || parents.length;
    if (found === parents.length) {
      known.set(key, found);
      parents.push(parent);
      labels.push(label);
    }
    nodeOf[node] = found;
  }
  const { tree: folded, numbers } = renumbered(parents, labels);
  return { tree: folded, nodeOf: nodeOf.map((node) => numbers[node]) };
}

/**
 * Inlined code counts for the function that holds it.
 * @param {import("./data.js").Profile} profile
 * @param {import("../common/unpack.js").Tree} tree
 */
export function ownersIn(profile, { parents, labels }) {
  const inlined = Uint8Array.from(profile.labels, (label) => Number(label.inlined));
  const owners = new Uint32Array(labels.length);
  for (let node = 1; node < labels.length; node++) {
    owners[node] = inlined[labels[node]] ? owners[parents[node]] : node;
  }
  return owners;
}

/**
 * By the profile's node, whether its own samples are in the zoomed frame; null if all are.
 * @param {import("./data.js").Profile} profile
 * @param {Shape} shape
 * @param {number[]} zoom
 * @param {boolean} inverted
 */
export function nodesWithin(profile, { tree, nodeOf }, zoom, inverted) {
  if (!zoom.length) return null;
  const { parents, labels } = tree;
  const texts = textNumbers(profile);
  const wanted = zoom.map((label) => texts[label]);
  const within = new Uint8Array(labels.length);
  if (inverted) {
    ownersIn(profile, tree).forEach((owner, node) => {
      let [at, step] = [owner, 0];
      for (; at && step < wanted.length && texts[labels[at]] === wanted[step]; step++) {
        at = parents[at];
      }
      within[node] = Number(step === wanted.length);
    });
  } else {
    const depths = new Uint32Array(labels.length);
    for (let node = 1; node < labels.length;) {
      const depth = (depths[node] = depths[parents[node]] + 1);
      const matches = texts[labels[node]] === wanted[depth - 1];
      if (matches && depth === wanted.length) within.fill(1, node, tree.ends[node]);
      node = matches && depth < wanted.length ? node + 1 : tree.ends[node];
    }
  }
  return nodeOf ? Uint8Array.from(nodeOf, (node) => within[node]) : within;
}

/**
 * The value of --stack that picks the same samples.
 * @param {import("./data.js").Profile} profile
 * @param {number[]} zoom
 * @param {boolean} inverted
 */
export function stackPattern({ labels }, zoom, inverted) {
  const texts = zoom.map((label) => labels[label].text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
  if (!inverted) return `^${texts.join(";")}(;|$)`;
  return `(^|;)${texts.reverse().join(";")}(;[^;]* \\(inlined\\))*$`;
}
