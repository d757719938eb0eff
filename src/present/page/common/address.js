// The one state from which a page is drawn. It lives in the address, so that reloading, Back and a
// link keep it. What comes from there is untrusted: it only ever takes the type of its default.

const GESTURE_MS = 400;

/** @template {Record<string, string | number | boolean | string[]>} State */
export class Address {
  /**
   * @param {State} defaults
   * @param {() => void} onChange
   */
  constructor(defaults, onChange) {
    this.defaults = defaults;
    this.onChange = onChange;
    this.state = this.read();
    this.gesture = "";
    this.timer = 0;
    window.onpopstate = () => {
      clearTimeout(this.timer);
      this.gesture = "";
      this.state = this.read();
      onChange();
    };
  }

  /** @returns {State} */
  read() {
    const given = new URLSearchParams(location.hash.slice(1));
    const entries = Object.entries(this.defaults).map(([name, usual]) => {
      const text = given.get(name);
      if (text === null) return [name, usual];
      if (Array.isArray(usual)) return [name, given.getAll(name)];
      if (typeof usual === "number") return [name, /^\d{1,15}$/.test(text) ? Number(text) : usual];
      return [name, typeof usual === "boolean" ? text === "true" : text];
    });
    return Object.fromEntries(entries);
  }

  text() {
    const fields = new URLSearchParams();
    for (const [name, value] of Object.entries(this.state)) {
      if (value === this.defaults[name]) continue;
      for (const item of [value].flat()) fields.append(name, `${item}`);
    }
    return `#${fields}`;
  }

  /**
   * @param {Partial<State>} changes
   * @param {string} gesture Changes of one gesture that follow closely are one step for Back.
   */
  change(changes, gesture = "") {
    const goesOn = gesture && gesture === this.gesture;
    const before = this.text();
    if (!goesOn) this.endGesture();
    this.state = { ...this.state, ...changes };
    if (!goesOn && this.text() === before) return;
    if (!goesOn) history.pushState(this.steps() + 1, "", this.text());
    // Browsers limit how often the address may change.
    clearTimeout(this.timer);
    this.gesture = gesture;
    if (gesture) this.timer = setTimeout(() => this.endGesture(), GESTURE_MS);
    this.onChange();
  }

  endGesture() {
    if (this.gesture) history.replaceState(this.steps(), "", this.text());
    this.gesture = "";
  }

  /** How many steps Back can take without leaving the page. */
  steps() {
    return Number(history.state) || 0;
  }

  back() {
    if (this.steps()) history.back();
  }
}
