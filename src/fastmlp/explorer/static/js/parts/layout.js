// Where the Read view's diagram puts a picture and every neuron.

const MOST_IN_ONE_COLUMN = 24;
const HEADING = 38;

/** A small layer is a column of circles, and a large one a block of squares. */
function arrange(size, centre, room, height) {
  const across = size <= MOST_IN_ONE_COLUMN ? 1 : Math.ceil(Math.sqrt((size * room) / height));
  const down = Math.ceil(size / across);
  const pitch = Math.min(across > 1 ? room / across : 36, height / down);
  const [left, top] = [centre - (across * pitch) / 2, HEADING + (height - down * pitch) / 2];
  const places = Array.from({ length: size }, (_, i) => [
    left + ((i % across) + 0.5) * pitch,
    top + (Math.floor(i / across) + 0.5) * pitch,
  ]);
  const radius = across > 1 ? pitch / 2 : Math.min(0.42 * pitch, 12);
  const half = across > 1 ? (across * pitch) / 2 : radius;
  return { across, centre, places, radius, box: [centre - half, top, centre + half, top + down * pitch] };
}

/** Entry 0 is the picture, and the last has `barRoom` to its right for labels and bars. */
export function layOut(sizes, [rows, columns], width, fullHeight) {
  const height = fullHeight - HEADING - 4;
  const side = Math.min(0.19 * width, 150);
  const [across, down] = [columns, rows].map((each) => (side * each) / Math.max(rows, columns));
  const top = HEADING + (height - down) / 2;
  const barRoom = Math.min(0.25 * width, 210);
  const gap = (width - side - barRoom - 14) / (sizes.length - 1);
  const layers = sizes.slice(1).map((size, index) => {
    const isLast = index === sizes.length - 2;
    const centre = side + gap * (index + 1) - (isLast ? 0 : 0.1 * gap);
    if (isLast && size > MOST_IN_ONE_COLUMN) return arrange(size, centre + barRoom / 2, barRoom, height);
    return arrange(size, centre, Math.min(0.72 * gap, 130), height);
  });
  return { layers: [{ centre: across / 2, box: [0, top, across, top + down] }, ...layers], barRoom };
}

export function nearestNeuron(layers, x, y) {
  let best = { distance: 30 };
  layers.forEach(({ places = [] }, layer) =>
    places.forEach((place, neuron) => {
      const inBar = layer === layers.length - 1 && layers[layer].across === 1 && x > place[0];
      const distance = Math.hypot(inBar ? 0 : place[0] - x, place[1] - y);
      if (distance < best.distance) best = { distance, layer, neuron };
    }));
  return best;
}
