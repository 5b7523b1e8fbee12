// A model's scores on each split of the rows, each with its 95% margin and under the question that it answers.

import { h } from "../dom.js";
import { count, figure, fixed, percent } from "../words.js";

const share = (value) => percent(value, 2);
const threePlaces = (value) => fixed(value, 3);
const SCORES = {
  accuracy: ["Accuracy", share],
  log_loss: ["Log loss", figure],
  auc: ["AUC", threePlaces],
  average_precision: ["Average precision", threePlaces],
  precision: ["Precision", percent],
  recall: ["Recall", percent],
  rmse: ["RMSE", (value) => figure(value, 4)],
  r2: ["R²", threePlaces],
};
const present = (scores) => Object.entries(SCORES).filter(([name]) => typeof scores[name] === "number");

/** `chooser` is a control that opens these rows, if they are one of several. */
export function scoreRow(scores, fallbackTitle, chooser) {
  const margin = (name, spell) =>
    typeof scores.margins[name] === "number" && h("small", ` ± ${spell(scores.margins[name])}`);
  const entries = present(scores).map(([name, [title, spell]]) =>
    h("div", h("dt", title), h("dd", spell(scores[name]), margin(name, spell))),
  );
  const baseline = present(scores.baseline).map(([name, [title, spell]]) => `${title} ${spell(scores.baseline[name])}`);
  const trivial = "rmse" in scores ? "mean" : "commonest class";
  const positive = scores.positive === undefined ? "" : ` Precision and recall are of the class ${scores.positive}.`;
  return h(
    "div.score-row",
    h(chooser ? "label" : "div", chooser, h("b", scores.question ?? fallbackTitle)),
    h("dl.figures", entries),
    h("p.note", `On ${count(scores.rows, "row")}. Always answering the ${trivial}: ${baseline.join(", ")}.${positive}`),
  );
}
