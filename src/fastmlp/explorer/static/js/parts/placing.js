// Points placed by hand: of three classes, or with a number each.

import { button, field, h, offer } from "../dom.js";

const CLASSES = ["0", "1", "2"];

export function placing(onchange) {
  const kept = {
    classes: [[-0.5, -0.4, 0], [-0.3, 0.5, 0], [0.5, 0.4, 1], [0.4, -0.5, 1]],
    numbers: [[-0.5, -0.4, -1], [0.5, 0.4, 1]],
  };
  let kind = null;
  const label = offer(h("select"), CLASSES.map((name) => [name, `class ${name}`]));
  const number = h("input", { type: "range", min: -1, max: 1, step: 0.25, value: 1 });
  const pens = { classes: field("Click to place", label, ".inline"), numbers: field("Click to place a value from −1 to 1", number, ".inline") };
  const edit = (change) => {
    kept[kind] = change(kept[kind]);
    onchange();
  };
  const element = h("div.row", Object.values(pens), button("Undo", () => edit((old) => old.slice(0, -1))), button("Clear", () => edit(() => [])));

  /** The choice of data, completed with the points if it is one of those made by hand. */
  function complete(data) {
    kind = { placed: "classes", "placed numbers": "numbers" }[data.key];
    element.hidden = !kind;
    Object.entries(pens).forEach(([name, pen]) => (pen.hidden = name !== kind));
    return kind ? { key: "placed", placed: kept[kind], classifies: kind === "classes" } : data;
  }

  /** What the map shows, even while there are too few points to learn from. A class keeps its colour. */
  const scene = (facts) => kind && {
    placing: true, extent: [-1, 1, -1, 1], axes: ["x₁", "x₂"], range: [-1, 1], points: { learned: kept[kind] },
    classes: kind === "classes" ? CLASSES : null, colours: facts?.classes?.map(Number),
  };

  const rounded = (value) => Math.round(100 * value) / 100;
  const place = (x, y) => edit((old) => [...old, [rounded(x), rounded(y), Number((kind === "classes" ? label : number).value)]]);
  return { element, complete, scene, place };
}
