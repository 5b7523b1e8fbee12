// A run's figures and curves.

import { curves } from "../charts.js";
import { card, figures, h, key } from "../dom.js";
import { figure, fixed, percent, whole } from "../words.js";

const LINES = [["positive"], ["negative", [7, 4]]];
const MAX_POINTS = 1200;
const PARTS = ["training", "validation"];

export function progress(height = 200) {
  const list = h("dl.figures.steady.follows-run", { "data-test": "figures" });
  let history = [];
  let classifies = true;
  const scoreText = (score) => (score === null ? "−∞" : classifies ? percent(score) : figure(score));
  const cost = curves("Cost in each epoch", LINES, { logarithmic: true, height });
  const score = curves("Score in each epoch", LINES, {
    height,
    tick: (value) => (classifies ? `${figure(100 * value)}%` : figure(value)),
  });
  const scoreTitle = h("h2");
  const keys = [0, 1].map(() => key(["positive", "training", "solid"], ["negative", "validation", "dashed"]));
  const heading = (title, legend) => h("div.row.spread", title, legend);
  const samples = [h("p.note"), h("p.note")];
  const charts = h(
    "div.columns.follows-run",
    card("", heading(h("h2", "Cost"), keys[0]), cost.element, samples[0]),
    card("", heading(scoreTitle, keys[1]), score.element, samples[1]),
  );

  function restart(facts, [training, validation = 0]) {
    history = [];
    classifies = Boolean(facts.classes);
    scoreTitle.textContent = classifies ? "Accuracy" : "R²";
    keys.forEach((legend) => (legend.lastChild.hidden = !facts.held));
    const rows = `${whole(training)} training${validation ? ` and ${whole(validation)} validation` : ""} rows`;
    samples.forEach(
      (note) => (note.textContent = training + validation < facts.rows + facts.held ? `Measured on ${rows}.` : ""),
    );
  }

  /** The same five figures are always there, so that nothing below them moves. */
  function add(frame) {
    if (history.length >= MAX_POINTS)
      history = history.filter((_, index) => index % 2 === 0 || index === history.length - 1);
    history.push(...frame.curve);
    const { epochs, steps, training, validation } = history.at(-1);
    figures(list, [
      ["Epoch", Number.isInteger(epochs) || epochs >= 100 ? whole(Math.floor(epochs)) : fixed(epochs)],
      ["Steps", whole(steps)],
      ["Training cost", figure(training.cost)],
      ["Validation cost", validation ? figure(validation.cost) : "–"],
      [
        `${validation ? "Validation" : "Training"} ${classifies ? "accuracy" : "R²"}`,
        scoreText((validation ?? training).score),
      ],
    ]);
  }

  function draw() {
    const lines = (name) => PARTS.map((part) => history.map((entry) => entry[part]?.[name] ?? null));
    const epochs = history.map((entry) => entry.epochs);
    cost.show(epochs, ...lines("cost"));
    score.show(epochs, ...lines("score").map((line) => line.map((value) => value && Math.max(value, -1))));
  }
  return { figures: list, charts, restart, add, draw };
}
