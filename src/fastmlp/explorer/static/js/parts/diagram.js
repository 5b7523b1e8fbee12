// The whole network, lit by one picture. A click or the arrow keys choose a neuron.

import { colour, css, ramps } from "../colours.js";
import { ARROWS, clamp, h } from "../dom.js";
import { freshContext, levels, paint, redrawWhenNeeded, strokeLine } from "../pictures.js";
import { fixed, named, whole } from "../words.js";
import { layOut, nearestNeuron } from "./layout.js";

const LABEL = "The network. Left and right arrows choose a layer, and up and down a neuron.";
const FONT = 'system-ui, "Segoe UI", "Liberation Sans", sans-serif';
const [ROOM_FOR_WORDS, ROOM_FOR_TITLES] = [70, 40];
const share = (level) => level / 127.5 - 1;
const signColour = (weight) => colour(weight > 0 ? "positive" : "negative");

export function networkDiagram(onchoose) {
  const canvas = h("canvas.diagram", { tabindex: 0, role: "application", "aria-label": LABEL });
  const picture = h("canvas");
  let net, reading, layers, barRoom, context;

  function draw() {
    if (!reading || !canvas.clientWidth) return;
    ({ layers, barRoom } = layOut(net.sizes, reading.picture.shape, canvas.clientWidth, canvas.clientHeight));
    context = freshContext(canvas);
    const outputs = reading.outputs.map((value) => Math.round(127.5 + 127.5 * clamp(value, -1, 1)));
    const lit = [null, ...reading.layers.map(levels), outputs];
    layers.forEach((_, layer) => layer && drawLinks(layer, lit[layer - 1]));
    drawChosenLinks();
    layers.forEach((each, layer) => (layer ? drawNeurons(each, lit[layer]) : drawPicture(each.box)));
    layers.forEach(drawHeading);
    if (layers.at(-1).across === 1) drawBars(layers.at(-1));
    drawRing(layers[reading.neuron.layer], reading.neuron.index);
  }

  function drawPicture([left, top, right, bottom]) {
    context.imageSmoothingEnabled = false;
    context.drawImage(paint(picture, reading.picture), left, top, right - left, bottom - top);
    Object.assign(context, { strokeStyle: colour("line"), lineWidth: 1 });
    context.strokeRect(left, top, right - left, bottom - top);
  }

  /** A line is as strong as its weight, and fades if its input is quiet. Too many lines become one band. */
  function drawLinks(layer, inputs) {
    const [from, to] = [layers[layer - 1], layers[layer]];
    if (from.across !== 1 || to.across !== 1) return drawBand(from.box, to.box, colour("well"));
    for (const [neuron, input, weight] of net.links[layer - 2]) {
      const strength = Math.min(1, Math.abs(weight)) * (0.12 + 0.6 * Math.abs(share(inputs[input])));
      strokeLine(context, from.places[input], to.places[neuron], signColour(weight), strength, 1);
    }
  }

  function drawBand(from, to, fillStyle) {
    context.fillStyle = fillStyle;
    context.beginPath();
    [[from[2], from[1]], [to[0], to[1]], [to[0], to[3]], [from[2], from[3]]].forEach((corner) => context.lineTo(...corner));
    context.fill();
  }

  function drawChosenLinks() {
    const { layer, index, weights } = reading.neuron;
    const [from, [x, y]] = [layers[layer - 1], layers[layer].places[index]];
    if (layer === 1) return drawBand(from.box, [x, y, x, y], `${colour("accent")}30`);
    levels(weights).forEach((level, input) => {
      const size = Math.abs(share(level));
      if (from.across > 1 && size < 0.8) return;
      strokeLine(context, from.places[input], [x, y], signColour(share(level)), 0.25 + 0.6 * size, from.across > 1 ? 1 : 0.5 + 2.5 * size);
    });
  }

  function drawNeurons({ across, places, radius }, values) {
    const ramp = ramps.lit();
    Object.assign(context, { strokeStyle: colour("muted"), lineWidth: 1 });
    places.forEach(([x, y], neuron) => {
      context.fillStyle = css(ramp[values[neuron]]);
      if (across > 1) return context.fillRect(x - 0.9 * radius, y - 0.9 * radius, 1.8 * radius, 1.8 * radius);
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.fill();
      context.stroke();
    });
  }

  function write(text, x, y, { align = "center", shade = "muted", size = 12, bold = false, room } = {}) {
    Object.assign(context, { font: `${bold ? "600 " : ""}${size}px ${FONT}`, textAlign: align, textBaseline: "middle" });
    context.fillStyle = colour(shade);
    context.fillText(text, x, y, room);
  }

  function drawHeading({ centre }, layer) {
    const room = Math.min(...layers.slice(1).map((each, before) => each.centre - layers[before].centre)) - 6;
    const [size, kind] = [whole(net.sizes[layer]), layer ? named(net.activations[layer - 1]) : "values"];
    const titles = !layer ? ["Input", "In"] : layer === layers.length - 1 ? ["Output", "Out"] : [`Layer ${layer}`, layer];
    const title = titles[room < ROOM_FOR_TITLES ? 1 : 0];
    write(title, centre, 8, { shade: "text", bold: true, room });
    write(room < ROOM_FOR_WORDS ? size : `${size} ${kind}`, centre, 24, { room });
  }

  function drawBars({ places, radius }) {
    const labels = net.classes.map((label) => (label.length > 12 ? `${label.slice(0, 11)}…` : label));
    const labelRoom = Math.min(0.45 * barRoom, 4 + 8.5 * Math.max(...labels.map((label) => label.length)));
    places.forEach(([x, y], output) => {
      const [value, bold] = [reading.outputs[output], output === reading.answer && !reading.isBlank];
      const [left, room] = [x + radius + 10 + labelRoom, barRoom - labelRoom - 42];
      write(labels[output], x + radius + 7, y, { align: "left", shade: "text", size: 15, bold, room: labelRoom });
      context.fillStyle = colour("well");
      context.fillRect(left, y - 6, room, 12);
      context.fillStyle = colour(bold ? "accent" : "muted");
      context.fillRect(left, y - 6, room * clamp(value, 0, 1), 12);
      write(fixed(value), left + room + 5, y, { align: "left", shade: bold ? "text" : "muted", bold });
    });
  }

  function drawRing({ places, radius }, neuron) {
    Object.assign(context, { strokeStyle: colour("accent"), lineWidth: 3 });
    context.beginPath();
    context.arc(...places[neuron], radius + 3.5, 0, 2 * Math.PI);
    context.stroke();
  }

  canvas.addEventListener("click", (event) => {
    const { layer, neuron } = nearestNeuron(layers ?? [], event.offsetX, event.offsetY);
    if (layer) onchoose(() => ({ layer, neuron }));
  });
  canvas.addEventListener("keydown", (event) => {
    const [right, down] = ARROWS[event.key] ?? [];
    if (right === undefined) return;
    event.preventDefault();
    onchoose(({ layer, neuron }) => ({ layer: layer + right, neuron: neuron + down }));
  });
  redrawWhenNeeded(canvas, draw);
  const show = (...values) => {
    [net, reading] = values;
    draw();
  };
  return { element: canvas, show };
}
