// One run of the Descent view: its rate and batch size, and its path over the cost.

import { planeChart } from "../charts.js";
import { ramps } from "../colours.js";
import { button, field, fill, h, key, numberInput } from "../dom.js";
import { paint, rampKey } from "../pictures.js";
import { count, figure, percent } from "../words.js";

export const RUN_LINES = [["class-1"], ["class-0", [8, 4]], ["class-2", [2, 3]], ["class-3", [12, 3, 2, 3]]];
const AXES = ["from start to end", "main remaining direction"];

function dot(context, [x, y], radius, fillStyle) {
  Object.assign(context, { fillStyle, strokeStyle: "#000000", lineWidth: 1.5 });
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
  context.stroke();
}

export function descentPanel(index, onchange, onremove) {
  const [rate, batch] = [numberInput(0.1, 0, undefined, "any"), numberInput(16, 1, 10000)];
  const [backdrop, scale, note] = [h("canvas"), h("div.key"), h("p.note", { role: "status" })];
  let [result, reached] = [null, 1];
  const chart = planeChart(`The path of run ${index + 1} over the cost`, draw, { aspect: 0.95, tallest: 400 });

  function draw(context, at, box) {
    if (!result) return;
    context.drawImage(backdrop, ...box);
    const last = result.epochs.at(-1) * reached;
    const path = result.path.filter((_, i) => result.epochs[i] <= last).map((point) => at(...point));
    for (const [strokeStyle, lineWidth] of [["#00000070", 3.5], ["#ffffff", 1.6]]) {
      Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round" });
      context.beginPath();
      path.forEach((point) => context.lineTo(...point));
      context.stroke();
    }
    dot(context, path[0], 4.5, "#ffffff");
    dot(context, path.at(-1), 6, "#f5933b");
  }

  function show(newResult, message) {
    result = newResult;
    if (result) paint(backdrop, result.surface, ramps.cost());
    fill(scale, result && [h("span", "Cost"), rampKey(ramps.cost(), ...["low", "high"].map((end) => figure(10 ** result.surface[end])))]);
    chart.element.classList.remove("stale");
    chart.frame(result?.extent ?? [0, 1, 0, 1], AXES);
    note.className = result ? "note" : "alert";
    note.textContent = message ?? `${count(result.steps, "step")}, to a cost of ${figure(result.costs.at(-1))}. The plane holds ${percent(result.share, 0)} of the path.`;
  }

  function wait() {
    chart.element.classList.add("stale");
    Object.assign(note, { className: "note", textContent: "Training…" });
  }

  const remove = Object.assign(button("Remove", onremove, ".quiet"), { ariaLabel: `Remove run ${index + 1}` });
  const element = h(
    "div.card", { onchange, "data-test": "run" },
    h("div.row.spread", h("h2", key([RUN_LINES[index][0], `Run ${index + 1}`, index ? "dashed" : "solid"])), remove),
    h("div.row", field("Rate", rate, ".inline"), field("Batch size", batch, ".inline")),
    chart.element, scale, note,
  );
  return {
    element, index, remove, show, wait,
    result: () => result,
    settings: () => ({ rate: Number(rate.value), batch_size: Number(batch.value) }),
    set: (settings) => ([rate.value, batch.value] = [settings.rate, settings.batch_size]),
    reach(share) {
      reached = share;
      chart.redraw();
    },
  };
}
