// Selecting, moving and zooming in time, by pointer, wheel and keys.
import { byId } from "../common/dom.js";
import { NO_TIME, timesOf } from "./state.js";

const LEAST_DRAG = 3; // Pixels; less is a click.
const SHORTEST_VIEW = 20;
const ZOOM_PER_PIXEL = 0.002;

export class Navigation {
  /**
   * @param {import("./data.js").Profile} profile
   * @param {import("../common/address.js").Address<import("./state.js").State>} address
   */
  constructor(profile, address) {
    this.profile = profile;
    this.address = address;
    this.drags = 0;
    if (!profile.duration) return;
    this.followDrags(byId("plot"), (press, now) => this.select(press, now));
    this.followDrags(byId("axis"), (press, now, { from, to }) => {
      const moved = (this.fractionAt(press) - this.fractionAt(now)) * (to - from);
      this.lookAt(from + moved, to - from, `drag ${this.drags}`);
    });
    byId("plot").onwheel = byId("axis").onwheel = (event) => this.turn(event);
    byId("plot").onkeydown = (event) => this.obey(event);
    byId("magnify").onclick = () => {
      this.magnify();
      byId("plot").focus();
    };
  }

  times() {
    return timesOf(this.profile, this.address.state);
  }

  /** @param {MouseEvent} event */
  fractionAt({ clientX }) {
    const { left, width } = byId("plot").getBoundingClientRect();
    return (clientX - left) / width;
  }

  /** @param {MouseEvent} event */
  timeAt(event) {
    const { from, to } = this.times().visible;
    return from + Math.max(0, Math.min(1, this.fractionAt(event))) * (to - from);
  }

  /**
   * @param {HTMLElement} element
   * @param {(press: MouseEvent, now: MouseEvent, then: {from: number, to: number}) => void} onDrag
   */
  followDrags(element, onDrag) {
    element.onpointerdown = (press) => {
      if (press.button) return;
      const { visible } = this.times();
      const follow = (/** @type {MouseEvent} */ now) => onDrag(press, now, visible);
      this.drags++;
      element.setPointerCapture(press.pointerId);
      element.addEventListener("pointermove", follow);
      element.onpointerup = follow;
      element.onlostpointercapture = () => {
        element.removeEventListener("pointermove", follow);
        element.onpointerup = null;
        this.address.endGesture();
      };
    };
  }

  /**
   * @param {MouseEvent} press
   * @param {MouseEvent} now
   */
  select(press, now) {
    const times = [this.timeAt(press), this.timeAt(now)];
    const dragged = { from: Math.floor(Math.min(...times)), to: Math.ceil(Math.max(...times)) };
    const isDrag = Math.abs(now.clientX - press.clientX) >= LEAST_DRAG;
    this.address.change(isDrag ? dragged : { from: -1, to: -1 }, `drag ${this.drags}`);
  }

  /**
   * @param {number} start
   * @param {number} wanted A length.
   */
  lookAt(start, wanted, gesture = "") {
    const { duration } = this.profile;
    const length = Math.round(Math.max(SHORTEST_VIEW, wanted));
    const left = Math.round(Math.max(0, Math.min(start, duration - length)));
    const view = length < duration ? { left, right: left + length } : {};
    this.address.change({ ...NO_TIME, ...view }, gesture);
  }

  magnify() {
    const { selected } = this.times();
    if (selected) this.lookAt(selected.from, selected.to - selected.from);
  }

  /**
   * @param {number} factor For the length in view.
   * @param {number} fixed The fraction of the view that stays in place.
   * @param {number} shift In views.
   * @param {string} gesture
   */
  move(factor, fixed, shift, gesture) {
    const { from, to } = this.times().visible;
    const length = Math.max(SHORTEST_VIEW, (to - from) * factor);
    this.lookAt(from + (to - from) * (fixed + shift) - length * fixed, length, gesture);
  }

  /** @param {WheelEvent} event */
  turn(event) {
    event.preventDefault();
    const [x, y] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1));
    if (event.shiftKey || Math.abs(x) > Math.abs(y)) {
      this.move(1, 0, (x || y) / byId("plot").clientWidth, "wheel");
    } else {
      this.move(Math.exp(y * ZOOM_PER_PIXEL), this.fractionAt(event), 0, "wheel");
    }
  }

  /** @param {KeyboardEvent} event */
  obey(event) {
    /** @type {Record<string, number[]>} A factor and a shift. */
    const moves = {
      "+": [0.5, 0], "=": [0.5, 0], "-": [2, 0], ArrowLeft: [1, -0.25], ArrowRight: [1, 0.25],
    };
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [factor, shift] = moves[event.key] || [];
    if (factor) this.move(factor, 0.5, shift, event.repeat ? "keys" : "");
    else if (event.key === "Enter") this.magnify();
    else if (event.key === "Home") this.address.change(NO_TIME);
    else return;
    event.preventDefault();
  }
}
