// Where the Read view's diagram puts the picture, every map and every neuron. A box is [left, top, right, bottom].

const MAX_IN_ONE_COLUMN = 24;
const HEADING = 38;
const MAX_PICTURE_SIDE = 150;
const GAP = 3; // between two maps
const WIDTHS = { input: 1, conv: 1.5, dense: 1, output: 1.5 };

const boxAround = (x, y, width, height) => [x - width / 2, y - height / 2, x + width / 2, y + height / 2];

function picture([rows, columns], { left, width, middle }) {
  const zoom = Math.min(0.9 * width, MAX_PICTURE_SIDE) / Math.max(rows, columns);
  const centre = left + (zoom * columns) / 2;
  return { centre, box: boxAround(centre, middle, zoom * columns, zoom * rows) };
}

/** One tile for each filter, in the grid that makes them largest. */
function maps([rows, columns, filters], { centre, width, middle, height }) {
  const zoomFor = (across) =>
    Math.min(((0.86 * width) / across - GAP) / columns, (height / Math.ceil(filters / across) - GAP) / rows);
  const choices = Array.from({ length: filters }, (_, i) => i + 1);
  const across = choices.reduce((best, each) => (zoomFor(each) > zoomFor(best) ? each : best));
  const pitch = [columns, rows].map((side) => zoomFor(across) * side + GAP);
  const box = boxAround(centre, middle, across * pitch[0], Math.ceil(filters / across) * pitch[1]);
  const tiles = choices.map((_, i) =>
    boxAround(
      box[0] + ((i % across) + 0.5) * pitch[0],
      box[1] + (Math.floor(i / across) + 0.5) * pitch[1],
      pitch[0] - GAP,
      pitch[1] - GAP,
    ),
  );
  return { centre, box, tiles };
}

/** A few neurons are a column of circles, and many a block of squares. `places` maps a neuron to its [x, y]. */
function neurons(shown, { centre, width, middle, height }) {
  const room = Math.min(0.72 * width, 130);
  const isColumn = shown.length <= MAX_IN_ONE_COLUMN;
  const across = isColumn ? 1 : Math.ceil(Math.sqrt((shown.length * room) / height));
  const down = Math.ceil(shown.length / across);
  const pitch = Math.min(isColumn ? 36 : room / across, height / down);
  const radius = isColumn ? Math.min(0.42 * pitch, 12) : pitch / 2;
  const box = boxAround(centre, middle, isColumn ? 2 * radius : across * pitch, down * pitch);
  const place = (i) => [
    centre + ((i % across) - (across - 1) / 2) * pitch,
    box[1] + (Math.floor(i / across) + 0.5) * pitch,
  ];
  return { centre, box, isColumn, radius, places: new Map(shown.map((neuron, i) => [neuron, place(i)])) };
}

/** One entry for each of `layers`. The last shows `outputs`, and has `barRoom` to its right for labels and bars. */
export function layOut(layers, outputs, fullWidth, fullHeight) {
  const height = fullHeight - HEADING - 4;
  const kinds = layers.map(({ kind }, index) => (index === layers.length - 1 ? "output" : kind));
  const unit = fullWidth / kinds.reduce((sum, kind) => sum + WIDTHS[kind], 0);
  let right = 0;
  return layers.map(({ shape }, index) => {
    const width = unit * WIDTHS[kinds[index]];
    const slot = { left: right, centre: right + width / 2, width, middle: HEADING + height / 2, height };
    right += width;
    if (kinds[index] === "input") return picture(shape, slot);
    if (kinds[index] === "conv") return maps(shape, slot);
    if (kinds[index] === "dense") return neurons([...Array(shape[0]).keys()], slot);
    const barRoom = Math.min(width - 28, 230);
    return { ...neurons(outputs, { ...slot, centre: fullWidth - barRoom - 14 }), barRoom };
  });
}

/** The unit at a point, as { layer, neuron } or { layer, neuron, position }. A position counts along a map's rows. */
export function unitAt(layers, layout, x, y) {
  let best = null;
  let least = 30;
  for (const [layer, { tiles = [], places = [], barRoom }] of layout.entries()) {
    const filter = tiles.findIndex(([left, top, right, bottom]) => left <= x && x < right && top <= y && y < bottom);
    if (filter >= 0) {
      const [rows, columns] = layers[layer].shape;
      const [left, top, right, bottom] = tiles[filter];
      const row = Math.floor((rows * (y - top)) / (bottom - top));
      const column = Math.floor((columns * (x - left)) / (right - left));
      return { layer, neuron: filter, position: row * columns + column };
    }
    for (const [neuron, place] of places) {
      const isInBar = barRoom && x > place[0];
      const distance = Math.hypot(isInBar ? 0 : place[0] - x, place[1] - y);
      if (distance >= least) continue;
      least = distance;
      best = { layer, neuron };
    }
  }
  return best;
}

/** The box of one position in a layer's maps. With one of the layer's fields, that of the values which it sees. */
export function patchOf({ shape }, position, { start, jump, size } = { start: [0, 0], jump: [1, 1], size: [1, 1] }) {
  const top = start[0] + jump[0] * Math.floor(position / shape[1]);
  const left = start[1] + jump[1] * (position % shape[1]);
  return [left, top, left + size[1], top + size[0]];
}

export const clipped = ([left, top, right, bottom], [rows, columns]) => [
  Math.max(left, 0),
  Math.max(top, 0),
  Math.min(right, columns),
  Math.min(bottom, rows),
];
