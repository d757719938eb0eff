// The colours of contexts and frames, in the current theme.
import { isDark } from "../common/dom.js";

/** @param {string} text */
function hashOf(text) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 8;
}

/** @param {import("./data.js").Context} context */
export function contextColor({ hue, saturation }) {
  return `hsl(${hue}, ${saturation}%, ${isDark() ? 62 : 58}%)`;
}

/**
 * Light enough for dark text. The name shifts it a little, so that neighbours differ.
 * @param {import("./data.js").Profile} profile
 * @param {import("./data.js").Label} label
 * @param {boolean} byBinary
 */
export function frameColor(profile, label, byBinary) {
  const GOLDEN_ANGLE = 137.5;
  const hash = hashOf(label.name);
  const { hue, saturation } = byBinary && label.binary
    ? { hue: 150 + GOLDEN_ANGLE * profile.binaries.indexOf(label.binary), saturation: 58 }
    : profile.contexts[label.context];
  const lightness = (isDark() ? 62 : 71) + ((hash >> 8) % 9) + (label.inlined ? 5 : 0);
  return `hsl(${hue + (hash % 17) - 8}, ${saturation * (isDark() ? 0.85 : 1)}%, ${lightness}%)`;
}
