// Descent: runs from the same first weights, each over the plane that shows its path best.

import { curves } from "../charts.js";
import { ramps } from "../colours.js";
import { alertBox, button, card, field, fill, h, key, lede } from "../dom.js";
import { ask, coalesced } from "../line.js";
import { dataForm, POINT_SETS } from "../parts/data-form.js";
import { descentPanel, RUN_LINES } from "../parts/descent-panel.js";
import { designForm, PRESETS } from "../parts/design-form.js";
import { rampKey } from "../pictures.js";
import { count, figure, whole } from "../words.js";

const PLAIN = { optimizer: "sgd", epochs: 5 };
const DESIGNS = {
  points: { ...PRESETS.points, ...PLAIN, hidden: [4], epochs: 60, runs: [[0.05, 32], [1, 32], [0.2, 1]] },
  highams: { ...PRESETS.highams, epochs: 5000, runs: [[0.25, 1], [2, 1], [2, 10]] },
  pictures: { ...PRESETS.pictures, ...PLAIN, runs: [[0.02, 32], [0.2, 32], [0.02, 2]] },
  table: { ...PRESETS.table, ...PLAIN, runs: [[0.01, 32], [0.1, 32], [0.01, 2]] },
};

export function descentView(panel) {
  const alert = alertBox();
  const [grid, scale, legend] = [h("div.runs"), h("div.key"), h("div")];
  const chart = curves("The cost of each run in each epoch", RUN_LINES, { logarithmic: true, height: 200 });
  const time = h("input", { type: "range", min: 0, max: 1, step: 0.005, value: 1, oninput: () => runs.forEach((run) => run.reach(Number(time.value))) });
  const more = button("Add a run", () => {
    add(runs.at(-1).settings());
    update();
  });
  let [runs, preset] = [[], null];

  const update = alert.guard(coalesced(async () => {
    const data = forms.data.value();
    const facts = await ask("describe", { data });
    forms.data.describe(facts);
    suit(facts, DESIGNS[data.key === "highams" ? data.key : facts.kind]);
    const { design, epochs } = forms.design.value();
    const wanted = runs.map((run) => [run, { data, design: { ...design, ...run.settings() }, epochs }]);
    const changed = wanted.filter(([run, request]) => run.asked !== JSON.stringify(request));
    changed.forEach(([run]) => run.wait());
    for (const [run, request] of changed) {
      run.asked = JSON.stringify(request);
      await ask("descend", request).then((result) => run.show(result), (error) => run.show(null, `Run ${run.index + 1}: ${error.message}`));
      compare();
    }
  }));
  const forms = {
    data: dataForm(panel, alert, update, { pointSets: POINT_SETS }),
    design: designForm(update, { without: ["rate", "batch_size"], epochsMatter: true }),
  };

  function suit(facts, wanted) {
    forms.design.suit(facts, wanted);
    if (wanted === preset) return;
    [preset, runs] = [wanted, []];
    preset.runs.forEach(([rate, batch_size]) => add({ rate, batch_size }));
  }

  function add(settings) {
    const index = RUN_LINES.findIndex((_, place) => runs.every((run) => run.index !== place));
    const run = descentPanel(index, update, () => {
      arrange(runs.filter((each) => each !== run));
      more.focus();
      compare();
    });
    run.set(settings);
    arrange([...runs, run]);
  }

  function arrange(newRuns) {
    runs = newRuns;
    fill(grid, runs.map((run) => run.element));
    runs.forEach((run) => (run.remove.disabled = runs.length === 1));
    more.disabled = runs.length === RUN_LINES.length;
  }

  function compare() {
    const done = runs.filter((run) => run.result());
    const lines = RUN_LINES.map((_, index) => done.find((run) => run.index === index)?.result());
    chart.show(...uPlot.join(lines.map((line) => (line ? [line.epochs, line.costs] : [[], []]))));
    const describe = ({ rate, batch_size }) => `rate ${rate}, batch ${batch_size}`;
    fill(legend, key(...done.map((run) => [RUN_LINES[run.index][0], describe(run.settings()), run.index ? "dashed" : "solid"])));
    if (!done.length) return fill(scale);
    const [first] = done.map((run) => run.result());
    const [low, high] = [Math.min(...done.map((run) => run.result().surface.low)), Math.max(...done.map((run) => run.result().surface.high))];
    done.forEach((run) => run.shade(low, high));
    fill(scale, h("span", `Cost on ${whole(first.rows)} rows:`), rampKey(ramps.cost(), figure(10 ** low, 2), figure(10 ** high, 2)));
    forms.design.showSize(count(first.parameters, "parameter"));
  }

  fill(
    panel,
    lede("Follow the way downhill.", "Every run starts from the same weights, at the white dot. A larger rate takes longer steps, and a smaller batch takes more and noisier ones."),
    h("div.with-side.forms",
      h("div.stack", forms.data.element, forms.design.element),
      h("div.stack", alert.element,
        card("", h("div.row.spread", scale, h("div.row", field("Replay", time, ".inline"), more))),
        grid,
        card("", h("div.row.spread", h("h2", "The true cost along each path"), legend), chart.element,
          h("p.note", "The cost has one dimension for each parameter, and a plane shows two. Where a path leaves its plane, the colour under it is not its cost.")))),
  );
  return () => forms.data.refresh();
}
