// A pad to draw on, by mouse, touch or keyboard. Strokes are lists of [x, y], in units of the pad's height.

import { ARROWS, clamp, h } from "../dom.js";
import { paint, stamp } from "../pictures.js";

const HEIGHT = 560;
const PEN = 0.06;
const KEY_STEP = 0.05;
const MIN_MOVE = 0.005;
const KEYS = "Arrow keys move the pen, Space lowers or lifts it, and Delete clears the pad.";

/** The pad is `aspect` times as wide as it is high. */
export function drawingPad(ondraw, aspect = 1) {
  const width = aspect * HEIGHT;
  const canvas = h("canvas", {
    width,
    height: HEIGHT,
    tabindex: 0,
    role: "application",
    "aria-label": `Drawing pad. ${KEYS}`,
  });
  const hint = h("p", aspect > 1 ? "Write here" : ["Draw here,", h("br"), "or drop a picture"]);
  const context = canvas.getContext("2d");
  const within = ([x, y]) => [clamp(x, 0, aspect), clamp(y, 0, 1)];
  let strokes = [];
  let stroke = null;
  let backdrop = null;
  let cursor = null;
  let pointer = null;

  function redraw() {
    context.clearRect(0, 0, width, HEIGHT);
    if (backdrop) {
      const zoom = Math.min(width / backdrop.width, HEIGHT / backdrop.height);
      const left = (width - zoom * backdrop.width) / 2;
      const top = (HEIGHT - zoom * backdrop.height) / 2;
      stamp(context, backdrop, [left, top, width - left, HEIGHT - top]);
    }
    for (const points of strokes) trace(points, "#ffffff", PEN);
    if (cursor) trace([cursor], stroke ? "#f5933b" : "#56b4e9", PEN / 2);
    hint.hidden = Boolean(strokes.length || backdrop || cursor);
  }

  function trace(points, strokeStyle, thickness) {
    Object.assign(context, { strokeStyle, lineWidth: thickness * HEIGHT, lineCap: "round", lineJoin: "round" });
    context.beginPath();
    context.moveTo(points[0][0] * HEIGHT - 0.1, points[0][1] * HEIGHT); // a dot needs some length to be drawn
    for (const [x, y] of points) context.lineTo(x * HEIGHT, y * HEIGHT);
    context.stroke();
  }

  function extend(point) {
    stroke.push(point.map((value) => Math.round(1000 * value) / 1000));
    ondraw(strokes);
    redraw();
  }

  function lower(point) {
    backdrop = null;
    stroke = [];
    strokes.push(stroke);
    extend(point);
  }

  function show(picture, newStrokes = []) {
    strokes = newStrokes;
    stroke = null;
    backdrop = picture && paint(h("canvas"), picture);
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
      cursor = within(cursor.map((value, axis) => value + KEY_STEP * arrow[axis]));
      if (stroke) extend(cursor);
    } else if (event.key === " " || event.key === "Enter") {
      if (stroke) stroke = null;
      else lower(cursor);
    } else if (event.key === "Delete" || event.key === "Backspace") clear();
    else return;
    event.preventDefault();
    redraw();
  }

  const place = (event) => within([event.offsetX / canvas.clientHeight, event.offsetY / canvas.clientHeight]);
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button || !event.isPrimary) return;
    pointer = event.pointerId;
    canvas.setPointerCapture(pointer);
    cursor = null;
    lower(place(event));
  });
  const follow = (event) => {
    if (event.pointerId !== pointer || !stroke) return;
    const [x, y] = place(event);
    const [lastX, lastY] = stroke.at(-1);
    if (Math.hypot(x - lastX, y - lastY) > MIN_MOVE) extend([x, y]);
  };
  // A browser holds pointermove back until its next frame. Some have the raw event too, which comes at once.
  for (const name of ["pointerrawupdate", "pointermove"]) canvas.addEventListener(name, follow);
  const lift = () => {
    pointer = null;
    stroke = null;
    cursor = null;
    redraw();
  };
  canvas.addEventListener("lostpointercapture", lift);
  canvas.addEventListener("blur", lift);
  canvas.addEventListener("keydown", press);
  return { element: h("div.pad", { "--aspect": aspect }, canvas, hint, h("p.keys", KEYS)), show, clear };
}
