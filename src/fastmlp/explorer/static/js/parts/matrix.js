// A confusion matrix whose cells are buttons. It is one stop for Tab, and the arrow keys move inside it.

import { ARROWS, h } from "../dom.js";
import { shortNames, whole } from "../words.js";

const LONGEST_NAME = 18;
const LETTER_WIDTH = 8;

/** A cell is [true class, predicted class], as `pressed` may be. `onopen(cell)` follows a click, and `onopen(null)` a second one. */
export function confusionMatrix({ shown, counts }, classes, pressed, onopen) {
  const names = shown.map((place) => classes[place]);
  const most = (onDiagonal) =>
    Math.max(1, ...counts.flatMap((row, i) => row.filter((_, j) => (i === j) === onDiagonal)));
  const mostRight = most(true);
  const mostWrong = most(false);

  function cell(number, i, j) {
    const strength = number && 12 + 48 * Math.sqrt(number / (i === j ? mostRight : mostWrong));
    const own = h(
      "button",
      {
        type: "button",
        tabindex: i || j ? -1 : 0,
        "aria-pressed": `${pressed?.[0] === shown[i] && pressed[1] === shown[j]}`,
        "aria-label": `True ${names[i]}, predicted ${names[j]}: ${whole(number)}`,
        "--colour": `var(--${i === j ? "positive" : "negative"})`,
        "--share": `${strength}%`,
        onclick: () => toggle(own, [shown[i], shown[j]]),
        onkeydown: (event) => move(event, i, j),
      },
      number || "",
    );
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
  const labels = shortNames(names, LONGEST_NAME);
  const heading = (scope, i) => h("th", { scope, title: names[i] }, h("span", labels[i]));
  const labelWidth = 12 + LETTER_WIDTH * Math.max(...labels.map((label) => label.length));
  const side = Math.max(42, labelWidth);
  const isSmall = names.length > 20 && mostRight < 1000;
  const isUpright = labelWidth < 30 || labelWidth * names.length < 200;
  const sizes = {
    "--side": `${side}px`,
    "--type": isSmall ? "10px" : "13px",
    "--narrowest": `${side + (isSmall ? 22 : 26) * names.length}px`,
    "--widest": `${side + Math.max(46 * names.length, Math.min(110 * names.length, 420))}px`,
    "--writing": isUpright ? "horizontal-tb" : "vertical-rl",
  };
  return h(
    "table.matrix",
    sizes,
    h(
      "thead",
      h("tr", h("td.corner"), h("th", { colspan: names.length }, "predicted")),
      h(
        "tr",
        h("th.corner", "true"),
        names.map((_, i) => heading("col", i)),
      ),
    ),
    h(
      "tbody",
      cells.map((row, i) =>
        h(
          "tr",
          heading("row", i),
          row.map((each) => h("td", each)),
        ),
      ),
    ),
  );
}
