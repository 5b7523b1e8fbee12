// One run of the Descent view: its rate and batch size, and its path over the cost.

import { planeChart } from "../charts.js";
import { ramps } from "../colours.js";
import { button, field, fill, h, key, numberInput } from "../dom.js";
import { disc, paint, rampKey } from "../pictures.js";
import { count, distinctFigures, figure, percent, whole } from "../words.js";

export const RUN_LINES = [["class-1"], ["class-0", [8, 4]], ["class-2", [2, 3]], ["class-3", [12, 3, 2, 3]]];
const AXES = ["from start to end", "main remaining direction"];

/** `settings` is { index, rate, batch_size }, which the panel keeps up to date. `moment()` is Replay's epoch. */
export function descentPanel(settings, moment, onchange, onremove) {
  const { index } = settings;
  const rate = numberInput(settings.rate, 0, undefined, "any");
  const batch = numberInput(settings.batch_size, 1, 10000);
  const backdrop = h("canvas");
  const scale = h("div.key");
  const reached = h("p.note", { "data-test": "moment" });
  const note = h("p.note", { role: "status" });
  const chart = planeChart(`The path of run ${index + 1} over the cost`, draw, { aspect: 0.95, tallest: 400 });
  let result = null;
  const lastPoint = () => result.epochs.findLastIndex((epoch) => epoch <= moment());

  function draw(context, at, box) {
    if (!result) return;
    context.drawImage(backdrop, ...box);
    const path = result.path.slice(0, lastPoint() + 1).map((point) => at(...point));
    for (const [strokeStyle, lineWidth] of [
      ["#00000070", 3.5],
      ["#ffffff", 1.6],
    ]) {
      Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round" });
      context.beginPath();
      path.forEach((point) => context.lineTo(...point));
      context.stroke();
    }
    disc(context, path[0], 4.5, "#ffffff", "#000000", 1.5);
    disc(context, path.at(-1), 6, "#f5933b", "#000000", 1.5);
  }

  function replay() {
    fill(
      reached,
      result && h("b", `Step ${whole(result.steps[lastPoint()])}: the cost is ${figure(result.costs[lastPoint()])}.`),
    );
    chart.redraw();
  }

  /** Without a result, `message` says why. */
  function show(newResult, message = "") {
    result = newResult;
    if (result) paint(backdrop, result.surface, ramps.cost());
    fill(
      scale,
      result && [
        h("span", "Cost"),
        rampKey(ramps.cost(), ...distinctFigures([10 ** result.surface.low, 10 ** result.surface.high])),
      ],
    );
    chart.element.classList.remove("stale");
    chart.frame(result?.extent ?? [0, 1, 0, 1], AXES);
    note.className = message || result?.blew_up ? "alert" : "note";
    note.textContent = result ? outcome() : message;
    replay();
  }

  function outcome() {
    const steps = count(result.steps.at(-1), "step");
    if (result.blew_up) return `The cost blew up after ${steps}. Try a lower rate.`;
    return `${steps} in all. The plane holds ${percent(result.share, 0)} of the path.`;
  }

  function wait() {
    chart.element.classList.add("stale");
    note.className = "note busy";
    note.textContent = "Training…";
  }

  function change() {
    settings.rate = Number(rate.value);
    settings.batch_size = Number(batch.value);
    onchange();
  }

  function setRate(newRate) {
    settings.rate = newRate;
    rate.value = newRate;
  }

  const remove = button("Remove", onremove, ".quiet");
  remove.ariaLabel = `Remove run ${index + 1}`;
  const element = h(
    "div.card",
    { onchange: change, "data-test": "run" },
    h("div.row.spread", h("h2", key([RUN_LINES[index][0], `Run ${index + 1}`, index ? "dashed" : "solid"])), remove),
    chart.element,
    h("div.row", field("Rate", rate, ".inline"), field("Batch size", batch, ".inline")),
    scale,
    reached,
    note,
  );
  return { element, settings, remove, show, wait, replay, setRate, result: () => result };
}
