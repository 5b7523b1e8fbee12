// One unit: its sum with the actual numbers, and the pictures that excite it most.

import { ramps } from "../colours.js";
import { fill, h, key } from "../dom.js";
import { paint, paintMosaic, pictureCanvas } from "../pictures.js";
import { bracketed, count, fixed, named, whole } from "../words.js";

const PLACES = 3;
const rounded = (value) => Number(value.toFixed(PLACES));
const spelled = (value) => fixed(value, PLACES);

/** Lines of [working, figure]. The subtotal takes up the rounding, so that the figures add up as shown. */
function working({ terms, inputs_count, total, rivals, normalised, bias, activation }, { activation: name }) {
  const products = terms.map(([w, a]) => rounded(rounded(w) * rounded(a)));
  const listed = products.reduce((sum, each) => sum + each, 0);
  const more = inputs_count - terms.length;
  const unbiased = rounded((normalised ?? total) + bias) - rounded(bias);
  const sum = !more ? listed : normalised === null ? unbiased : rounded(total);
  const z = (normalised === null ? sum : unbiased) + rounded(bias);
  const lines = terms.map(([w, a], i) => [`${bracketed(spelled(w))} × ${bracketed(spelled(a))}`, products[i]]);
  if (more) lines.push([count(more, "more product"), sum - listed]);
  lines.push([rivals.length ? `w·a, which beats ${rivals.map(spelled).join(", ")} in its pool` : "w·a", sum, true]);
  if (normalised !== null) lines.push(["normalised", unbiased, true]);
  lines.push(["bias b", bias], ["z", z, true]);
  lines.push([name === "softmax" ? "exp(z) / Σ exp(z) over all outputs" : `${named(name)}(z)`, activation, true]);
  return lines;
}

function explanation({ layers }, { layer }) {
  const before = layers[layer - 1];
  if (before.kind === "dense")
    return `Each square stands for one of layer ${layer - 1}’s ${count(before.shape[0], "neuron")}, in reading order.`;
  if (before.kind === "conv")
    return `Each tile stands for one of layer ${layer - 1}’s ${count(before.shape[2], "map")}.`;
  return layers[layer].kind === "conv" && before.shape[2] > 1 ? "Each tile stands for one colour channel." : "";
}

/** `sliding` is the part that only a filter has. */
export function neuronPanel(chooser, sliding) {
  const title = h("h2");
  const formula = h("div.formula.sum", { "data-test": "formula" });
  const note = h("p.note");
  const [weights, inputs, products] = ["Weights", "Inputs", "Products"].map(pictureCanvas);
  const captioned = (canvas, caption) => h("figure", canvas, h("figcaption", caption));
  const element = h(
    "div.card",
    h("div.row.spread", title, chooser),
    sliding,
    h(
      "div.product",
      captioned(weights, "weights w"),
      h("b", "×"),
      captioned(inputs, "inputs a"),
      h("b", "="),
      captioned(products, "products"),
    ),
    formula,
    key(["positive", "positive"], ["negative", "negative"]),
    note,
  );

  function show(net, { neuron }) {
    const layer = net.layers[neuron.layer];
    const isOutput = layer === net.layers.at(-1);
    const draw = neuron.is_tiled ? paintMosaic : paint;
    title.textContent = isOutput
      ? `The output for ${net.classes[neuron.index]}`
      : layer.kind === "conv"
        ? "One filter’s sum"
        : "One neuron’s sum";
    draw(weights, neuron.weights, ramps.signed());
    draw(products, neuron.products, ramps.signed());
    draw(inputs, neuron.inputs, neuron.layer > 1 ? ramps.lit() : ramps.grey());
    fill(
      formula,
      working(neuron, layer).map(([text, value, isResult]) => [
        h("span", text),
        h(isResult ? "b" : "span", spelled(value)),
      ]),
    );
    note.textContent = explanation(net, neuron);
  }
  return { element, show };
}

export function favouritesPanel(onpick) {
  const title = h("h2");
  const gallery = h("div.gallery.favourites", { "data-test": "favourites" });
  const note = h("p.note");

  function show(net, { layer }, found) {
    const isFilter = net.layers[layer].kind === "conv";
    title.textContent = `What excites this ${isFilter ? "filter" : "neuron"} most`;
    if (!found) {
      note.textContent = "Start the explorer with --data to give this model test pictures.";
      return fill(gallery);
    }
    const tile = (picture, label, caption) => [paint(pictureCanvas(label), picture), h("figcaption", caption)];
    fill(
      gallery,
      h("figure.mean", tile(found.mean, "The mean of these pictures", "mean")),
      found.pictures.map(({ row, position, picture, activation }) =>
        h(
          "button",
          { type: "button", onclick: () => onpick(row, position) },
          tile(picture, `Read test picture ${row + 1}`, fixed(activation)),
        ),
      ),
    );
    note.textContent =
      `The best ${isFilter ? "patches " : ""}of ${whole(found.tried)} pictures from ${net.rows_label}, each with its activation. ` +
      "Do they share an edge, a loop or a whole shape? Compare with another layer.";
  }
  return { element: h("div.card", title, gallery, note), show };
}
