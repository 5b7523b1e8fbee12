// For two classes: the probability from which a row is flagged, with what that catches and costs.

import { planeChart } from "../charts.js";
import { colour } from "../colours.js";
import { button, clamp, field, figures, h, key, slider } from "../dom.js";
import { strokeLine } from "../pictures.js";
import { figure, percent, whole } from "../words.js";

const STEPS = 1000; // the server's counts are for 1 / STEPS, 2 / STEPS and so on

/** The counts follow the slider at once. `onsettle(threshold)` comes when it is let go. */
export function thresholdCard({ positives, negatives, caught, false_alarms }, scores, onsettle) {
  const input = slider(scores.threshold, 1 / STEPS, 1 - 1 / STEPS, 1 / STEPS, show);
  const list = h("dl.figures.steady");
  const note = h("p.note");
  const chart = planeChart("The shares of each class that are flagged", draw, {
    onpick: set,
    aspect: 0.6,
    tallest: 190,
  });
  const threshold = () => Number(input.value);

  function draw(context, at) {
    for (const [counts, total, shade] of [
      [caught, positives, "positive"],
      [false_alarms, negatives, "negative"],
    ]) {
      Object.assign(context, { strokeStyle: colour(shade), lineWidth: 2 });
      context.beginPath();
      counts.forEach((number, i) => context.lineTo(...at((i + 1) / STEPS, (100 * number) / total)));
      context.stroke();
    }
    strokeLine(context, at(threshold(), -5), at(threshold(), 105), colour("text"), 1, 1.5);
  }

  function show() {
    const place = Math.round(threshold() * STEPS) - 1;
    const flagged = caught[place] + false_alarms[place];
    figures(list, [
      ["Threshold", figure(threshold())],
      ["Caught", whole(caught[place])],
      ["Missed", whole(positives - caught[place])],
      ["False alarms", whole(false_alarms[place])],
      ["Rightly flagged", flagged ? percent(caught[place] / flagged) : "–"],
    ]);
    note.textContent = `To use it, give fastmlp predict --threshold ${threshold()}. The suggestion weighs a miss and a false alarm alike.`;
    chart.redraw();
  }

  function set(value) {
    input.value = clamp(value, 0, 1);
    show();
    onsettle(threshold());
  }

  input.addEventListener("change", () => onsettle(threshold()));
  chart.frame([0, 1, -3, 103], ["threshold", "% flagged"]);
  show();
  const suggested = button(`Suggested: ${scores.suggested_threshold}`, () => set(scores.suggested_threshold));
  return h(
    "div.card",
    { "data-test": "threshold" },
    h("div.row.spread", h("h2", `Flagging the class ${scores.positive}`), suggested),
    h(
      "div.columns",
      h("div.stack", field("Flag a row from this probability on", input), list, note),
      h("div", chart.element, key(["positive", "of that class", "solid"], ["negative", "of the other", "solid"])),
    ),
  );
}
