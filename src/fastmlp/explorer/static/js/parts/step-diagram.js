// A small network in the middle of a step. Its neurons fill with a on the way forward, and gain δ on the way back.

import { colour, signColour } from "../colours.js";
import { h } from "../dom.js";
import { disc, freshContext, redrawWhenNeeded, strokeLine, write } from "../pictures.js";
import { figure } from "../words.js";

const HEADING = 26;
const PITCH = 66;

export function stepDiagram() {
  const canvas = h("canvas.step-diagram", { role: "img", "aria-label": "The network, with the values found so far" });
  let shown = null;

  function draw() {
    if (!shown) return;
    const { walk, row, stage, weight } = shown;
    const sizes = row.a.map((values) => values.length);
    canvas.style.height = `${HEADING + PITCH * Math.max(3, ...sizes)}px`;
    const context = freshContext(canvas);
    const { clientWidth: width, clientHeight: height } = canvas;
    const radius = Math.min(22, width / sizes.length / 3);
    const margin = Math.max(radius + 16, width / sizes.length / 3);
    const x = (layer) => margin + ((width - 2 * margin) * layer) / (sizes.length - 1);
    const place = (layer, neuron) => [x(layer), (HEADING + height) / 2 - 8 + PITCH * (neuron - (sizes[layer] - 1) / 2)];
    const isForward = stage.kind === "forward";
    const isAboutWeights = stage.layer === undefined;
    const litLinks = isForward ? stage.layer : stage.kind === "backward" && stage.layer + 1;

    walk.layers.forEach(({ weights = [], gradient }, layer) => {
      const values = stage.kind === "gradient" && layer ? gradient.map((own) => own.slice(0, -1)) : weights;
      const largest = Math.max(...values.flat().map(Math.abs)) || 1;
      values.forEach((own, neuron) =>
        own.forEach((value, input) => {
          const ends = [place(layer - 1, input), place(layer, neuron)];
          const isChosen =
            isAboutWeights && weight.layer === layer && weight.neuron === neuron && weight.input === input;
          if (isChosen) strokeLine(context, ...ends, colour("text"), 0.3, 12);
          strokeLine(
            context,
            ...ends,
            signColour(value),
            isAboutWeights || layer === litLinks ? 0.85 : 0.2,
            0.6 + (3 * Math.abs(value)) / largest,
          );
        }),
      );
    });

    row.a.forEach((values, layer) => {
      const heading = !layer ? "Input" : layer === sizes.length - 1 ? "Output" : `Layer ${layer}`;
      const hasValue = !isForward || layer <= stage.layer;
      const hasDelta = layer && (isAboutWeights || (stage.kind === "backward" && layer >= stage.layer));
      write(context, heading, x(layer), 9, { shade: layer === stage.layer ? "text" : "muted", bold: true });
      values.forEach((value, neuron) => {
        const [left, top] = place(layer, neuron);
        const isLit = layer === stage.layer;
        disc(
          context,
          [left, top],
          radius,
          colour(hasValue ? "well" : "card"),
          colour(isLit ? "accent" : "muted"),
          isLit ? 3 : 1,
        );
        if (hasValue) write(context, figure(value, 3), left, top, { shade: "text", room: 2 * radius - 6 });
        if (!hasDelta) return;
        const text = `δ ${figure(row.deltas[layer - 1][neuron], 3)}`;
        const half = Math.min(3.4 * text.length, width / sizes.length / 2);
        context.fillStyle = colour("card");
        context.fillRect(left - half, top + radius + 3, 2 * half, 14);
        write(context, text, left, top + radius + 11, { shade: "text", size: 11, bold: isLit, room: 2 * half });
      });
    });
  }

  function show(newShown) {
    shown = newShown;
    draw();
  }

  redrawWhenNeeded(canvas, draw);
  return { element: canvas, show };
}
