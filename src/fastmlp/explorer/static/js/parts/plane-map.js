// The decision surface, with the points on top.

import { planeChart } from "../charts.js";
import { colour, css, ramps } from "../colours.js";
import { ARROWS, clamp, fill, h } from "../dom.js";
import { levels, paint, paintPixels, rampKey } from "../pictures.js";
import { figure } from "../words.js";

const KEY_STEP = 0.1;

/** Classes differ in shape as well as in colour: [corners, turn], or a circle. */
const SHAPES = [null, [4, 0.125], [3, 0.75], [4, 0], [3, 0.25], [5, 0.75], [3, 0], [3, 0.5]];

function mark(context, [x, y], radius, shape, fillStyle, strokeStyle) {
  Object.assign(context, { fillStyle, strokeStyle, lineWidth: 1.2 });
  context.beginPath();
  if (!shape) context.arc(x, y, radius, 0, 2 * Math.PI);
  for (let corner = 0; corner < shape?.[0]; corner++) {
    const angle = 2 * Math.PI * (shape[1] + corner / shape[0]);
    context.lineTo(x + 1.25 * radius * Math.cos(angle), y + 1.25 * radius * Math.sin(angle));
  }
  context.closePath();
  context.fill();
  context.stroke();
}

function swatch(shape, shade, edge) {
  const canvas = h("canvas", { width: 28, height: 28 });
  mark(canvas.getContext("2d"), [14, 14], 10, shape, colour(shade), colour(edge));
  return canvas;
}

/** `onplace(x, y)` gets a click, or Enter at the cursor that the arrow keys move. */
export function planeMap(onplace) {
  const [backdrop, legend] = [h("canvas", { width: 1, height: 1 }), h("div.key")];
  let [scene, cursor, hasBackdrop] = [null, null, false];
  const chart = planeChart("The network’s answer at every point of the plane", draw, { onpick: (x, y) => scene.placing && onplace(x, y) });

  function draw(context, at, box) {
    if (!scene) return;
    if (hasBackdrop) context.drawImage(backdrop, ...box);
    const { points: { learned, held }, classes, range: [low, high] } = scene;
    const radius = learned.length < 60 ? 6 : learned.length < 600 ? 3.6 : 2.4;
    for (const [points, edge] of [[learned, classes ? "card" : "muted"], [held ?? [], "text"]]) {
      for (const [x, y, value] of points) {
        const shade = classes ? colour(`class-${value}`) : css(ramps.signed()[Math.round(255 * clamp((value - low) / (high - low || 1), 0, 1))]);
        mark(context, at(x, y), radius, classes && SHAPES[value], shade, colour(edge));
      }
    }
    if (cursor) mark(context, at(...cursor), 9, null, "transparent", colour("text"));
  }

  function drawLegend() {
    const { classes, range, points } = scene;
    fill(
      legend,
      classes ? classes.map((label, place) => h("span", swatch(SHAPES[place], `class-${place}`, "card"), label)) : rampKey(ramps.signed(), ...range.map((end) => figure(end))),
      points.held && h("span", swatch(null, "card", "text"), "outlined: for validation"),
    );
  }

  /** `scene` is the data's facts. `colours` gives each of the network's classes its place among the scene's. */
  function setScene(newScene) {
    [scene, hasBackdrop] = [newScene, false];
    const label = "The plane. Arrow keys move the cursor, and Enter places a point.";
    Object.assign(chart.element, { tabIndex: scene.placing ? 0 : -1, role: scene.placing ? "application" : "img" });
    chart.element.ariaLabel = scene.placing ? label : "The network’s answer at every point of the plane";
    chart.element.classList.toggle("placing", Boolean(scene.placing));
    chart.frame(scene.extent, scene.axes);
    drawLegend();
  }

  function showAnswers({ classes, surface }) {
    if (!classes) return showSurface(surface);
    const [chosen, lead] = [levels(classes), levels(surface)];
    const classRamps = (scene.colours ?? scene.classes.map((_, place) => place)).map(ramps.ofClass);
    paintPixels(backdrop, surface.shape[1], surface.shape[0], (i) => classRamps[chosen[i]][lead[i]]);
    hasBackdrop = true;
    chart.redraw();
  }

  function showSurface(surface) {
    paint(backdrop, surface, ramps.signed());
    hasBackdrop = true;
    chart.redraw();
  }

  chart.element.addEventListener("keydown", (event) => {
    const arrow = ARROWS[event.key];
    if (!scene.placing || !(arrow || event.key === "Enter" || event.key === " ")) return;
    event.preventDefault();
    const [x, y] = cursor ?? [0, 0];
    cursor = arrow ? [x + KEY_STEP * arrow[0], y - KEY_STEP * arrow[1]].map((value) => clamp(value, -1, 1)) : [x, y];
    if (!arrow) onplace(x, y);
    chart.redraw();
  });
  chart.element.addEventListener("blur", () => {
    cursor = null;
    chart.redraw();
  });
  addEventListener("theme", () => scene && drawLegend());
  return { element: chart.element, legend, setScene, showAnswers, showSurface };
}
