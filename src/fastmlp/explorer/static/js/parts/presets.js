// Settings that suit each kind of data.

export const USUAL_RATES = { sgd: 0.1, momentum: 0.02, nesterov: 0.02, adam: 0.003, adamw: 0.003 };
const USUAL = {
  conv: [],
  filter_size: 5,
  activation: "relu",
  optimizer: "adam",
  rate: 0.003,
  batch_size: 32,
  epochs: 30,
  init: "scaled",
  seed: 0,
};

export const PRESETS = {
  pictures: { ...USUAL, hidden: [16, 16], optimizer: "sgd", rate: 0.1 },
  table: { ...USUAL, hidden: [32, 32], rate: 0.001 },
  // It learns the spiral.
  points: { ...USUAL, hidden: [8, 6], activation: "tanh", rate: 0.02, batch_size: 16, epochs: 300, init: "normal" },
  // The paper's rate is 0.05, on a cost that is half of ours.
  highams: {
    ...USUAL,
    hidden: [2, 3],
    activation: "sigmoid",
    output: "sigmoid",
    loss: "quadratic",
    optimizer: "sgd",
    rate: 0.025,
    batch_size: 1,
    epochs: 100000,
    init: 0.5,
  },
};

/** What the choice between a dense and a convolutional network changes. Small first weights leave no noise in the filters. */
export const CONVOLUTIONAL = { conv: [8, 16], hidden: [], optimizer: "adam", rate: 0.003, epochs: 10, init: 0.05 };

export const scaledRate = (rate, factor) => Number((rate * factor).toPrecision(2));

/** Of `presets`, the one for this data. Pictures that are too bright for the usual rates get Adam, and lower ones. */
export function presetFor(presets, data, { kind, extent, rate_factor, outputs, losses }) {
  const name = data.key === "highams" ? data.key : extent ? "points" : kind;
  const preset = { output: outputs[0], loss: losses[0], ...presets[name] };
  if (rate_factor === 1) return preset;
  const runs = preset.runs?.map(([rate, batch]) => [
    scaledRate(rate, (rate_factor * USUAL_RATES.adam) / USUAL_RATES.sgd),
    batch,
  ]);
  return { ...preset, optimizer: "adam", rate: scaledRate(USUAL_RATES.adam, rate_factor), runs };
}
