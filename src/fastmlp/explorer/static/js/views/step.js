// Step: the next training step of a small network, stage by stage.

import { alertIn } from "../alerts.js";
import { ask } from "../connection.js";
import { button, card, clamp, field, fill, h, lede, numberInput } from "../dom.js";
import { remembered } from "../memory.js";
import { dataForm, POINT_SETS } from "../parts/data-form.js";
import { designForm } from "../parts/design-form.js";
import { PRESETS } from "../parts/presets.js";
import { runner } from "../parts/runner.js";
import { stepDiagram } from "../parts/step-diagram.js";
import { stagesOf } from "../parts/step-stages.js";
import { formulaLines, nudger, weightTables } from "../parts/step-weights.js";
import { coalesced } from "../turns.js";
import { whole } from "../words.js";

const FIRST_WEIGHT = { layer: 1, neuron: 0, input: 0 };
const DESIGNS = {
  highams: { ...PRESETS.highams, epochs: 10000 },
  points: { ...PRESETS.points, hidden: [3], optimizer: "sgd", rate: 0.03, batch_size: 1, epochs: 30 },
};

export function stepView(panel) {
  const kept = remembered("step", { stage: 0, row: 0, weight: FIRST_WEIGHT });
  const alert = alertIn(panel);
  const follow = () => training.follow();
  const forms = {
    data: dataForm(panel, follow, { pointSets: POINT_SETS, plane: true, first: "highams" }),
    design: designForm(panel, follow, { presets: DESIGNS, maxNeurons: 8, maxLayers: 4 }),
  };
  const diagram = stepDiagram();
  const check = nudger(alert.guard);
  const title = h("h2", { "data-test": "stage" });
  const progress = h("span.note");
  const text = h("p");
  const working = h("div.formula", { "data-test": "working" });
  const tables = h("div.row.top", { "data-test": "tables" });
  const rowChoice = numberInput(1, 1);
  const rowField = field("Row of the batch", rowChoice, ".inline");
  const back = button("Back", () => goTo(kept.stage - 1));
  const next = button("Next", advance, ".primary");
  let walk = null;
  let stages = [];

  const load = alert.guard(
    coalesced(async () => {
      walk = await ask("walk", { row: kept.row });
      kept.row = walk.row.place;
      const { layer, neuron, input } = kept.weight;
      if (walk.layers[layer]?.gradient[neuron]?.[input] === undefined) kept.weight = FIRST_WEIGHT;
      show();
    }),
  );
  const training = runner("step", panel, forms, { start: () => {}, draw: followRun });

  /** A walk needs the network to stand still. */
  function followRun(frame, isRunning) {
    walking.inert = isRunning || Boolean(frame.trouble?.is_failure);
    if (!walking.inert) load();
  }

  function show() {
    stages = stagesOf(walk, walk.row, kept.weight);
    kept.stage = clamp(kept.stage, 0, stages.length - 1);
    const stage = stages[kept.stage];
    const hasTables = stage.layer === undefined;
    title.textContent = stage.title;
    progress.textContent = `Step ${whole(walk.steps + 1)}, stage ${kept.stage + 1} of ${stages.length}`;
    text.textContent = stage.text;
    back.disabled = !kept.stage;
    next.textContent = stage === stages.at(-1) ? "Take this step" : "Next";
    rowField.hidden = walk.batch === 1;
    rowChoice.max = walk.batch;
    rowChoice.value = kept.row + 1;
    fill(working, formulaLines(stage.lines));
    fill(tables, hasTables && weightTables(walk, stage.kind === "update", kept.weight, chooseWeight));
    check.element.hidden = stage.kind !== "gradient";
    check.follow({ weight: kept.weight, network: walk.number, steps: walk.steps });
    diagram.show({ walk, row: walk.row, stage, weight: kept.weight });
  }

  function chooseWeight(weight) {
    kept.weight = weight;
    show();
    tables.querySelector("[aria-pressed=true]").focus();
  }

  function goTo(stage) {
    kept.stage = stage;
    if (walk) show();
  }

  function advance() {
    if (kept.stage !== stages.length - 1) return goTo(kept.stage + 1);
    kept.stage = 0;
    training.step();
  }

  rowChoice.addEventListener("change", () => {
    kept.row = Math.max(0, Math.round(rowChoice.value) - 1);
    load();
  });
  forms.data.element.classList.add("late");
  const walking = card(
    "",
    h("div.row.spread", h("div.stage-title", title, progress), h("div.row", rowField, back, next)),
    diagram.element,
    text,
    working,
    tables,
    check.element,
    h("p.note", "Every result is the engine’s own, rounded."),
  );
  walking.classList.add("follows-run");
  fill(
    panel,
    lede(
      "One step, slowly.",
      "Values flow forward to a cost, δ flows back, and each weight moves against its gradient. Run the network for a while, and look again.",
    ),
    h(
      "div.with-side.forms",
      h("div.stack", forms.data.element, forms.design.element),
      h("div.stack", walking, training.controls),
    ),
  );
  return { enter: training.enter, drop: forms.data.upload };
}
