// Train: choose a network, and watch its curves and weights as it learns.

import { ramps } from "../colours.js";
import { alertBox, fill, h, key, lede } from "../dom.js";
import { dataForm } from "../parts/data-form.js";
import { designForm } from "../parts/design-form.js";
import { runner } from "../parts/runner.js";
import { paint, pictureCanvas, slice } from "../pictures.js";
import { whole } from "../words.js";

const [MATRIX_SIDE, LARGEST_CELL] = [190, 9]; // pixels

export function trainView(panel) {
  const alert = alertBox();
  const reset = () => bench.reset();
  const forms = { data: dataForm(panel, alert, reset), design: designForm(reset) };
  const weights = h("div.weights.follows-run", { "data-test": "weights" });
  let [sizes, canvases] = [[], null];

  function figureFor({ shape }, index) {
    const [inputs, neurons] = sizes.slice(index);
    const of = (part, all) => (part < all ? `${part} of ${whole(all)}` : whole(all));
    const own = Array.from({ length: shape.length === 3 ? shape[0] : 1 }, () => pictureCanvas(`Weights of layer ${index + 1}`));
    canvases.push(own);
    if (shape.length === 3) {
      return h("figure.of-pictures", h("div.tiles", own), h("figcaption", `Layer 1: the pixel weights of ${of(shape[0], neurons)} neurons`));
    }
    const cell = Math.min(MATRIX_SIDE / Math.max(...shape), LARGEST_CELL);
    return h("figure", { "--width": `${cell * shape[1]}px` }, own, h("figcaption", `Layer ${index + 1}: ${of(shape[0], neurons)} × ${of(shape[1], inputs)}`));
  }

  const bench = runner("train", panel, alert, forms, {
    chartHeight: 220,
    data: forms.data.value,
    start: (_, newSizes) => ([sizes, canvases] = [newSizes, null]),
    draw(frame) {
      if (!canvases) {
        canvases = [];
        fill(weights, frame.weights.map(figureFor));
      }
      frame.weights.forEach((layer, index) =>
        canvases[index].forEach((canvas, neuron) => paint(canvas, layer.shape.length === 3 ? slice(layer, neuron) : layer, ramps.signed())));
    },
  });

  fill(
    panel,
    lede("Watch a network learn.", "Each step nudges every weight to lower the cost, or error. If only the training cost keeps falling, it is learning by heart."),
    h("div.with-side.forms",
      h("div.stack", forms.data.element, forms.design.element),
      h("div.stack", alert.element, bench.controls, bench.charts,
        h("div.card", h("div.row.spread", h("h2", "Weights"), key(["positive", "positive"], ["negative", "negative"])), weights,
          h("p.note", "In a matrix, each row is a neuron and each column one of its inputs. The Mistakes view can open this network, and so can the Read view if it takes pictures.")),
        bench.takeaway)),
  );

  return () => {
    forms.data.refresh();
    bench.draw();
  };
}
