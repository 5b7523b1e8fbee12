// Mistakes: where a model is wrong, and the examples behind each figure.

import { alertIn, remark } from "../alerts.js";
import { modelOptions } from "../catalog.js";
import { ask } from "../connection.js";
import { card, field, fill, h, key, lede, offer } from "../dom.js";
import { remembered } from "../memory.js";
import { examplesCard } from "../parts/examples.js";
import { confusionMatrix } from "../parts/matrix.js";
import { scatter } from "../parts/scatter.js";
import { scoreRow } from "../parts/scores.js";
import { importanceCard, rowEditor } from "../parts/table-tools.js";
import { thresholdCard } from "../parts/threshold.js";
import { coalesced } from "../turns.js";
import { whole } from "../words.js";
import { openInRead } from "./read.js";

export function mistakesView(panel) {
  // Each model has its own choices: { identity, split, threshold, cell, row, changes }.
  const kept = remembered("mistakes", { model: null, hadTrained: false, choices: {} });
  const alert = alertIn(panel);
  const models = h("select", { onchange: () => choose(models.value) });
  const source = h("p.note");
  const notes = h("div.remarks", { "data-test": "notes" });
  const scores = h("div.stack", { "data-test": "scores" });
  const saved = h("div.stack", { "data-test": "saved" });
  const body = h("div.stack");
  let facts = null;
  let parts = null; // of the body, for one model and split

  const update = alert.guard(
    coalesced(async () => {
      const { model } = kept;
      if (facts?.model !== model) await openModel(model);
      if (!facts.has_rows) return;
      const chosen = kept.choices[model];
      const review = await ask("review", { model, split: chosen.split, threshold: chosen.threshold });
      showScores(review, chosen);
      if (parts?.split !== review.split) parts = buildBody({ model, split: review.split }, review, chosen);
      await parts.show(review);
    }),
  );

  async function openModel(model) {
    [source, notes, scores, saved, body].forEach((element) => fill(element));
    parts = null;
    facts = { model, ...(await ask("open_review", { model })) };
    if (kept.choices[model]?.identity !== facts.identity) kept.choices[model] = { identity: facts.identity };
    source.textContent = facts.has_rows
      ? `Tried on ${facts.rows_label}. Each ± is a 95% margin.`
      : "To try this model on rows, start the explorer with --data.";
    fill(notes, facts.notes.map(remark));
    fill(
      saved,
      facts.saved.length > 0 && [
        h("h2", "The scores that were saved with the model"),
        facts.saved.map((each) => scoreRow(each, "On held-out rows")),
      ],
    );
  }

  function showScores(review, chosen) {
    const splits = Object.entries(review.scores);
    const chooser = (split) => {
      const onchange = () => {
        Object.assign(chosen, { split, row: undefined, changes: undefined });
        update();
      };
      return (
        splits.length > 1 && h("input", { type: "radio", name: "split", checked: split === review.split, onchange })
      );
    };
    const hadFocus = scores.contains(document.activeElement);
    fill(
      scores,
      splits.map(([split, own]) => scoreRow(own, "How does it do on these rows?", chooser(split))),
    );
    if (hadFocus) scores.querySelector(":checked").focus();
  }

  /** The parts that a new threshold changes are drawn by the result's `show`. */
  function buildBody(rows, first, chosen) {
    const editor = facts.is_table && rowEditor(rows, chosen);
    const edit = alert.guard((row) => editor.open(row).then(() => editor.element.focus()));
    const examples = examplesCard(facts.is_pictures, editor ? edit : (row) => openInRead(rows.model, row), alert.guard);
    const overview = h("div.card");
    const { classes } = facts;

    function showExamples() {
      const { cell, threshold } = chosen;
      const heading = cell
        ? `True ${classes[cell[0]]}, predicted ${classes[cell[1]]}`
        : classes
          ? "The surest mistakes"
          : "The largest errors";
      return examples.show(heading, (start) => ask("examples", { ...rows, threshold, cell, start }));
    }

    const openCell = alert.guard(async (cell) => {
      chosen.cell = cell;
      await showExamples();
      examples.element.scrollIntoView({ block: "nearest" });
    });

    function settle(threshold) {
      chosen.threshold = threshold;
      update();
    }

    async function show(review) {
      fill(overview, classes ? matrixPart(review, classes, chosen.cell, openCell) : scatterPart(review, edit));
      const worst = await showExamples();
      if (editor && review === first) await editor.open(chosen.row ?? worst ?? 0, chosen.changes);
    }

    fill(
      body,
      first.flagging && thresholdCard(first.flagging, first.scores[rows.split], settle),
      h("div.columns", overview, examples.element),
      editor && h("div.columns", editor.element, importanceCard(rows, classes)),
    );
    return { split: rows.split, show };
  }

  function choose(model) {
    kept.model = model;
    if (facts) facts.model = null;
    update();
  }

  fill(
    panel,
    lede("Look at what goes wrong.", "A score says how often a model errs. The examples say why."),
    card("", h("div.row", field("Model", models, ".inline"), source), notes, scores, saved),
    body,
  );

  /** A network that has just been trained is what the user came for. */
  function enter() {
    const options = modelOptions("mistakes");
    const hasTrained = options.some(([name]) => name === "trained");
    offer(models, options, hasTrained && !kept.hadTrained ? "trained" : kept.model);
    kept.hadTrained = hasTrained;
    choose(models.value);
  }
  return { enter };
}

function matrixPart(review, classes, cell, onopen) {
  const some =
    review.shown.length < classes.length
      ? ` These ${review.shown.length} of ${whole(classes.length)} classes have the most mistakes.`
      : "";
  return [
    h("h2", "Confusion matrix"),
    h("div.scrolls", confusionMatrix(review, classes, cell, onopen)),
    key(["positive", "right"], ["negative", "wrong"]),
    h("p.note", `Choose a cell to see its examples.${some}`),
  ];
}

const scatterPart = (review, onopen) => [
  h("h2", "Predicted against true"),
  scatter(review, onopen),
  h("p.note", "A perfect model would put every row on the line. Choose a point to open its row."),
];
