// The stages of one training step, each with its formula and its working. The results are the server's own numbers.

import { bracketed, count, figure, named } from "../words.js";

const DIGITS = 4;
const SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉";
export const spelled = (value) => figure(value, DIGITS);
const finely = (value) => figure(value, 7); // one step changes little
const factor = (value) => bracketed(spelled(value));
const sumOfProducts = (left, right) => left.map((value, i) => `${factor(value)}×${factor(right[i])}`).join(" + ");
export const indexed = (letter, place) => letter + [...`${place + 1}`].map((digit) => SUBSCRIPTS[digit]).join("");

// For each loss, one output's term of the cost and that term's slope.
const LOSSES = {
  quadratic: { formula: "Σ (a − y)²", term: (a, y) => `(${spelled(a)} − ${factor(y)})²`, slope: "2(a − y)" },
  absolute: { formula: "Σ |a − y|", term: (a, y) => `|${spelled(a)} − ${factor(y)}|`, slope: "sign(a − y)" },
  huber: {
    formula: "Σ huber(a − y)",
    term: (a, y) => `huber(${spelled(a)} − ${factor(y)})`,
    slope: "clip(a − y, −1, 1)",
  },
  "softmax cross_entropy": { formula: "−ln a of the true class", term: (a, y) => y && `−ln ${spelled(a)}` },
  "sigmoid cross_entropy": {
    formula: "−Σ (y ln a + (1 − y) ln(1 − a))",
    term: (a, y) => (y ? `−ln ${spelled(a)}` : `−ln(1 − ${spelled(a)})`),
  },
};
const lossOf = ({ loss, layers }) => LOSSES[loss] ?? LOSSES[`${layers.at(-1).activation} ${loss}`];

function inputs(walk, row) {
  return {
    kind: "forward",
    layer: 0,
    title: "The row",
    text: `A step starts from a batch of ${count(walk.batch, "row")}. A row has inputs a, and targets y that the outputs should match.`,
    lines: [
      ...row.a[0].map((value, i) => [indexed("a", i), "", value]),
      ...row.y.map((value, i) => [indexed("y", i), "", value]),
    ],
  };
}

function forward({ layers }, row, layer) {
  const { weights, biases, activation } = layers[layer];
  const z = row.z[layer - 1];
  const squashed = (j) =>
    activation === "softmax" ? `exp(${spelled(z[j])}) / Σ exp(z)` : `${named(activation)}(${spelled(z[j])})`;
  return {
    kind: "forward",
    layer,
    title: `Forward through layer ${layer}`,
    text: "z = W a + b, and then a = σ(z). Each neuron weighs the layer before it, adds its bias and squashes the sum.",
    lines: weights.flatMap((own, j) => [
      [indexed("z", j), `${sumOfProducts(own, row.a[layer - 1])} + ${factor(biases[j])}`, z[j]],
      [indexed("a", j), squashed(j), row.a[layer][j]],
    ]),
  };
}

function cost(walk, row) {
  const { formula, term } = lossOf(walk);
  const terms = row.a
    .at(-1)
    .map((a, j) => term(a, row.y[j]))
    .filter(Boolean);
  return {
    kind: "cost",
    layer: walk.layers.length - 1,
    title: "The cost",
    text: `C = ${formula}. It says how wrong the outputs are, and the rest of the step finds which way each weight should move to lower it.`,
    lines: [
      ["C", terms.join(" + ").replaceAll("+ −ln", "− ln"), row.cost],
      ...(walk.batch > 1 ? [["the batch’s mean", "", walk.cost]] : []),
    ],
  };
}

function outputDelta(walk, row) {
  const layer = walk.layers.length - 1;
  const { slope } = lossOf(walk);
  const isSoftmax = walk.layers[layer].activation === "softmax";
  const gap = (j) => `${spelled(row.a[layer][j])} − ${factor(row.y[j])}`;
  const formula = !slope
    ? "a − y, as the logarithm undoes σ"
    : isSoftmax
      ? `a·(g − Σ a·g), with g = ${slope}, as each z moves every output of a softmax`
      : `σ′(z)·${slope}`;
  const working = (j) =>
    !slope ? gap(j) : isSoftmax ? "" : `${factor(row.slopes[layer - 1][j])} × ${slope.replace("a − y", gap(j))}`;
  return {
    kind: "backward",
    layer,
    title: "δ of the outputs",
    text: `δ = ∂C/∂z says how fast the cost rises with a neuron’s sum. Here δ = ${formula}.`,
    lines: row.deltas[layer - 1].map((delta, j) => [indexed("δ", j), working(j), delta]),
  };
}

function backward({ layers }, row, layer) {
  const outgoing = (j) => layers[layer + 1].weights.map((own) => own[j]);
  return {
    kind: "backward",
    layer,
    title: `δ flows back to layer ${layer}`,
    text: "δ = σ′(z) · Wᵀδ. A neuron gathers the δ of each neuron that it feeds, through the same weights, and scales the sum by its own slope.",
    lines: row.deltas[layer - 1].map((delta, j) => [
      indexed("δ", j),
      `${factor(row.slopes[layer - 1][j])} × (${sumOfProducts(outgoing(j), row.deltas[layer])})`,
      delta,
    ]),
  };
}

/** A weight is { layer, neuron, input }, and a bias is the input after the last. */
export function valuesOf(walk, row, { layer, neuron, input }) {
  const { weights, biases, gradient, updated } = walk.layers[layer];
  return {
    value: weights[neuron][input] ?? biases[neuron],
    input: row.a[layer - 1][input] ?? 1,
    delta: row.deltas[layer - 1][neuron],
    own: row.gradients[layer - 1][neuron][input],
    gradient: gradient[neuron][input],
    updated: updated[neuron][input],
  };
}

function gradients(walk, row, weight) {
  const { input, delta, own, gradient } = valuesOf(walk, row, weight);
  return {
    kind: "gradient",
    title: "Each weight’s gradient",
    text: "∂C/∂w = δ·a: the δ of the neuron that a weight feeds, times the value that it carries. A bias carries 1. Choose a weight in a table.",
    lines: [
      ["∂C/∂w", `${factor(delta)} × ${factor(input)}`, own],
      ...(walk.batch > 1 ? [["the batch’s mean", "", gradient]] : []),
    ],
  };
}

function update(walk, row, weight) {
  const { value, gradient, updated } = valuesOf(walk, row, weight);
  const isPlain = walk.optimizer === "sgd";
  const rule = isPlain
    ? "w ← w − rate · ∂C/∂w. Every weight moves against its gradient."
    : `${named(walk.optimizer)} moves every weight against its recent gradients, and not this one alone.`;
  const working = isPlain
    ? `${finely(value)} − ${spelled(walk.rate)} × ${factor(gradient)}`
    : `${finely(value)} + ${factor(updated - value)}`;
  return {
    kind: "update",
    title: "The update",
    text: `${rule} The tables show each move.`,
    lines: [
      ["new w", working, finely(updated)],
      ["the batch’s cost before", "", finely(walk.cost)],
      ["and after", "", finely(walk.cost_after)],
    ],
  };
}

/** A stage's lines are [name, working, result]. */
export function stagesOf(walk, row, weight) {
  const numbers = [...walk.layers.keys()].slice(1);
  return [
    inputs(walk, row),
    ...numbers.map((layer) => forward(walk, row, layer)),
    cost(walk, row),
    outputDelta(walk, row),
    ...numbers
      .slice(0, -1)
      .reverse()
      .map((layer) => backward(walk, row, layer)),
    gradients(walk, row, weight),
    update(walk, row, weight),
  ];
}
