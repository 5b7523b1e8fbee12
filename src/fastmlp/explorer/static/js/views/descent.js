// Descent: runs from the same first weights, each over the plane that shows its path best.

import { alertIn } from "../alerts.js";
import { curves } from "../charts.js";
import { ask } from "../connection.js";
import { button, card, field, fill, h, key, lede, slider } from "../dom.js";
import { remembered } from "../memory.js";
import { dataForm, POINT_SETS } from "../parts/data-form.js";
import { descentPanel, RUN_LINES } from "../parts/descent-panel.js";
import { designForm } from "../parts/design-form.js";
import { PRESETS, scaledRate, USUAL_RATES } from "../parts/presets.js";
import { coalesced } from "../turns.js";
import { count, figure } from "../words.js";

const PLAIN = { optimizer: "sgd", init: "scaled", epochs: 5 };
const DESIGNS = {
  points: {
    ...PRESETS.points,
    ...PLAIN,
    hidden: [4],
    epochs: 60,
    runs: [
      [0.3, 32],
      [1.5, 32],
      [0.3, 2],
    ],
  },
  highams: {
    ...PRESETS.highams,
    epochs: 5000,
    runs: [
      [0.25, 1],
      [2, 1],
      [2, 10],
    ],
  },
  pictures: {
    ...PRESETS.pictures,
    ...PLAIN,
    runs: [
      [0.02, 32],
      [0.2, 32],
      [0.02, 2],
    ],
  },
  table: {
    ...PRESETS.table,
    ...PLAIN,
    runs: [
      [0.01, 32],
      [0.1, 32],
      [0.01, 2],
    ],
  },
};

export function descentView(panel) {
  const kept = remembered("descent", { replay: 1, plans: {} });
  const grid = h("div.runs");
  const measured = h("p.note");
  const legend = h("div");
  const clock = h("span.note.clock");
  const chart = curves("The cost of each run in each epoch", RUN_LINES, { logarithmic: true, height: 200 });
  const time = slider(kept.replay, 0, 1, 0.005, replay);
  const more = button("Add a run", add);
  let plan = null; // { optimizer, runs } for this kind of data
  let runs = [];
  let epochs = 1;
  let dataKey = null;
  const moment = () => kept.replay * epochs;

  const update = alertIn(panel).guard(
    coalesced(async () => {
      const data = forms.data.value();
      const facts = await forms.data.describe(data).catch((error) => {
        forget();
        throw error;
      });
      suit(forms.design.suit(data, facts));
      const chosen = forms.design.value();
      epochs = chosen.epochs;
      if (dataKey && data.key !== dataKey) runs[0].element.scrollIntoView({ block: "nearest" }); // a phone has the forms last
      dataKey = data.key;
      followOptimizer(chosen.design.optimizer);
      const requestFor = ({ settings: { rate, batch_size } }) => ({
        data,
        design: { ...chosen.design, rate, batch_size },
        epochs,
      });
      const changed = runs.filter((run) => run.asked !== JSON.stringify(requestFor(run)));
      changed.forEach((run) => run.wait());
      for (const run of changed) {
        run.asked = JSON.stringify(requestFor(run));
        await ask("descend", requestFor(run)).then(run.show, (error) =>
          run.show(null, `Run ${run.settings.index + 1}: ${error.message}`),
        );
        compare();
      }
    }),
  );
  const forms = {
    data: dataForm(panel, update, { pointSets: POINT_SETS }),
    design: designForm(panel, update, { presets: DESIGNS, without: ["kind", "rate", "batch_size"] }),
  };

  function suit(preset) {
    const name = JSON.stringify(preset);
    kept.plans[name] ??= {
      optimizer: preset.optimizer,
      runs: preset.runs.map(([rate, batch_size], index) => ({ index, rate, batch_size })),
    };
    if (plan === kept.plans[name]) return;
    plan = kept.plans[name];
    arrange(plan.runs.map(panelFor));
  }

  /** A rate that suits SGD would throw Adam far off, so the rates keep only their ratios. */
  function followOptimizer(chosen) {
    if (chosen === plan.optimizer) return;
    const factor = USUAL_RATES[chosen] / USUAL_RATES[plan.optimizer];
    runs.forEach((run) => run.setRate(scaledRate(run.settings.rate, factor)));
    plan.optimizer = chosen;
  }

  function panelFor(settings) {
    return descentPanel(settings, moment, update, () => {
      arrange(runs.filter((run) => run.settings !== settings));
      more.focus();
      compare();
    });
  }

  function add() {
    const index = RUN_LINES.findIndex((_, place) => runs.every((run) => run.settings.index !== place));
    arrange([...runs, panelFor({ ...runs.at(-1).settings, index })]);
    update();
  }

  function arrange(newRuns) {
    runs = newRuns;
    plan.runs = runs.map((run) => run.settings);
    fill(
      grid,
      runs.map((run) => run.element),
    );
    runs.forEach((run) => (run.remove.disabled = runs.length === 1));
    more.disabled = runs.length === RUN_LINES.length;
  }

  function forget() {
    for (const run of runs) {
      run.asked = null;
      run.show(null);
    }
    compare();
  }

  function replay() {
    kept.replay = Number(time.value);
    clock.textContent = `epoch ${figure(moment())}`;
    runs.forEach((run) => run.replay());
  }

  function compare() {
    const done = runs.filter((run) => run.result());
    const lines = RUN_LINES.map((_, index) => done.find((run) => run.settings.index === index)?.result());
    chart.show(...uPlot.join(lines.map((line) => (line ? [line.epochs, line.costs] : [[], []]))));
    const entry = ({ settings: { index, rate, batch_size } }) => [
      RUN_LINES[index][0],
      `rate ${rate}, batch ${batch_size}`,
      index ? "dashed" : "solid",
    ];
    fill(legend, key(...done.map(entry)));
    const first = done[0]?.result();
    measured.textContent = first
      ? `Costs are measured on ${count(first.rows, "training row")}. Each map has its own scale.`
      : "";
    forms.design.showSize(first ? count(first.parameters, "parameter") : "");
    replay();
  }

  more.disabled = true;
  forms.data.element.classList.add("late");
  fill(
    panel,
    lede(
      "Follow gradient descent.",
      "A point of a map is one choice of all the weights, and its colour is the cost. From the white dot, each step moves downhill.",
    ),
    h(
      "div.with-side.forms",
      h("div.stack", forms.data.element, forms.design.element),
      h(
        "div.stack",
        h("div.card.sticky", h("div.row.spread", h("div.row", field("Replay", time, ".inline"), clock), more)),
        grid,
        card(
          "",
          h("div.row.spread", h("h2", "The true cost along each path"), legend),
          chart.element,
          measured,
          h(
            "p.note",
            "Each step measures the slope on a batch of rows. A larger rate takes longer steps; a smaller batch takes more, and noisier ones.",
          ),
          h(
            "p.note",
            "The cost has one dimension for each parameter, and a plane shows two. Where a path leaves its plane, the colour under it is not its cost.",
          ),
        ),
      ),
    ),
  );

  function enter() {
    forms.data.show();
    update();
  }
  return { enter, drop: forms.data.upload };
}
