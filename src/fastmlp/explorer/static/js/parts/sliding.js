// A filter on its way over the picture, and the map that it leaves behind.

import { colour, ramps } from "../colours.js";
import { button, field, h, slider } from "../dom.js";
import { freshContext, outline, paint, partOf, redrawWhenNeeded, slice, stamp } from "../pictures.js";
import { sleep } from "../turns.js";
import { clipped, patchOf } from "./layout.js";

const MOVE_MILLISECONDS = 70;

/** `onmove(position)` gives a promise of that position having been shown. */
export function slidingFilter(onmove) {
  const input = h("canvas.picture", { role: "img", "aria-label": "The filter on the picture" });
  const map = h("canvas.picture", { role: "img", "aria-label": "The filter’s map" });
  const scratch = h("canvas");
  const caption = h("figcaption");
  const position = slider(0, 0, 0, 1, () => onmove(Number(position.value)));
  const play = button("Slide", () => (journey ? stop() : slide()));
  let net = null;
  let reading = null;
  let journey = null;

  function stop() {
    journey = null;
    play.textContent = "Slide";
  }

  async function slide() {
    const own = {};
    journey = own;
    play.textContent = "Stop";
    for (let next = 0; journey === own && next <= Number(position.max); next++) {
      await Promise.all([onmove(next), sleep(MOVE_MILLISECONDS)]);
    }
    if (journey === own) stop();
  }

  function begin(canvas, picture, ramp) {
    canvas.style.aspectRatio = `${picture.shape[1]} / ${picture.shape[0]}`;
    const context = freshContext(canvas);
    const box = [0, 0, canvas.clientWidth, canvas.clientHeight];
    stamp(context, paint(scratch, picture, ramp), box);
    return { context, place: (part) => partOf(box, picture.shape, part) };
  }

  function drawInput(layer, neuron) {
    const { context, place } = begin(input, reading.picture);
    if (neuron.layer === 1) {
      const [top, left] = neuron.corner;
      context.globalAlpha = 0.8;
      stamp(
        context,
        paint(scratch, neuron.filter, ramps.signed()),
        place([left, top, left + layer.size[1], top + layer.size[0]]),
      );
      context.globalAlpha = 1;
    }
    outline(
      context,
      place(clipped(patchOf(layer, neuron.position, layer.field), reading.picture.shape)),
      colour("accent"),
      2,
    );
  }

  /** During a slide, the positions that are still to come are veiled. */
  function drawMap(layer, neuron) {
    const { context, place } = begin(map, slice(reading.layers[neuron.layer - 1], neuron.index), ramps.lit());
    const [left, top, right, bottom] = place(patchOf(layer, neuron.position));
    context.fillStyle = journey ? colour("card") : "transparent";
    context.fillRect(right, top, map.clientWidth, bottom - top + 1);
    context.fillRect(0, bottom, map.clientWidth, map.clientHeight);
    outline(context, [left, top, right, bottom], colour("accent"), 2);
  }

  function draw() {
    const { neuron } = reading;
    const layer = net.layers[neuron.layer];
    element.hidden = layer.kind !== "conv";
    if (element.hidden) return stop();
    const [rows, columns] = layer.shape;
    position.max = rows * columns - 1;
    position.value = neuron.position;
    caption.textContent = `its map, at row ${Math.floor(neuron.position / columns) + 1}, column ${(neuron.position % columns) + 1}`;
    drawInput(layer, neuron);
    drawMap(layer, neuron);
  }

  function show(newNet, newReading) {
    net = newNet;
    reading = newReading;
    draw();
  }

  const element = h(
    "div.sliding",
    { hidden: true, "data-test": "sliding" },
    h("figure", input, h("figcaption", "the patch that it sees")),
    h("b", "→"),
    h("figure", map, caption),
    h("div.stack", field("Position", position), play),
  );
  redrawWhenNeeded(element, draw);
  return { element, show, stop };
}
