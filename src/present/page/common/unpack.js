// Reads the forms that packing.h describes.

/**
 * @typedef {object} Tree In depth-first order from the root, 0. Each array is by node.
 * @property {Uint32Array} parents
 * @property {Uint32Array} labels
 * @property {Uint32Array} ends A node's descendants are the nodes between it and its end.
 */

export class Unpacker {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  number() {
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
    for (let i = 0; i < count; i++) values[i] = this.number();
    return values;
  }

  json() {
    const size = this.number();
    this.at += size;
    return JSON.parse(new TextDecoder().decode(this.bytes.subarray(this.at - size, this.at)));
  }

  /**
   * @param {number} nodeCount
   * @param {number} labelCount
   * @returns {Tree}
   */
  tree(nodeCount, labelCount) {
    const parents = new Uint32Array(nodeCount);
    const labels = new Uint32Array(nodeCount);
    const ends = new Uint32Array(nodeCount).fill(nodeCount);
    const followers = new Uint32Array(labelCount);
    for (let node = 1; node < nodeCount; node++) {
      let parent = node - 1;
      for (let levels = this.number(); levels > 0; levels--) {
        ends[parent] = node;
        parent = parents[parent];
      }
      parents[node] = parent;
    }
    for (let node = 1; node < nodeCount; node++) {
      const code = this.number();
      const above = labels[parents[node]];
      if (code) followers[above] = code - 1;
      labels[node] = followers[above];
    }
    return { parents, labels, ends };
  }
}

/** @param {Element} element It holds the text. */
export async function unpack(element) {
  const text = atob(element.textContent || "");
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const source = /** @type {ReadableStream} */ (new Response(packed).body);
  const stream = source.pipeThrough(new DecompressionStream("gzip"));
  return new Unpacker(new Uint8Array(await new Response(stream).arrayBuffer()));
}
