// The network and how it is trained. Each kind of data keeps its own settings.

import { catalog } from "../catalog.js";
import { button, field, fill, h, numberInput, offer } from "../dom.js";
import { remembered } from "../memory.js";
import { named } from "../words.js";
import { CONVOLUTIONAL, presetFor, PRESETS, scaledRate, USUAL_RATES } from "./presets.js";

const MAX_LAYERS = 8;
const MAX_CONV_LAYERS = 4;
const MAX_FILTERS = 128;
const STARTS = [
  ["scaled", "scaled"],
  ["0.05", "0.05·N(0, 1)"],
  ["0.5", "0.5·N(0, 1)"],
  ["normal", "N(0, 1)"],
  ["zeros", "all zero"],
];
const KINDS = ["dense", "convolutional"];

const withNames = (names) => names.map((name) => [name, named(name)]);
const typed = ({ value }) => (value === "" || Number.isNaN(Number(value)) ? value : Number(value));

/** One size for each layer. `units` and `layer` are the nouns for its labels. */
function layersControl(title, units, layer, { maxSize, minLayers = 0, maxLayers }) {
  const row = h("div.layers", { role: "group", "aria-label": title });
  const sizes = () => [...row.querySelectorAll("input")].map(typed);
  const fewer = button("−", () => resize(sizes().slice(0, -1), fewer));
  const more = button("+", () => resize([...sizes(), sizes().at(-1) ?? Math.min(8, maxSize)], more));
  fewer.ariaLabel = `Remove a ${layer}`;
  more.ariaLabel = `Add a ${layer}`;

  function resize(newSizes, pressed) {
    set(newSizes);
    (pressed.disabled ? row.querySelector("button:enabled") : pressed).focus();
    row.dispatchEvent(new Event("change", { bubbles: true }));
  }

  function set(newSizes) {
    const inputs = newSizes.map((size, i) =>
      Object.assign(numberInput(size, 1, maxSize), { ariaLabel: `${units} in ${layer} ${i + 1}` }),
    );
    fill(row, inputs.length ? inputs : h("span.note", "none"), fewer, more);
    fewer.disabled = newSizes.length <= minLayers;
    more.disabled = newSizes.length >= maxLayers;
  }
  return { element: h("div.field.wide", h("span", title), row), sizes, set };
}

/** `without` names controls that the view has elsewhere. */
export function designForm(
  panel,
  onchange,
  { presets = PRESETS, maxNeurons = 2048, maxLayers = MAX_LAYERS, without = [] } = {},
) {
  const kept = remembered(`${panel.id} design`, {});
  const hidden = layersControl("Neurons in each hidden layer", "Neurons", "layer", { maxSize: maxNeurons, maxLayers });
  const conv = layersControl("Filters in each convolutional layer", "Filters", "convolutional layer", {
    maxSize: MAX_FILTERS,
    minLayers: 1,
    maxLayers: MAX_CONV_LAYERS,
  });
  const controls = {
    filter_size: [
      "Filter size",
      offer(
        h("select"),
        [3, 5, 7].map((side) => [side, `${side} × ${side}`]),
      ),
    ],
    activation: ["Activation", offer(h("select"), withNames(catalog.activations))],
    output: ["Output", h("select")],
    loss: ["Loss", h("select"), ".wide"],
    optimizer: ["Optimizer", offer(h("select", { onchange: followOptimizer }), withNames(catalog.optimizers))],
    rate: ["Rate", numberInput(0.1, 0, undefined, "any")],
    batch_size: ["Batch size", numberInput(32, 1, 10000)],
    epochs: ["Epochs in a run", numberInput(30, 1, 1000000)],
    init: ["First weights", offer(h("select"), STARTS)],
    seed: ["Seed", numberInput(0, 0)],
  };
  const names = Object.keys(controls);
  const control = (name) => controls[name][1];
  const fields = Object.fromEntries(
    names.filter((name) => !without.includes(name)).map((name) => [name, field(...controls[name])]),
  );
  const kind = offer(h("select", { onchange: followKind }), KINDS);
  const kindField = field("Kind", kind, ".wide");
  const size = h("b", { "data-test": "parameters" });
  let preset = null;
  let rateFactor = 1;

  const read = () => ({
    conv: conv.sizes(),
    hidden: hidden.sizes(),
    ...Object.fromEntries(names.map((name) => [name, typed(control(name))])),
  });
  const keep = () => (kept[JSON.stringify(preset)] = read());

  /** Changes the settings that `values` has. */
  function set(values) {
    const all = { ...read(), ...values };
    conv.set(all.conv);
    hidden.set(all.hidden);
    names.forEach((name) => (control(name).value = all[name]));
    kind.value = KINDS[all.conv.length ? 1 : 0];
    conv.element.hidden = !all.conv.length;
    fields.filter_size.hidden = !all.conv.length;
    keep();
  }

  function followOptimizer() {
    control("rate").value = scaledRate(USUAL_RATES[control("optimizer").value], rateFactor);
  }

  function followKind() {
    const changes = Object.entries(CONVOLUTIONAL).map(([name, value]) => [
      name,
      kind.value === "dense" ? preset[name] : value,
    ]);
    set(Object.fromEntries(changes));
  }

  /** Offers what suits the data, with the settings last used for its kind. Gives the preset for that kind. */
  function suit(data, facts) {
    const wanted = presetFor(presets, data, facts);
    const name = JSON.stringify(wanted);
    offer(control("output"), withNames(facts.outputs));
    offer(control("loss"), withNames(facts.losses));
    kindField.hidden = facts.kind !== "pictures" || without.includes("kind");
    rateFactor = facts.rate_factor;
    element.hidden = false;
    if (name !== JSON.stringify(preset)) {
      preset = wanted;
      set(kept[name] ?? preset);
    }
    return preset;
  }

  function value() {
    const { epochs, ...design } = read();
    return { epochs, design };
  }

  function change() {
    keep();
    onchange();
  }

  const element = h(
    "div.card.late",
    { onchange: change, hidden: true }, // until some data says what suits it
    h("div.row.spread", h("h2", "Network"), size),
    h("div.fields", kindField, conv.element, hidden.element, Object.values(fields)),
    h(
      "p.note",
      "An epoch uses every row once, in batches. Each batch makes one step. A new setting starts a new network.",
    ),
  );
  return { element, suit, value, set, showSize: (text) => (size.textContent = text) };
}
