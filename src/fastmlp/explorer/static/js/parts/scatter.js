// A regression's predicted values against the true ones.

import { planeChart } from "../charts.js";
import { colour } from "../colours.js";
import { disc, strokeLine } from "../pictures.js";

/** `onopen(row)` gets the row that is nearest to a click. */
export function scatter({ rows, truth, predicted }, onopen) {
  const low = Math.min(...truth, ...predicted);
  const high = Math.max(...truth, ...predicted);
  const ends = [low - 0.04 * (high - low || 1), high + 0.04 * (high - low || 1)];
  const draw = (context, at) => {
    strokeLine(context, at(ends[0], ends[0]), at(ends[1], ends[1]), colour("muted"), 1, 1);
    truth.forEach((value, i) => disc(context, at(value, predicted[i]), 3, `${colour("positive")}80`));
  };
  const onpick = (x, y) => {
    const distances = truth.map((value, i) => Math.hypot(value - x, predicted[i] - y));
    onopen(rows[distances.indexOf(Math.min(...distances))]);
  };
  const chart = planeChart("Predicted against true values", draw, { onpick, tallest: 470 });
  chart.frame([...ends, ...ends], ["true", "predicted"]);
  return chart.element;
}
