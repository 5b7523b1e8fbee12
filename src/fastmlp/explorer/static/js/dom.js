// Elements. Children that are strings become text nodes, so a label or a column name is never read as HTML.

/** `h("p.note", { title: "…", onclick }, "text", child)`. The attributes are optional; "--name" sets a CSS variable. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const card = (title, ...children) => h("div.card", title && h("h2", title), children);
export const lede = (headline, text) => h("p.lede", h("b", headline), " ", text);
export const button = (label, onclick, kind = "") => h(`button${kind}`, { type: "button", onclick }, label);

let fieldsMade = 0;

export function field(label, control, kind = "") {
  fieldsMade += 1;
  control.id = `field-${fieldsMade}`;
  return h(`div.field${kind}`, h("label", { for: control.id }, label), control);
}

export const slider = (value, min, max, step, oninput) => h("input", { type: "range", min, max, step, value, oninput });

export const numberInput = (value, min, max, step = 1) =>
  h("input", { type: "number", value, min, max, step, required: true });

/** Options are values or [value, label] pairs. The choice is kept if it is still among them. */
export function offer(select, options, chosen = select.value) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  fill(
    select,
    pairs.map(([value, label]) => h("option", { value }, label)),
  );
  if (pairs.some(([value]) => value === chosen)) select.value = chosen;
  return select;
}

export function fileButton(label, accept, onfile) {
  const input = h("input", { type: "file", accept, hidden: true });
  input.addEventListener("change", (event) => {
    event.stopPropagation();
    const [file] = input.files;
    input.value = "";
    if (file) onfile(file);
  });
  return [button(label, () => input.click()), input];
}

/** Entries are [colour, label] or [colour, label, "solid" or "dashed"]; a colour names a CSS variable. */
export const key = (...entries) =>
  h(
    "div.key",
    entries.map(([colour, label, line]) =>
      h("span", h(line ? `i.${line}` : "i", { "--colour": `var(--${colour})` }), label),
    ),
  );

export const figures = (list, pairs) =>
  fill(
    list,
    pairs.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
