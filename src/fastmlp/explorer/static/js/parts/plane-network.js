// The network of the Plane view, in which each neuron is a picture of its own activation over the plane.

import { ramps, signColour } from "../colours.js";
import { fill, h } from "../dom.js";
import { freshContext, levels, paint, redrawWhenNeeded, strokeLine } from "../pictures.js";

/** `onchoose({ layer, neuron, name })` follows a click on a neuron, and `onchoose(null)` a second one. */
export function planeNetwork(onchoose) {
  const wires = h("canvas", { "aria-hidden": "true" });
  const element = h("div.neurons.follows-run", { "data-test": "neurons" });
  let tiles = [];
  let frame = null;

  function tile(layer, neuron, name) {
    const onclick = () => {
      const wasPressed = own.ariaPressed === "true";
      tiles.flat().forEach((each) => (each.ariaPressed = each === own && !wasPressed));
      onchoose(wasPressed ? null : { layer, neuron, name });
    };
    const own = h(
      "button",
      { type: "button", title: name, "aria-label": name, "aria-pressed": "false", onclick },
      h("canvas"),
    );
    return own;
  }

  function start(facts, layers) {
    const sizes = layers.map(({ shape }) => shape[0]);
    const last = sizes.length - 1;
    const nameOf = (layer, neuron) => {
      if (!layer) return `The input ${facts.axes[neuron]}`;
      if (layer < last) return `Neuron ${neuron + 1} of layer ${layer}`;
      return facts.classes ? `The output for ${facts.classes[neuron]}` : "The output";
    };
    tiles = sizes.map((size, layer) =>
      Array.from({ length: size }, (_, neuron) => tile(layer, neuron, nameOf(layer, neuron))),
    );
    const heading = (layer) => (!layer ? "Input" : layer === last ? "Output" : last > 4 ? layer : `Layer ${layer}`);
    element.style.setProperty(
      "--tile",
      `${Math.max(22, Math.min(58, 400 / Math.max(...sizes) - 5, 230 / sizes.length))}px`,
    );
    fill(
      element,
      wires,
      tiles.map((column, layer) => h("div", h("span", heading(layer)), column)),
    );
    frame = null;
  }

  function draw() {
    if (!frame) return;
    const context = freshContext(wires);
    const origin = wires.getBoundingClientRect();
    const boxes = tiles.map((column) => column.map((each) => each.getBoundingClientRect()));
    const edge = (box, side) => [box[side] - origin.left, box.top + box.height / 2 - origin.top];
    frame.links.forEach((matrix, layer) =>
      levels(matrix).forEach((level, i) => {
        const weight = level / 127.5 - 1;
        const inputs = matrix.shape[1];
        const from = edge(boxes[layer][i % inputs], "right");
        const to = edge(boxes[layer + 1][Math.floor(i / inputs)], "left");
        strokeLine(context, from, to, signColour(weight), 0.15 + 0.7 * Math.abs(weight), 0.5 + 2.5 * Math.abs(weight));
      }),
    );
    frame.neurons.forEach((column, layer) =>
      column.forEach((surface, i) => paint(tiles[layer][i].firstChild, surface, ramps.signed())),
    );
  }

  redrawWhenNeeded(element, draw);
  const show = (newFrame) => {
    frame = newFrame;
    draw();
  };
  return { element, start, show };
}
