// The decision surface, with the points on top.

import { planeChart } from "../charts.js";
import { colour, css, ramps } from "../colours.js";
import { ARROWS, clamp, fill, h } from "../dom.js";
import { levels, paint, paintPixels, rampKey } from "../pictures.js";
import { distinctFigures } from "../words.js";

const KEY_STEP = 0.1;
const CROWD = 600; // so many points that their outlines would cover one another
const LABEL = "The network’s answer at every point of the plane";
const PLACING_LABEL = "The plane. Arrow keys move the cursor, and Enter places a point.";

/** Classes differ in shape as well as in colour: [corners, turn], or a circle. */
const SHAPES = [null, [4, 0.125], [3, 0.75], [4, 0], [3, 0.25], [5, 0.75], [3, 0], [3, 0.5]];

function mark(context, [x, y], radius, shape, fillStyle, strokeStyle, lineWidth = 1.2) {
  Object.assign(context, { fillStyle, strokeStyle, lineWidth });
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
  const backdrop = h("canvas", { width: 1, height: 1 });
  const pointsKey = h("div.key");
  const surfaceKey = h("div.key", { "data-test": "surface-key" });
  const chart = planeChart(LABEL, draw, { onpick: (x, y) => scene?.placing && onplace(x, y) });
  let scene = null;
  let cursor = null;
  let hasBackdrop = false;

  function shadeOf(value) {
    if (scene.classes) return colour(`class-${value}`);
    const [low, high] = scene.range;
    return css(ramps.signed()[Math.round(255 * clamp((value - low) / (high - low || 1), 0, 1))]);
  }

  function draw(context, at, box) {
    if (!scene) return;
    if (hasBackdrop) context.drawImage(backdrop, ...box);
    const { learned, held } = scene.points;
    const isCrowded = learned.length > CROWD;
    const radius = learned.length < 60 ? 6 : isCrowded ? 2.4 : 3.6;
    const drawPoints = (points, edge) =>
      points.forEach(([x, y, value]) =>
        mark(
          context,
          at(x, y),
          radius,
          scene.classes && SHAPES[value],
          shadeOf(value),
          colour(edge),
          isCrowded ? 0.35 : 1.2,
        ),
      );
    drawPoints(learned, scene.classes ? "card" : "muted");
    drawPoints(held ?? [], "text");
    if (cursor) mark(context, at(...cursor), 9, null, "transparent", colour("text"));
  }

  const scale = (name, low, high) => [h("span", name), rampKey(ramps.signed(), ...distinctFigures([low, high]))];

  function drawKey() {
    const { classes, range, points } = scene;
    fill(
      pointsKey,
      classes
        ? classes.map((label, place) => h("span", swatch(SHAPES[place], `class-${place}`, "card"), label))
        : scale("Target", ...range),
      points.held && h("span", swatch(null, "card", "text"), "outlined: for validation"),
    );
  }

  /** A scene is the data's facts. Its `colours` give each of the network's classes its place among the scene's. */
  function show(newScene, withBackdrop, neuron) {
    hasBackdrop = withBackdrop;
    fill(surfaceKey, neuron && scale("Activation", neuron.low, neuron.high));
    if (newScene === scene) return chart.redraw();
    scene = newScene;
    chart.element.tabIndex = scene.placing ? 0 : -1;
    chart.element.role = scene.placing ? "application" : "img";
    chart.element.ariaLabel = scene.placing ? PLACING_LABEL : LABEL;
    chart.element.classList.toggle("placing", Boolean(scene.placing));
    chart.frame(scene.extent, scene.axes);
    drawKey();
  }

  function showAnswers(newScene, { classes, surface }) {
    if (classes) {
      const chosen = levels(classes);
      const lead = levels(surface);
      const classRamps = (newScene.colours ?? newScene.classes.map((_, place) => place)).map(ramps.ofClass);
      paintPixels(backdrop, surface.shape[1], surface.shape[0], (i) => classRamps[chosen[i]][lead[i]]);
    } else {
      paint(backdrop, surface, ramps.signed());
    }
    show(newScene, true);
  }

  function showNeuron(newScene, surface) {
    paint(backdrop, surface, ramps.signed());
    show(newScene, true, surface);
  }

  chart.element.addEventListener("keydown", (event) => {
    const arrow = ARROWS[event.key];
    if (!scene?.placing || !(arrow || event.key === "Enter" || event.key === " ")) return;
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
  addEventListener("theme", () => scene && drawKey());
  return {
    element: chart.element,
    legend: [surfaceKey, pointsKey],
    showAnswers,
    showNeuron,
    showPoints: (points) => show(points, false),
  };
}
