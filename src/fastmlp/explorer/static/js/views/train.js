// Train: choose a network, and watch its curves and weights as it learns.

import { ramps } from "../colours.js";
import { fill, h, key, lede } from "../dom.js";
import { dataForm } from "../parts/data-form.js";
import { designForm } from "../parts/design-form.js";
import { runner } from "../parts/runner.js";
import { paint, pictureCanvas, slice } from "../pictures.js";

const MATRIX_SIDE = 190; // pixels, as is the next
const MAX_CELL = 9;

/** A figure is one matrix, or a stack of pictures with a canvas each. */
function figureFor({ caption, picture: { shape } }) {
  if (shape.length > 2) {
    const tiles = Array.from({ length: shape[0] }, () => pictureCanvas(caption));
    return h("figure.of-pictures", h("div.tiles", tiles), h("figcaption", caption));
  }
  const cell = Math.min(MATRIX_SIDE / Math.max(...shape), MAX_CELL);
  return h("figure", { "--width": `${cell * shape[1]}px` }, pictureCanvas(caption), h("figcaption", caption));
}

export function trainView(panel) {
  const follow = () => training.follow();
  const forms = { data: dataForm(panel, follow), design: designForm(panel, follow) };
  const weights = h("div.weights.follows-run", { "data-test": "weights" });

  const training = runner("train", panel, forms, {
    chartHeight: 220,
    start: () => fill(weights),
    draw(frame) {
      if (!weights.childElementCount) fill(weights, frame.weights.map(figureFor));
      frame.weights.forEach(({ picture }, index) => {
        const canvases = weights.children[index].querySelectorAll("canvas");
        canvases.forEach((canvas, tile) =>
          paint(canvas, picture.shape.length > 2 ? slice(picture, tile) : picture, ramps.signed()),
        );
      });
    },
  });

  fill(
    panel,
    lede(
      "Watch a network learn.",
      "Each step nudges every weight to lower the cost, or error. If only the training cost keeps falling, it is learning by heart.",
    ),
    h(
      "div.with-side.forms",
      h("div.stack", forms.data.element, forms.design.element),
      h(
        "div.stack",
        training.controls,
        training.charts,
        h(
          "div.card",
          h("div.row.spread", h("h2", "Weights"), key(["positive", "positive"], ["negative", "negative"])),
          weights,
          h(
            "p.note",
            "In a matrix, each row is a neuron or filter, and each column one of its inputs. The Mistakes view can open this network, and so can the Read view if it takes pictures.",
          ),
        ),
        training.takeaway,
      ),
    ),
  );
  return { enter: training.enter, drop: forms.data.upload };
}
