// A confusion matrix whose cells are buttons. It is one stop for Tab, and the arrow keys move inside it.

import { ARROWS, h } from "../dom.js";
import { whole } from "../words.js";

/** `onopen([true class, predicted class])` follows a click on a cell, and `onopen(null)` a second one. */
export function confusionMatrix({ classes, shown, counts }, onopen) {
  const names = shown.map((place) => classes[place]);
  const most = (onDiagonal) => Math.max(1, ...counts.flatMap((row, i) => row.filter((_, j) => (i === j) === onDiagonal)));
  const [mostRight, mostWrong] = [most(true), most(false)];

  function cell(number, i, j) {
    const strength = number && 12 + 48 * Math.sqrt(number / (i === j ? mostRight : mostWrong));
    const own = h("button", {
      type: "button", tabindex: i || j ? -1 : 0, "aria-pressed": "false",
      "aria-label": `True ${names[i]}, predicted ${names[j]}: ${whole(number)}`,
      "--colour": `var(--${i === j ? "positive" : "negative"})`, "--share": `${strength}%`,
      onclick: () => toggle(own, [shown[i], shown[j]]),
      onkeydown: (event) => move(event, i, j),
    }, number || "");
    return own;
  }

  function toggle(chosen, pair) {
    const wasPressed = chosen.ariaPressed === "true";
    cells.flat().forEach((each) => (each.ariaPressed = each === chosen && !wasPressed));
    onopen(wasPressed ? null : pair);
  }

  function move(event, i, j) {
    const [right, down] = ARROWS[event.key] ?? [];
    const next = cells[i + down]?.[j + right];
    if (!next) return;
    event.preventDefault();
    cells.flat().forEach((each) => (each.tabIndex = each === next ? 0 : -1));
    next.focus();
  }

  const cells = counts.map((row, i) => row.map((number, j) => cell(number, i, j)));
  const heading = (scope) => (name) => h("th", { scope, title: name }, name);
  const side = Math.min(110, Math.max(42, 12 + 8 * Math.max(...names.map((name) => name.length))));
  const [least, type] = names.length > 20 && mostRight < 1000 ? [22, 10] : [28, 13];
  const sizes = { "--side": `${side}px`, "--type": `${type}px`, "--narrowest": `${side + least * names.length}px`, "--widest": `${side + Math.max(46 * names.length, Math.min(110 * names.length, 420))}px` };
  return h(
    "table.matrix", sizes,
    h("thead",
      h("tr", h("td.corner"), h("th", { colspan: names.length }, "predicted")),
      h("tr", h("th.corner", "true"), names.map(heading("col")))),
    h("tbody", cells.map((row, i) => h("tr", heading("row")(names[i]), row.map((each) => h("td", each))))),
  );
}
