// Small helpers for the document. Names from a profile only ever become text nodes.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} color */
export function makeDot(color) {
  const dot = make("span", "dot");
  dot.style.background = color;
  return dot;
}

/**
 * Makes the buttons in an element a choice of one.
 * @param {string} id
 * @param {(value: string) => void} onChoose
 */
export function offerChoice(id, onChoose) {
  for (const button of byId(id).querySelectorAll("button")) {
    button.onclick = () => onChoose(button.value);
  }
}

/**
 * @param {string} id
 * @param {string} value
 */
export function showChoice(id, value) {
  for (const button of byId(id).querySelectorAll("button")) {
    button.setAttribute("aria-pressed", `${button.value === value}`);
  }
}

/**
 * Leaves the caret alone if the text is the same.
 * @param {string} id Of an input or a menu.
 * @param {string} text
 */
export function showValue(id, text) {
  const input = /** @type {HTMLInputElement} */ (byId(id));
  if (input.value !== text) input.value = text;
}

/**
 * @param {string} id Of an input or a menu.
 * @param {(text: string) => void} onInput
 */
export function followValue(id, onInput) {
  const input = /** @type {HTMLInputElement} */ (byId(id));
  input.oninput = () => onInput(input.value);
}

/**
 * Leaves the reader's selection alone if the text is the same.
 * @param {string} id
 * @param {string} text
 */
export function showText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/**
 * Replaces an element's children. The focus goes to the new one with the same `data-key`.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} children
 */
export function refill(parent, children) {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const hadFocus = focused !== parent && parent.contains(focused);
  parent.replaceChildren(...children);
  if (!hadFocus) return;
  const keyed = /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("[data-key]")]);
  const heir = keyed.find(({ dataset }) => dataset.key === focused.dataset.key) || keyed[0];
  if (heir) heir.focus({ preventScroll: true });
}

/**
 * Calls a function again only if its arguments have changed.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...values: Arguments) => Result} compute
 * @returns {(...values: Arguments) => Result}
 */
export function memoized(compute) {
  /** @type {{values: Arguments, result: Result} | null} */
  let last = null;
  return (...values) => {
    if (!last || last.values.some((value, index) => value !== values[index])) {
      last = { values, result: compute(...values) };
    }
    return last.result;
  };
}

export function isDark() {
  return document.documentElement.dataset.theme === "dark";
}

/**
 * Clears a canvas and fits it to its box and the screen. Drawing is then in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function penFor(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  return { pen, width, height };
}

/** @param {string} name Of a variable in page.css. */
export function styleOf(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Shows lines beside the pointer, or with none hides them.
 * @param {MouseEvent} pointer
 * @param {string[]} lines
 */
export function showTooltip(pointer, lines) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !lines.length;
  tooltip.replaceChildren(...lines.map((line) => make("div", "", line)));
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const fitsBelow = pointer.clientY + 18 + height < innerHeight;
  const left = Math.min(pointer.clientX + 12, innerWidth - width - 24);
  tooltip.style.left = `${Math.max(0, left)}px`;
  tooltip.style.top = `${Math.max(0, pointer.clientY + (fitsBelow ? 18 : -10 - height))}px`;
}
