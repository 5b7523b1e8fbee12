// Pictures from the server, { shape, bytes, low, high }, onto canvases.

import { colour, ramps } from "./colours.js";
import { h } from "./dom.js";

const FONT = 'system-ui, "Segoe UI", "Liberation Sans", sans-serif';

export function bytesOf(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return bytes;
}

export const levels = (picture) => (picture.levels ??= bytesOf(picture.bytes));

/** `colourAt(i)` gives [r, g, b], or nothing for a clear pixel. */
export function paintPixels(canvas, width, height, colourAt) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const image = new ImageData(width, height);
  for (let i = 0, { data } = image; i < width * height; i++) {
    const rgb = colourAt(i);
    if (!rgb) continue;
    data[4 * i] = rgb[0];
    data[4 * i + 1] = rgb[1];
    data[4 * i + 2] = rgb[2];
    data[4 * i + 3] = 255;
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** A vector is folded into a square, row by row. Three channels are their own colours. */
export function paint(canvas, picture, ramp = ramps.grey()) {
  const values = levels(picture);
  const side = Math.ceil(Math.sqrt(values.length));
  const [height, width, depth = 1] = picture.shape.length > 1 ? picture.shape : [Math.ceil(values.length / side), side];
  const colourAt = depth < 3 ? (i) => ramp[values[i * depth]] : (i) => values.subarray(i * depth, i * depth + 3);
  return paintPixels(canvas, width, height, colourAt);
}

/** One of a stack of pictures. */
export function slice(stack, index) {
  const size = levels(stack).length / stack.shape[0];
  return { shape: stack.shape.slice(1), levels: levels(stack).subarray(index * size, (index + 1) * size) };
}

/** A stack of pictures side by side, `across` in a row, with one clear pixel between them. */
export function paintMosaic(canvas, stack, ramp, across = Math.ceil(Math.sqrt(stack.shape[0]))) {
  const [tiles, height, width] = stack.shape;
  const values = levels(stack);
  const wholeWidth = across * (width + 1) - 1;
  const wholeHeight = Math.ceil(tiles / across) * (height + 1) - 1;
  return paintPixels(canvas, wholeWidth, wholeHeight, (i) => {
    const row = Math.floor(i / wholeWidth);
    const column = i % wholeWidth;
    const y = row % (height + 1);
    const x = column % (width + 1);
    const tile = Math.floor(row / (height + 1)) * across + Math.floor(column / (width + 1));
    return y < height && x < width && ramp[values[(tile * height + y) * width + x]];
  });
}

export const pictureCanvas = (label) => h("canvas.picture", { role: "img", "aria-label": label, width: 1, height: 1 });

export const rampKey = (ramp, low, high) =>
  h(
    "span",
    low,
    paintPixels(h("canvas.ramp"), 256, 1, (i) => ramp[i]),
    high,
  );

/** A cleared context in CSS pixels, as sharp as the screen. */
export function freshContext(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

export function redrawWhenNeeded(element, draw) {
  new ResizeObserver(() => element.clientWidth && draw()).observe(element);
  addEventListener("theme", () => element.clientWidth && draw());
}

export function strokeLine(context, from, to, style, alpha, width) {
  Object.assign(context, { strokeStyle: style, globalAlpha: alpha, lineWidth: width });
  context.beginPath();
  context.moveTo(...from);
  context.lineTo(...to);
  context.stroke();
  context.globalAlpha = 1;
}

/** A box is [left, top, right, bottom]. */
export function outline(context, [left, top, right, bottom], style, width) {
  Object.assign(context, { strokeStyle: style, lineWidth: width });
  context.strokeRect(left, top, right - left, bottom - top);
}

export function stamp(context, image, [left, top, right, bottom]) {
  context.imageSmoothingEnabled = false;
  context.drawImage(image, left, top, right - left, bottom - top);
}

/** Where a part of a picture lies, if the whole picture fills `box`. The part is a box in pixels. */
export function partOf(box, [height, width], [left, top, right, bottom]) {
  const x = (column) => box[0] + ((box[2] - box[0]) * column) / width;
  const y = (row) => box[1] + ((box[3] - box[1]) * row) / height;
  return [x(left), y(top), x(right), y(bottom)];
}

export function disc(context, [x, y], radius, fillStyle, strokeStyle = "transparent", lineWidth = 1) {
  Object.assign(context, { fillStyle, strokeStyle, lineWidth });
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
  context.stroke();
}

export function write(context, text, x, y, { align = "center", shade = "muted", size = 12, bold = false, room } = {}) {
  Object.assign(context, { font: `${bold ? "600 " : ""}${size}px ${FONT}`, textAlign: align, textBaseline: "middle" });
  context.fillStyle = colour(shade);
  context.fillText(text, x, y, room);
}
