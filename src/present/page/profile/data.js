// Reads what page_data.c writes. Times are in microseconds since the start, and an index of -1
// stands for none.

/**
 * @typedef {{name: string, hue: number, saturation: number, isWait: boolean}} Context
 * @typedef {{id: number, name: string, isTime: boolean, hasWaits: boolean}} SampledEvent
 * @typedef {[start: number, end: number, rate: number]} Interval
 * @typedef {{name: string, unit: string, isLevel: boolean, intervals: Interval[]}} Counter
 * @typedef {string | null} Text
 * @typedef {[address: string, code: Text, file: Text, line: number, inlined: Text,
 *   followsGap: boolean]} CodeRow
 */

/**
 * @typedef {object} Track The samples that no lane and no filter tells apart but by their stacks.
 * @property {number} event
 * @property {number} cpu
 * @property {number} pid
 * @property {number} tid
 * @property {string} comm Or an interrupt's entity.
 * @property {Text} cgroup
 * @property {Text} unit
 * @property {Text} host
 * @property {boolean} isInterrupt
 * @property {boolean} isIdle As --exclude-idle sees it.
 */

/**
 * @typedef {object} Label A function in one context, or at the top a command.
 * @property {string} name
 * @property {string} shortName
 * @property {string} text As --stack sees it.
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
 * @property {Text} whyEmpty
 * @property {string[]} flags Those that made the page, as "--NAME[=VALUE]".
 * @property {[string, string][]} spans Of their --time, in nanoseconds.
 * @property {boolean} isStored The clock is the time of day.
 * @property {string} step In a store, samples' times are rounded down to this many nanoseconds.
 * @property {number} resolution The time that one sample may sum up.
 * @property {boolean} spreadsWaits A wait's time is its end, and its period its length.
 * @property {string} start In nanoseconds on the samples' clock.
 * @property {number} duration
 * @property {number} nodeCount
 * @property {number} sampleCount
 * @property {Context[]} contexts The last is the neutral one of commands.
 * @property {SampledEvent[]} events
 * @property {string[]} binaries
 * @property {[string, number, number, number, boolean, Text][]} labels
 * @property {Text[]} shortNames
 * @property {any[][]} tracks
 * @property {Counter[]} counters
 * @property {{func: number, whyNoCode: Text, rows: CodeRow[]}[]} listings
 * @property {Record<string, Record<string, string>>} sources By file and line.
 */

/**
 * @typedef {object} Samples In time order. Each array is by sample.
 * @property {Float64Array} times
 * @property {Uint32Array} tracks
 * @property {Uint32Array} nodes
 * @property {Uint32Array} rows Among those of all listings, from 1; 0 for none.
 * @property {Float64Array} periods
 * @property {Uint32Array} counts
 * @property {Uint8Array} contexts
 * @property {Record<"samples" | "nodes" | "counts", Uint32Array>} byNode The same, in node order.
 */

/**
 * @typedef {Omit<Description, "labels" | "tracks"> & {labels: Label[], tracks: Track[],
 *   tree: import("../common/unpack.js").Tree, samples: Samples}} Profile
 */

/**
 * Summing in this order goes through the nodes' arrays once, instead of jumping about in them.
 * @param {Uint32Array} nodes
 * @param {Uint32Array} counts
 * @param {number} nodeCount
 */
function sortByNode(nodes, counts, nodeCount) {
  const places = new Uint32Array(nodeCount + 1);
  for (let i = 0; i < nodes.length; i++) places[nodes[i] + 1]++;
  for (let node = 1; node < nodeCount; node++) places[node] += places[node - 1];
  const samples = new Uint32Array(nodes.length);
  for (let i = 0; i < nodes.length; i++) samples[places[nodes[i]]++] = i;
  return { samples, nodes: samples.map((i) => nodes[i]), counts: samples.map((i) => counts[i]) };
}

/**
 * @param {import("../common/unpack.js").Unpacker} data
 * @param {Description} description
 * @param {import("../common/unpack.js").Tree} tree
 * @returns {Samples}
 */
function readSamples(data, description, tree) {
  const count = description.sampleCount;
  const times = new Float64Array(count);
  for (let i = 0, time = 0; i < count; i++) times[i] = time += data.number();
  const [tracks, nodes, rows] = [0, 1, 2].map(() => data.column(count));
  const periods = new Float64Array(count);
  const contexts = new Uint8Array(count);
  const lastPeriods = new Float64Array(description.tracks.length);
  const labelContexts = Uint8Array.from(description.labels, ([, context]) => context);
  for (let i = 0; i < count; i++) {
    const code = data.number();
    periods[i] = lastPeriods[tracks[i]] += code % 2 ? -(code + 1) / 2 : code / 2;
    contexts[i] = labelContexts[tree.labels[nodes[i]]];
  }
  const counts = data.column(count);
  const byNode = sortByNode(nodes, counts, description.nodeCount);
  return { times, tracks, nodes, rows, periods, counts, contexts, byNode };
}

/**
 * @param {import("../common/unpack.js").Unpacker} data
 * @returns {Profile}
 */
export function readProfile(data) {
  /** @type {Description} */
  const description = data.json();
  const tree = data.tree(description.nodeCount, description.labels.length);
  const labels = description.labels.map(([name, context, func, binary, inlined, plain], id) => ({
    name,
    shortName: description.shortNames[id] || name,
    text: (plain || name).replace(/;/g, ":") + (inlined ? " (inlined)" : ""),
    context,
    func,
    binary: description.binaries[binary] || "",
    inlined,
  }));
  const tracks = description.tracks.map((fields) => {
    const [event, cpu, pid, tid, comm, cgroup, unit, host, isInterrupt, isIdle] = fields;
    return { event, cpu, pid, tid, comm, cgroup, unit, host, isInterrupt, isIdle };
  });
  return { ...description, labels, tracks, tree, samples: readSamples(data, description, tree) };
}
