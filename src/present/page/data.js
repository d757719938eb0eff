// Reads what page_data.c writes; page_data.h has the layout. Times are in microseconds since the
// start, and an index of -1 stands for none.

/**
 * @typedef {{name: string, hue: number, saturation: number, isWait: boolean}} Context
 * @typedef {{id: number, name: string, isTime: boolean, hasWaits: boolean}} SampledEvent
 * @typedef {[start: number, end: number, rate: number]} Interval
 * @typedef {{name: string, unit: string, isLevel: boolean, intervals: Interval[]}} Counter
 */

/**
 * @typedef {object} Track
 * @property {number} event
 * @property {number} cpu
 * @property {number} thread An actor.
 * @property {number} interrupt An actor.
 * @property {number} count Of its samples.
 * @property {number} period
 */

/**
 * @typedef {object} Label A function in one context, or at the top a command.
 * @property {string} name
 * @property {number} context
 * @property {number} func -1 for a command.
 * @property {string} binary
 * @property {boolean} inlined
 */

/**
 * @typedef {object} Description
 * @property {string} title
 * @property {string[]} machine
 * @property {string} quality
 * @property {string | null} whyEmpty
 * @property {number} start On the samples' clock.
 * @property {number} duration
 * @property {number} nodeCount
 * @property {number} sampleCount
 * @property {Context[]} contexts The last is the neutral one of commands.
 * @property {SampledEvent[]} events
 * @property {string[]} binaries
 * @property {[string, number, number, number, boolean][]} labels
 * @property {{name: string, tid: number}[]} actors
 * @property {Track[]} tracks
 * @property {Counter[]} counters
 */

/**
 * @typedef {object} Tree In depth-first order from the root, 0. Each array is by node.
 * @property {Uint32Array} parents
 * @property {Uint32Array} labels
 * @property {Uint32Array} ends A node's descendants are the nodes between it and its end.
 */

/**
 * @typedef {object} Samples In time order. Each array is by sample.
 * @property {Float64Array} times
 * @property {Uint32Array} tracks
 * @property {Uint32Array} nodes
 * @property {Float64Array} periods
 * @property {Uint8Array} contexts
 */

/**
 * @typedef {Omit<Description, "labels"> & {labels: Label[], tree: Tree, samples: Samples}} Profile
 */

class NumberReader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  next() {
    let byte = this.bytes[this.at++];
    let value = byte & 0x7f;
    for (let scale = 0x80; byte >= 0x80; scale *= 0x80) {
      byte = this.bytes[this.at++];
      value += (byte & 0x7f) * scale;
    }
    return value;
  }

  /** @param {number} count */
  column(count) {
    const values = new Uint32Array(count);
    for (let i = 0; i < count; i++) values[i] = this.next();
    return values;
  }

  text() {
    const size = this.next();
    this.at += size;
    return new TextDecoder().decode(this.bytes.subarray(this.at - size, this.at));
  }
}

/**
 * @param {NumberReader} reader
 * @param {Description} description
 * @returns {Tree}
 */
function readTree(reader, { nodeCount, labels: known }) {
  const parents = new Uint32Array(nodeCount);
  const labels = new Uint32Array(nodeCount);
  const ends = new Uint32Array(nodeCount).fill(nodeCount);
  const followers = new Uint32Array(known.length);
  for (let node = 1; node < nodeCount; node++) {
    let parent = node - 1;
    for (let levels = reader.next(); levels > 0; levels--) {
      ends[parent] = node;
      parent = parents[parent];
    }
    parents[node] = parent;
  }
  for (let node = 1; node < nodeCount; node++) {
    const code = reader.next();
    const above = labels[parents[node]];
    if (code) followers[above] = code - 1;
    labels[node] = followers[above];
  }
  return { parents, labels, ends };
}

/**
 * @param {NumberReader} reader
 * @param {Description} description
 * @param {Tree} tree
 * @returns {Samples}
 */
function readSamples(reader, description, tree) {
  const count = description.sampleCount;
  const times = new Float64Array(count);
  for (let i = 0, time = 0; i < count; i++) times[i] = time += reader.next();
  const tracks = reader.column(count);
  const nodes = reader.column(count);
  const periods = new Float64Array(count);
  const contexts = new Uint8Array(count);
  const lastPeriods = new Float64Array(description.tracks.length);
  const labelContexts = Uint8Array.from(description.labels, ([, context]) => context);
  for (let i = 0; i < count; i++) {
    const code = reader.next();
    periods[i] = lastPeriods[tracks[i]] += code % 2 ? -(code + 1) / 2 : code / 2;
    contexts[i] = labelContexts[tree.labels[nodes[i]]];
  }
  return { times, tracks, nodes, periods, contexts };
}

/** @param {string} base64 */
async function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const source = /** @type {ReadableStream} */ (new Response(packed).body);
  const stream = source.pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/**
 * @param {string} base64
 * @returns {Promise<Profile>}
 */
export async function readProfile(base64) {
  const reader = new NumberReader(await unpack(base64));
  /** @type {Description} */
  const description = JSON.parse(reader.text());
  const tree = readTree(reader, description);
  const labels = description.labels.map(([name, context, func, binary, inlined]) => (
    { name, context, func, binary: description.binaries[binary] || "", inlined }
  ));
  return { ...description, labels, tree, samples: readSamples(reader, description, tree) };
}
