// Descent: runs from the same first weights, each over the plane that shows its path best.

import { curves } from "../charts.js";
import { alertBox, button, card, field, fill, h, key, lede } from "../dom.js";
import { ask, coalesced } from "../line.js";
import { dataForm, POINT_SETS } from "../parts/data-form.js";
import { descentPanel, RUN_LINES } from "../parts/descent-panel.js";
import { designForm, presetFor, PRESETS, scaledRate, USUAL_RATES } from "../parts/design-form.js";
import { count } from "../words.js";

const PLAIN = { optimizer: "sgd", init: "scaled", epochs: 5 };
const DESIGNS = {
  points: { ...PRESETS.points, ...PLAIN, hidden: [4], epochs: 60, runs: [[0.3, 32], [1.5, 32], [0.3, 2]] },
  highams: { ...PRESETS.highams, epochs: 5000, runs: [[0.25, 1], [2, 1], [2, 10]] },
  pictures: { ...PRESETS.pictures, ...PLAIN, runs: [[0.02, 32], [0.2, 32], [0.02, 2]] },
  table: { ...PRESETS.table, ...PLAIN, runs: [[0.01, 32], [0.1, 32], [0.01, 2]] },
};

export function descentView(panel) {
  const alert = alertBox();
  const [grid, measured, legend] = [h("div.runs"), h("span.note"), h("div")];
  const chart = curves("The cost of each run in each epoch", RUN_LINES, { logarithmic: true, height: 200 });
  const time = h("input", { type: "range", min: 0, max: 1, step: 0.005, value: 1, oninput: () => runs.forEach((run) => run.reach(Number(time.value))) });
  const more = button("Add a run", () => {
    add(runs.at(-1).settings());
    update();
  });
  let [runs, optimizer] = [[], null];

  const update = alert.guard(coalesced(async () => {
    const data = forms.data.value();
    const facts = await forms.data.describe(data);
    suit(facts, presetFor(DESIGNS, data, facts));
    const { design, epochs } = forms.design.value();
    followOptimizer(design.optimizer);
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

  function suit(facts, preset) {
    if (!forms.design.suit(facts, preset)) return;
    [runs, optimizer] = [[], preset.optimizer];
    preset.runs.forEach(([rate, batch_size]) => add({ rate, batch_size }));
  }

  /** A rate that suits SGD would throw Adam far off, so the rates keep only their ratios. */
  function followOptimizer(chosen) {
    if (chosen === optimizer) return;
    const factor = USUAL_RATES[chosen] / USUAL_RATES[optimizer];
    runs.forEach((run) => run.set({ ...run.settings(), rate: scaledRate(run.settings().rate, factor) }));
    optimizer = chosen;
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
    const first = done[0]?.result();
    measured.textContent = first ? `Costs are measured on ${count(first.rows, "training row")}. Each map has its own scale.` : "";
    forms.design.showSize(first ? count(first.parameters, "parameter") : "");
  }

  fill(
    panel,
    lede("Follow gradient descent.", "A point of a map is one choice of all the weights. Its colour is the cost: how wrong the network is there. " +
      "From the white dot, each step measures the slope on a batch of rows, and moves downhill. " +
      "A larger rate takes longer steps; a smaller batch takes more, and noisier ones."),
    h("div.with-side.forms",
      h("div.stack", forms.data.element, forms.design.element),
      h("div.stack", alert.element,
        card("", h("div.row.spread", measured, h("div.row", field("Replay", time, ".inline"), more))),
        grid,
        card("", h("div.row.spread", h("h2", "The true cost along each path"), legend), chart.element,
          h("p.note", "The cost has one dimension for each parameter, and a plane shows two. Where a path leaves its plane, the colour under it is not its cost.")))),
  );
  return () => forms.data.refresh();
}
