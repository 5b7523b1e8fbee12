// Pictures from the server, { shape, bytes, low, high }, onto canvases.

import { ramps } from "./colours.js";
import { h } from "./dom.js";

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
  const [, height, width] = stack.shape;
  return { shape: [height, width], levels: levels(stack).subarray(index * height * width, (index + 1) * height * width) };
}

export const pictureCanvas = (label) => h("canvas.picture", { role: "img", "aria-label": label, width: 1, height: 1 });

export const rampKey = (ramp, low, high) =>
  h("span", low, paintPixels(h("canvas.ramp"), 256, 1, (i) => ramp[i]), high);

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
