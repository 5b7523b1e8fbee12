// The network and how it is trained.

import { catalogue } from "../catalogue.js";
import { button, field, fill, h, numberInput, offer } from "../dom.js";
import { named } from "../words.js";

const MOST_LAYERS = 8;
export const USUAL_RATES = { sgd: 0.1, momentum: 0.02, nesterov: 0.02, adam: 0.003, adamw: 0.003 };
const STARTS = [["scaled", "scaled"], ["0.5", "0.5·N(0, 1)"], ["normal", "N(0, 1)"], ["zeros", "all zero"]];
const USUAL = { activation: "relu", optimizer: "adam", rate: 0.003, batch_size: 32, epochs: 30, init: "scaled", seed: 0 };

export const PRESETS = {
  pictures: { ...USUAL, hidden: [16, 16], optimizer: "sgd", rate: 0.1 },
  table: { ...USUAL, hidden: [32, 32], rate: 0.001 },
  points: { ...USUAL, hidden: [8, 6], activation: "tanh", rate: 0.02, batch_size: 16, epochs: 300, init: "normal" }, // it learns the spiral
  highams: {
    hidden: [2, 3], activation: "sigmoid", output: "sigmoid", loss: "quadratic", optimizer: "sgd",
    rate: 0.025, batch_size: 1, epochs: 100000, init: "0.5", seed: 0,
  },
};

export const scaledRate = (rate, factor) => Number((rate * factor).toPrecision(2));

/** Of `presets`, the one for this data. Pictures that are too bright for the usual rates get Adam, and lower ones. */
export function presetFor(presets, data, { kind, extent, rate_factor }) {
  const preset = presets[data.key === "highams" ? data.key : extent ? "points" : kind];
  if (rate_factor === 1) return preset;
  const runs = preset.runs?.map(([rate, batch]) => [scaledRate(rate, (rate_factor * USUAL_RATES.adam) / USUAL_RATES.sgd), batch]);
  return { ...preset, optimizer: "adam", rate: scaledRate(USUAL_RATES.adam, rate_factor), runs };
}

const withNames = (names) => names.map((name) => [name, named(name)]);

function layersControl(most) {
  const element = h("div.layers", { role: "group", "aria-label": "Hidden layers" });
  const sizes = () => [...element.querySelectorAll("input")].map((input) => Number(input.value));
  const resize = (change) => (event) => {
    set(change(sizes()));
    (event.target.disabled ? element.querySelector("button:enabled") : event.target).focus();
    element.dispatchEvent(new Event("change", { bubbles: true }));
  };
  const fewer = Object.assign(button("−", resize((old) => old.slice(0, -1))), { ariaLabel: "Remove a layer" });
  const more = Object.assign(button("+", resize((old) => [...old, old.at(-1) ?? 8])), { ariaLabel: "Add a layer" });

  function set(hidden) {
    const inputs = hidden.map((size, i) => Object.assign(numberInput(size, 1, most), { ariaLabel: `Neurons in layer ${i + 1}` }));
    fill(element, inputs.length ? inputs : h("span.note", "none"), fewer, more);
    [fewer.disabled, more.disabled] = [!hidden.length, hidden.length >= MOST_LAYERS];
  }
  return { element, sizes, set };
}

/** `without` names controls that the view has elsewhere. A change of epochs alone does not call `onchange`. */
export function designForm(onchange, { mostNeurons = 2048, without = [], epochsMatter = false } = {}) {
  const layers = layersControl(mostNeurons);
  const controls = {
    activation: ["Activation", offer(h("select"), withNames(catalogue.activations))],
    output: ["Output", h("select")],
    loss: ["Loss", h("select"), ".wide"],
    optimizer: ["Optimizer", offer(h("select"), withNames(catalogue.optimizers))],
    rate: ["Rate", numberInput(0.1, 0, undefined, "any")],
    batch_size: ["Batch size", numberInput(32, 1, 10000)],
    epochs: ["Epochs in a run", numberInput(30, 1, 1000000)],
    init: ["First weights", offer(h("select"), STARTS)],
    seed: ["Seed", numberInput(0, 0)],
  };
  const control = (name) => controls[name][1];
  const size = h("b", { "data-test": "parameters" });
  let [preset, rateFactor] = [null, 1];

  /** Offers what suits the data. The settings are kept, unless it is another kind of data: then it gives true. */
  function suit(facts, wanted) {
    offer(control("output"), withNames(facts.outputs));
    offer(control("loss"), withNames(facts.losses), facts.losses.join() === control("loss").dataset.for ? undefined : facts.losses[0]);
    control("loss").dataset.for = facts.losses.join();
    if (JSON.stringify(wanted) === JSON.stringify(preset)) return false;
    [preset, rateFactor] = [wanted, facts.rate_factor];
    layers.set(preset.hidden);
    const values = { output: facts.outputs[0], loss: facts.losses[0], ...preset };
    for (const name of Object.keys(controls)) control(name).value = values[name];
    return true;
  }

  function value() {
    const read = (input) => (input.value === "" || Number.isNaN(Number(input.value)) ? input.value : Number(input.value));
    const { epochs, ...design } = Object.fromEntries(Object.keys(controls).map((name) => [name, read(control(name))]));
    return { epochs, design: { hidden: layers.sizes(), ...design } };
  }

  control("optimizer").addEventListener("change", () => (control("rate").value = scaledRate(USUAL_RATES[control("optimizer").value], rateFactor)));
  const element = h(
    "div.card.late",
    { onchange: (event) => (epochsMatter || event.target !== control("epochs")) && onchange() },
    h("div.row.spread", h("h2", "Network"), size),
    h("div.fields",
      h("div.field.wide", h("span", "Neurons in each hidden layer"), layers.element),
      Object.entries(controls).filter(([name]) => !without.includes(name)).map(([, pair]) => field(...pair))),
    h("p.note", "An epoch uses every row once, in batches. Each batch makes one step. A new setting starts afresh."),
  );
  return { element, suit, value, showSize: (text) => (size.textContent = text) };
}
