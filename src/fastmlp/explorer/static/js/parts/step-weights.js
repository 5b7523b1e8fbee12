// Every weight's gradient or move in tables, and the check of one gradient by nudging its weight.

import { ask } from "../connection.js";
import { button, field, fill, h, offer } from "../dom.js";
import { bracketed, figure } from "../words.js";
import { indexed, spelled } from "./step-stages.js";

const NUDGES = [0.1, 0.01, 0.001, 0.0001];
const COST_DIGITS = 11;

/** Lines are [name, working, result], where a result is a number or its text. */
export const formulaLines = (lines) =>
  lines.map(([name, working, result]) => [
    h("span", `${name} =`),
    h("span", working && `${working} = `, h("b", typeof result === "string" ? result : spelled(result))),
  ]);

/** One table for each layer, with a row for each neuron. `onchoose` gets { layer, neuron, input }. */
export function weightTables({ layers }, showsMoves, chosen, onchoose) {
  return layers.slice(1).map(({ weights, biases, gradient, updated }, before) => {
    const layer = before + 1;
    const cell = (neuron, input) => {
      const move = updated[neuron][input] - (weights[neuron][input] ?? biases[neuron]);
      const isChosen = chosen.layer === layer && chosen.neuron === neuron && chosen.input === input;
      const name = `Layer ${layer}, neuron ${neuron + 1}, ${input < weights[0].length ? `weight ${input + 1}` : "bias"}`;
      const attributes = {
        type: "button",
        title: name,
        "aria-pressed": `${isChosen}`,
        onclick: () => onchoose({ layer, neuron, input }),
      };
      return h("td", h("button", attributes, figure(showsMoves ? move : gradient[neuron][input])));
    };
    return h(
      "div.scrolls",
      h(
        "table.weight-table",
        h(
          "thead",
          h(
            "tr",
            h("th", `Layer ${layer}`),
            weights[0].map((_, input) => h("th", `from ${indexed("a", input)}`)),
            h("th", "bias"),
          ),
        ),
        h(
          "tbody",
          gradient.map((own, neuron) =>
            h(
              "tr",
              h("th", `to ${indexed("z", neuron)}`),
              own.map((_, input) => cell(neuron, input)),
            ),
          ),
        ),
      ),
    );
  });
}

/** `guard` reports what goes wrong. */
export function nudger(guard) {
  const size = offer(h("select", { onchange: () => nudge() }), NUDGES, NUDGES[2]);
  const result = h("div.formula", { "data-test": "nudge" });
  let asked = null;

  const nudge = guard(async () => {
    const own = asked;
    const by = Number(size.value);
    const { above, below, slope, gradient } = await ask("nudge", { weight: own.weight, by });
    if (own !== asked) return;
    const costs = [above, below].map((cost) => figure(cost, COST_DIGITS));
    fill(
      result,
      formulaLines([
        [`C at w + ${by}`, "", costs[0]],
        [`C at w − ${by}`, "", costs[1]],
        ["slope", `${bracketed(figure(above - below, 6))} / ${2 * by}`, figure(slope, 6)],
        ["∂C/∂w", "", figure(gradient, 6)],
      ]),
    ).hidden = false;
  });

  /** `wanted` has the `weight`, and whatever else makes an earlier result stale. */
  function follow(wanted) {
    if (JSON.stringify(wanted) === JSON.stringify(asked)) return;
    asked = wanted;
    result.hidden = true;
  }

  const element = h(
    "div.stack",
    h("div.row", button("Nudge this weight", nudge), field("by", size, ".inline")),
    result,
  );
  return { element, follow };
}
