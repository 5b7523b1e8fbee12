// One neuron: its sum with the actual numbers, and the pictures that excite it most.

import { ramps } from "../colours.js";
import { fill, h, key } from "../dom.js";
import { paint, pictureCanvas } from "../pictures.js";
import { count, fixed, named, whole } from "../words.js";

const factor = (value, places) => (value < 0 ? `(${fixed(value, places)})` : fixed(value, places));

export function neuronPanel(chooser) {
  const [title, formula, note] = [h("h2"), h("div.formula", { "data-test": "formula" }), h("p.note")];
  const [weights, inputs, products] = ["Weights", "Inputs", "Products"].map(pictureCanvas);
  const captioned = (canvas, caption) => h("figure", canvas, h("figcaption", caption));
  const element = h(
    "div.card",
    h("div.row.spread", title, chooser),
    h("div.product", captioned(weights, "weights w"), h("b", "×"), captioned(inputs, "inputs a"), h("b", "="), captioned(products, "products")),
    formula,
    key(["positive", "positive"], ["negative", "negative"]),
    note,
  );

  function show(net, reading) {
    const { layer, index, total, bias, z, activation, terms } = reading.neuron;
    const [name, inputCount] = [net.activations[layer - 1], net.sizes[layer - 1]];
    title.textContent = layer === net.sizes.length - 1 ? `The output for ${net.classes[index]}` : "One neuron’s sum";
    paint(weights, reading.neuron.weights, ramps.signed());
    paint(products, reading.neuron.products, ramps.signed());
    if (layer === 1) paint(inputs, reading.picture);
    else paint(inputs, reading.layers[layer - 2], ramps.lit());
    const largest = terms.map(([w, a]) => `${factor(w)}×${factor(a)}`).join(" + ");
    const rest = inputCount > terms.length ? ` + ${whole(inputCount - terms.length)} more` : "";
    const sigma = name === "softmax" ? `exp(${fixed(z)}) / Σ exp(z) over all outputs` : `${named(name)}(${fixed(z)})`;
    fill(formula, [
      ["w·a =", `${largest}${rest} = `, fixed(total)],
      ["bias b =", "", fixed(bias)],
      ["σ(w·a + b) =", `${sigma} = `, fixed(activation, 3)],
    ].map(([left, working, result]) => [h("span", left), h("span", working, h("b", result))]));
    note.textContent = layer === 1 ? "" : `Each square stands for one of layer ${layer - 1}’s ${count(inputCount, "neuron")}, in reading order.`;
  }
  return { element, show };
}

export function favouritesPanel(onpick) {
  const [gallery, note] = [h("div.gallery.favourites", { "data-test": "favourites" }), h("p.note")];

  function show(net, found) {
    if (!found) {
      note.textContent = "Start the explorer with --data to give this model test pictures.";
      return fill(gallery);
    }
    const tile = (picture, label, caption) => [paint(pictureCanvas(label), picture), h("figcaption", caption)];
    fill(
      gallery,
      h("figure.mean", tile(found.mean, "The mean of these pictures", "mean")),
      found.pictures.map(({ row, picture, activation }) =>
        h("button", { type: "button", onclick: () => onpick(row) }, tile(picture, `Read test picture ${row + 1}`, fixed(activation)))),
    );
    note.textContent = `The best of ${count(found.tried, "picture")} from ${net.rows_label}, each with its activation. ` +
      "Do they share an edge, a loop or a whole shape? Compare a neuron of another layer.";
  }
  return { element: h("div.card", h("h2", "What excites this neuron most"), gallery, note), show };
}
