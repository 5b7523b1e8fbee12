// Points placed by hand: of three classes, or with a number each.

import { button, field, h, offer, slider } from "../dom.js";
import { remembered } from "../memory.js";

export const BY_HAND = [
  ["placed", "Classes placed by hand"],
  ["placed numbers", "Numbers placed by hand"],
];
const CLASSES = ["0", "1", "2"];
const MAX_UNDONE = 100;

export function placing(onchange) {
  // For each key, the points after every edit.
  const versions = remembered("placed points", {
    placed: [
      [
        [-0.5, -0.4, 0],
        [-0.3, 0.5, 0],
        [0.5, 0.4, 1],
        [0.4, -0.5, 1],
      ],
    ],
    "placed numbers": [
      [
        [-0.5, -0.4, -1],
        [0.5, 0.4, 1],
      ],
    ],
  });
  const inputs = {
    placed: offer(
      h("select"),
      CLASSES.map((name) => [name, `class ${name}`]),
    ),
    "placed numbers": slider(1, -1, 1, 0.25),
  };
  const pens = {
    placed: field("Click to place", inputs.placed, ".inline"),
    "placed numbers": field("Place −1 to 1", inputs["placed numbers"], ".inline"),
  };
  let key = null;
  const points = () => versions[key].at(-1);

  function record(ownKey, newPoints) {
    const isNew = JSON.stringify(newPoints) !== JSON.stringify(versions[ownKey].at(-1));
    if (isNew) versions[ownKey] = [...versions[ownKey].slice(-MAX_UNDONE), newPoints];
  }

  function edit(newPoints) {
    record(key, newPoints);
    onchange();
  }

  function undo() {
    if (versions[key].length > 1) versions[key].pop();
    onchange();
  }

  const element = h(
    "div.row",
    Object.values(pens),
    button("Undo the points", undo),
    button("Clear", () => edit([])),
  );

  /** A form of data, whose choice now comes with the points if it is one of those made by hand. */
  function completing(form) {
    function value() {
      const data = form.value();
      key = data.key in versions ? data.key : null;
      element.hidden = !key;
      Object.entries(pens).forEach(([name, pen]) => (pen.hidden = name !== key));
      return key ? { key, placed: points() } : data;
    }
    function set(data) {
      if (data.placed) record(data.key, data.placed);
      form.set(data);
    }
    return { ...form, value, set };
  }

  /** What the map shows, even while there are too few points to learn from. A class keeps its colour. */
  function scene({ key: ownKey, placed } = { key, placed: key && points() }, facts = {}) {
    if (!placed) return null;
    const classes = ownKey === "placed" ? CLASSES : null;
    return {
      placing: true,
      extent: [-1, 1, -1, 1],
      axes: ["x1", "x2"],
      range: [-1, 1],
      points: { learned: placed },
      classes,
      colours: facts.classes?.map(Number),
    };
  }

  const rounded = (value) => Math.round(100 * value) / 100;
  const place = (x, y) => key && edit([...points(), [rounded(x), rounded(y), Number(inputs[key].value)]]);
  element.hidden = true;
  return { element, completing, scene, place };
}
