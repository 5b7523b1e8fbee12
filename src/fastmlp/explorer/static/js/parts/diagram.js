// The whole network, lit by one picture. A click or the arrow keys choose a unit, and pointing shows what one sees.

import { colour, css, ramps, signColour } from "../colours.js";
import { ARROWS, clamp, h } from "../dom.js";
import {
  disc,
  freshContext,
  levels,
  outline,
  paint,
  partOf,
  redrawWhenNeeded,
  stamp,
  strokeLine,
  write,
} from "../pictures.js";
import { fixed, named, shortNames, whole } from "../words.js";
import { clipped, layOut, patchOf, unitAt } from "./layout.js";

const LABEL = "The network. Left and right arrows choose a layer, and up and down a neuron or filter.";
const ROOM_FOR_WORDS = 90;
const ROOM_FOR_TITLES = 44;
const ROOM_FOR_FIGURES = 110;
const FIGURE_WIDTH = 38;
const MAX_OUTPUTS = 16;
const LETTER_WIDTH = 7.5;
const share = (level) => level / 127.5 - 1;

/** Of many outputs, the chosen one and the largest, in their own order. */
function shownOutputs({ outputs, neuron }, lastLayer) {
  const rank = (output) => (neuron.layer === lastLayer && neuron.index === output ? Infinity : outputs[output]);
  return [...outputs.keys()]
    .sort((a, b) => rank(b) - rank(a))
    .slice(0, MAX_OUTPUTS)
    .sort((a, b) => a - b);
}

export function networkDiagram(onchoose) {
  const canvas = h("canvas.diagram", { tabindex: 0, role: "application", "aria-label": LABEL });
  const scratch = h("canvas");
  let net = null;
  let reading = null;
  let pointed = null;
  let layout = [];
  let context = null;

  function draw() {
    if (!reading || !canvas.clientWidth) return;
    layout = layOut(net.layers, shownOutputs(reading, net.layers.length - 1), canvas.clientWidth, canvas.clientHeight);
    context = freshContext(canvas);
    const outputs = reading.outputs.map((value) => Math.round(127.5 + 127.5 * clamp(value, -1, 1)));
    const lit = [null, ...reading.layers.map(levels), outputs];
    const { layer, index, position } = reading.neuron;
    layout.forEach((_, each) => each && drawLinks(each, lit[each - 1]));
    if (layout[layer].places) drawChosenLinks();
    stamp(context, paint(scratch, reading.picture), layout[0].box);
    outline(context, layout[0].box, colour("line"), 1);
    layout.forEach(({ tiles }, each) => tiles && drawMaps(tiles, reading.layers[each - 1]));
    layout.forEach((own, each) => own.places && drawNeurons(own, lit[each]));
    layout.forEach(drawHeading);
    drawBars(layout.at(-1));
    drawUnit({ layer, neuron: index, position }, colour("accent"));
    if (pointed) drawUnit(pointed, colour("class-0"), true);
  }

  /** A line is as strong as its weight, and fades if its input is quiet. Too many lines become one band. */
  function drawLinks(layer, inputs) {
    const from = layout[layer - 1];
    const to = layout[layer];
    if (!from.isColumn || !to.isColumn) return drawBand(from.box, to.box, colour("well"));
    for (const [neuron, input, weight] of net.layers[layer].links.filter(([neuron]) => to.places.has(neuron))) {
      const strength = Math.min(1, Math.abs(weight)) * (0.12 + 0.6 * Math.abs(share(inputs[input])));
      strokeLine(context, from.places.get(input), to.places.get(neuron), signColour(weight), strength, 1);
    }
  }

  function drawBand(from, to, fillStyle) {
    context.fillStyle = fillStyle;
    context.beginPath();
    [
      [from[2], from[1]],
      [to[0], to[1]],
      [to[0], to[3]],
      [from[2], from[3]],
    ].forEach((corner) => context.lineTo(...corner));
    context.fill();
  }

  function drawChosenLinks() {
    const { layer, index, weights } = reading.neuron;
    const from = layout[layer - 1];
    const to = layout[layer].places.get(index);
    if (!from.places) return drawBand(from.box, [...to, ...to], `${colour("accent")}30`);
    levels(weights).forEach((level, input) => {
      const size = Math.abs(share(level));
      if (!from.isColumn && size < 0.8) return;
      strokeLine(
        context,
        from.places.get(input),
        to,
        signColour(share(level)),
        0.25 + 0.6 * size,
        from.isColumn ? 0.5 + 2.5 * size : 1,
      );
    });
  }

  /** They are painted as one tall picture, which is several times quicker than one each. */
  function drawMaps(tiles, stack) {
    const [filters, rows, columns] = stack.shape;
    paint(scratch, { shape: [filters * rows, columns], levels: levels(stack) }, ramps.lit());
    tiles.forEach(([left, top, right, bottom], filter) =>
      context.drawImage(scratch, 0, filter * rows, columns, rows, left, top, right - left, bottom - top),
    );
  }

  function drawNeurons({ isColumn, places, radius }, values) {
    const ramp = ramps.lit();
    places.forEach(([x, y], neuron) => {
      context.fillStyle = css(ramp[values[neuron]]);
      if (isColumn) disc(context, [x, y], radius, context.fillStyle, colour("muted"));
      else context.fillRect(x - 0.9 * radius, y - 0.9 * radius, 1.8 * radius, 1.8 * radius);
    });
  }

  function drawHeading({ centre }, layer) {
    const room = Math.min(...layout.slice(1).map((each, before) => each.centre - layout[before].centre)) - 6;
    const { kind, shape, activation } = net.layers[layer];
    const titles = !layer
      ? ["Input", "In"]
      : layer === layout.length - 1
        ? ["Output", "Out"]
        : [`Layer ${layer}`, layer];
    const shown = layout[layer].places?.size;
    const sides = `${shape[0]}×${shape[1]}`;
    const size = shown < shape[0] ? `top ${shown} of ${whole(shape[0])}` : whole(shape[0]);
    const captions = {
      input: [sides, sides],
      conv: [`${shape[2]} maps of ${sides}`, `${shape[2]} maps`],
      dense: [`${size} ${named(activation)}`, size],
    };
    write(context, titles[room < ROOM_FOR_TITLES ? 1 : 0], centre, 8, { shade: "text", bold: true, room });
    write(context, captions[kind][room < ROOM_FOR_WORDS ? 1 : 0], centre, 24, { room });
  }

  /** Where labels need the room, the bars lie behind them, and on a narrow screen they have no figures. */
  function drawBars({ places, radius, barRoom }) {
    const figureRoom = barRoom < ROOM_FOR_FIGURES ? 0 : FIGURE_WIDTH;
    const room = barRoom + 8 - radius - figureRoom;
    const labels = [...places.keys()].map((output) => net.classes[output]);
    const names = shortNames(labels, Math.max(6, Math.floor(room / LETTER_WIDTH)));
    const longest = Math.max(...names.map((name) => name.length));
    const labelRoom = 8 + LETTER_WIDTH * longest;
    const isBehind = labelRoom > room / 2;
    const indent = isBehind ? 0 : labelRoom;
    const half = isBehind ? 9 : 6;
    [...places].forEach(([output, [x, y]], place) => {
      const value = reading.outputs[output];
      const bold = output === reading.answer && !reading.isBlank;
      const left = x + radius + 5;
      context.fillStyle = colour("well");
      context.fillRect(left + indent, y - half, room - indent, 2 * half);
      context.fillStyle = colour(bold ? "accent" : "muted") + (isBehind ? "55" : "");
      context.fillRect(left + indent, y - half, (room - indent) * clamp(value, 0, 1), 2 * half);
      write(context, names[place], left + 2, y, {
        align: "left",
        shade: "text",
        size: longest > 3 ? 13 : 15,
        bold,
        room,
      });
      if (figureRoom)
        write(context, fixed(value), left + room + 5, y, { align: "left", shade: bold ? "text" : "muted", bold });
    });
  }

  /** A filter's unit is outlined with the patch of the picture that it sees. A dense neuron sees all of it. */
  function drawUnit({ layer, neuron, position }, shade, isPointed = false) {
    const { tiles, places, radius } = layout[layer];
    const outlinePart = (box, { shape }, part) => outline(context, partOf(box, shape, clipped(part, shape)), shade, 2);
    if (places?.has(neuron)) disc(context, places.get(neuron), radius + 3.5, "transparent", shade, 3);
    if (places && isPointed) outline(context, layout[0].box, shade, 2);
    if (!tiles) return;
    const own = net.layers[layer];
    if (!isPointed) outline(context, tiles[neuron], shade, 2);
    outlinePart(tiles[neuron], own, patchOf(own, position));
    outlinePart(layout[0].box, net.layers[0], patchOf(own, position, own.field));
    if (isPointed)
      layout[layer - 1].tiles?.forEach((box) =>
        outlinePart(box, net.layers[layer - 1], patchOf(own, position, own.window)),
      );
  }

  function point(unit) {
    if (JSON.stringify(unit) === JSON.stringify(pointed)) return;
    pointed = unit;
    draw();
  }

  function show(newNet, newReading) {
    if (newNet !== net) pointed = null;
    net = newNet;
    reading = newReading;
    draw();
  }

  const unitUnder = (event) => unitAt(net?.layers, layout, event.offsetX, event.offsetY);
  canvas.addEventListener("pointermove", (event) => point(unitUnder(event)));
  canvas.addEventListener("pointerleave", () => point(null));
  canvas.addEventListener("click", (event) => {
    const unit = unitUnder(event);
    if (unit) onchoose(() => unit);
  });
  canvas.addEventListener("keydown", (event) => {
    const [right, down] = ARROWS[event.key] ?? [];
    if (right === undefined) return;
    event.preventDefault();
    onchoose(({ layer, neuron }) => ({ layer: layer + right, neuron: neuron + down }));
  });
  redrawWhenNeeded(canvas, draw);
  return { element: canvas, show };
}
