// A whole number on its way through the reader, which slides along the line and names what is centred in each column.

import { alertIn } from "../alerts.js";
import { catalog } from "../catalog.js";
import { colour, ramps } from "../colours.js";
import { ask } from "../connection.js";
import { ARROWS, button, clamp, fill, h } from "../dom.js";
import { remembered } from "../memory.js";
import { freshContext, levels, outline, paint, redrawWhenNeeded, stamp, write } from "../pictures.js";
import { coalesced } from "../turns.js";
import { fixed } from "../words.js";
import { drawingPad } from "./pad.js";

const LABEL = "The reader’s answer in each column. Left and right arrows choose a column.";
const ASPECT = 3;
const LEFT = 58; // pixels, as are the next four
const STRIP_HEIGHT = 96;
const WINNERS_HEIGHT = 26;
const ROW_HEIGHT = 14;
const MAX_COLUMN_WIDTH = 12;
const NAMES = { "": "nothing", " ": "gap" };
const labelName = (label) => NAMES[label] ?? label;

export function numberReader(panel) {
  const kept = remembered("number reader", { strokes: [] });
  const canvas = h("canvas.line-diagram", { tabindex: 0, role: "application", "aria-label": LABEL });
  const scratch = h("canvas");
  const answer = h("div.answer", { role: "status", "data-test": "number" });
  const detail = h("p.note.two-lines", { "data-test": "column" });
  const pad = drawingPad((strokes) => {
    kept.strokes = strokes;
    update();
  }, ASPECT);
  let reading = null;
  let chosen = null;
  let pitch = 1;

  const update = alertIn(panel).guard(
    coalesced(async () => {
      reading = kept.strokes.length ? await ask("read_number", { strokes: kept.strokes }) : null;
      chosen = null;
      draw();
      fill(
        answer,
        reading && h("b", reading.text),
        h("span.note", reading ? "is what it reads." : "Write a number, such as 12.5 or −37."),
      );
    }),
  );

  function draw() {
    canvas.hidden = !reading;
    detail.textContent = reading ? description() : "";
    if (!reading) return;
    const { strip, probabilities, labels, winners } = reading;
    const gridTop = STRIP_HEIGHT + WINNERS_HEIGHT;
    const bottom = gridTop + ROW_HEIGHT * labels.length;
    canvas.style.height = `${bottom + 2}px`;
    const context = freshContext(canvas);
    pitch = Math.min(MAX_COLUMN_WIDTH, (canvas.clientWidth - LEFT) / winners.length);
    const right = LEFT + pitch * winners.length;
    const stripHeight = Math.min(STRIP_HEIGHT, ((right - LEFT) * strip.shape[0]) / strip.shape[1]);
    stamp(context, paint(scratch, strip), [LEFT, STRIP_HEIGHT - stripHeight, right, STRIP_HEIGHT]);
    stamp(context, paint(scratch, probabilities, ramps.lit()), [LEFT, gridTop, right, bottom]);
    labels.forEach((label, row) =>
      write(context, labelName(label), LEFT - 6, gridTop + ROW_HEIGHT * (row + 0.5), { align: "right" }),
    );
    winners.forEach((winner, column) => {
      const isNew = winner !== winners[column - 1];
      const style = { shade: isNew ? "text" : "muted", bold: isNew, size: isNew ? 15 : 10 };
      write(context, labels[winner], LEFT + pitch * (column + 0.5), STRIP_HEIGHT + WINNERS_HEIGHT / 2, style);
    });
    if (chosen !== null)
      outline(
        context,
        [LEFT + pitch * chosen, STRIP_HEIGHT - stripHeight, LEFT + pitch * (chosen + 1), bottom],
        colour("accent"),
        2,
      );
  }

  function description() {
    if (chosen === null)
      return "Repeats are merged, and columns of nothing are dropped. Point at a column for its probabilities.";
    const { probabilities, labels, winners } = reading;
    const shares = labels.map((label, row) => [
      label,
      levels(probabilities)[row * winners.length + chosen] / 127.5 - 1,
    ]);
    const likeliest = shares.sort((a, b) => b[1] - a[1]).slice(0, 3);
    return `Column ${chosen + 1}: ${likeliest.map(([label, share]) => `“${labelName(label)}” ${fixed(share)}`).join(", ")}.`;
  }

  function choose(column) {
    chosen = clamp(column, 0, reading.winners.length - 1);
    draw();
  }

  for (const name of ["pointerdown", "pointermove"]) {
    canvas.addEventListener(name, (event) => choose(Math.floor((event.offsetX - LEFT) / pitch)));
  }
  canvas.addEventListener("keydown", (event) => {
    const [step] = ARROWS[event.key] ?? [];
    if (!step) return;
    event.preventDefault();
    choose((chosen ?? -1) + step);
  });
  redrawWhenNeeded(canvas, draw);
  pad.show(null, kept.strokes);
  update();
  const reader = catalog.has_own_reader ? "Your reader" : "The reader of fastmlp read";
  const about = `${reader} is convolutional from end to end. It slides along the line, and names what is centred in each column.`;
  return h(
    "div.card",
    h("h2", "Read a whole number"),
    h(
      "div.columns",
      h("div.stack", pad.element, h("div.row", button("Clear the number", pad.clear)), answer, h("p.note", about)),
      h("div.stack", canvas, detail),
    ),
  );
}
