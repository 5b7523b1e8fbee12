// A pad to draw on, by mouse, touch or keyboard. Strokes are lists of [x, y] from 0 to 1.

import { ARROWS, clamp, h } from "../dom.js";
import { paint } from "../pictures.js";

const SIDE = 560;
const PEN = 0.06;
const KEY_STEP = 0.05;
const LEAST_MOVE = 0.005;
const LABEL = "Drawing pad. Arrow keys move the pen, Space lowers or lifts it, and Delete clears the pad.";

export function drawingPad(ondraw) {
  const canvas = h("canvas", { width: SIDE, height: SIDE, tabindex: 0, role: "application", "aria-label": LABEL });
  const hint = h("p", "Draw here,", h("br"), "or drop a picture");
  const context = canvas.getContext("2d");
  let [strokes, stroke, backdrop, cursor, pointer] = [[], null, null, null, null];

  function redraw() {
    context.clearRect(0, 0, SIDE, SIDE);
    Object.assign(context, { lineCap: "round", lineJoin: "round", imageSmoothingEnabled: false });
    if (backdrop) {
      const [width, height] = [backdrop.width, backdrop.height].map((side) => (SIDE * side) / Math.max(backdrop.width, backdrop.height));
      context.drawImage(backdrop, (SIDE - width) / 2, (SIDE - height) / 2, width, height);
    }
    for (const points of strokes) trace(points, "#ffffff", PEN);
    if (cursor) trace([cursor], stroke ? "#f5933b" : "#56b4e9", PEN / 2);
    hint.hidden = Boolean(strokes.length || backdrop || cursor);
  }

  function trace(points, strokeStyle, width) {
    Object.assign(context, { strokeStyle, lineWidth: width * SIDE });
    context.beginPath();
    context.moveTo(points[0][0] * SIDE - 0.1, points[0][1] * SIDE); // a dot needs some length to be drawn
    for (const [x, y] of points) context.lineTo(x * SIDE, y * SIDE);
    context.stroke();
  }

  function extend(point) {
    stroke.push(point.map((value) => Math.round(1000 * value) / 1000));
    ondraw(strokes);
    redraw();
  }

  function lower(point) {
    backdrop = null;
    strokes.push((stroke = []));
    extend(point);
  }

  function show(picture) {
    [strokes, stroke, backdrop] = [[], null, picture && paint(h("canvas"), picture)];
    redraw();
  }

  function clear() {
    show(null);
    ondraw(strokes);
  }

  function press(event) {
    const arrow = ARROWS[event.key];
    cursor ??= [0.5, 0.5];
    if (arrow) {
      cursor = cursor.map((value, axis) => clamp(value + KEY_STEP * arrow[axis], 0, 1));
      if (stroke) extend(cursor);
    } else if (event.key === " " || event.key === "Enter") {
      if (stroke) stroke = null;
      else lower(cursor);
    } else if (event.key === "Delete" || event.key === "Backspace") clear();
    else return;
    event.preventDefault();
    redraw();
  }

  const place = (event) => [event.offsetX / canvas.clientWidth, event.offsetY / canvas.clientHeight].map((value) => clamp(value, 0, 1));
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button || !event.isPrimary) return;
    canvas.setPointerCapture((pointer = event.pointerId));
    cursor = null;
    lower(place(event));
  });
  const follow = (event) => {
    if (event.pointerId !== pointer || !stroke) return;
    const [[x, y], [lastX, lastY]] = [place(event), stroke.at(-1)];
    if (Math.hypot(x - lastX, y - lastY) > LEAST_MOVE) extend([x, y]);
  };
  // A browser holds pointermove back until its next frame. Some have the raw event too, which comes at once.
  for (const name of ["pointerrawupdate", "pointermove"]) canvas.addEventListener(name, follow);
  canvas.addEventListener("lostpointercapture", () => (pointer = stroke = null));
  canvas.addEventListener("keydown", press);
  canvas.addEventListener("blur", () => {
    cursor = null;
    redraw();
  });
  return { element: h("div.pad", canvas, hint), show, clear };
}
