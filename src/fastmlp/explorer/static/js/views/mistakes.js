// Mistakes: where a model is wrong, and the examples behind each figure.

import { modelOptions } from "../catalogue.js";
import { planeChart } from "../charts.js";
import { colour } from "../colours.js";
import { alertBox, button, card, field, figures, fill, h, key, lede, offer } from "../dom.js";
import { ask, coalesced, inTurn } from "../line.js";
import { confusionMatrix } from "../parts/matrix.js";
import { importanceCard, rowEditor } from "../parts/table-tools.js";
import { paint, pictureCanvas, strokeLine } from "../pictures.js";
import { count, figure, fixed, percent, whole } from "../words.js";

const spelled = (value) => (typeof value === "string" ? value : figure(value, 5));

function gallery({ examples }) {
  return h("div.gallery", examples.map(({ picture, truth, predicted, share }) =>
    h("figure", { title: `True ${truth}, predicted ${predicted} with ${percent(share, 0)}` },
      paint(pictureCanvas(`True ${truth}, predicted ${predicted}`), picture),
      h("figcaption", truth === predicted ? percent(share, 0) : `${truth} as ${predicted}`))));
}

function listing({ examples, columns }, onedit) {
  const cells = (tag, texts) => texts.map((text) => h(tag, { title: text }, text));
  return h("table.listing",
    h("thead", h("tr", h("th", h("span.unseen", "Edit")), cells("th", ["true", "predicted", ...columns]))),
    h("tbody", examples.map((each) =>
      h("tr", h("td", button("Edit", () => onedit(each.row))), cells("td", [spelled(each.truth), spelled(each.predicted), ...each.cells])))));
}

function scatter({ rows, truth, predicted }, onedit) {
  const [low, high] = [Math.min(...truth, ...predicted), Math.max(...truth, ...predicted)];
  const ends = [low - 0.04 * (high - low || 1), high + 0.04 * (high - low || 1)];
  const draw = (context, at) => {
    strokeLine(context, at(ends[0], ends[0]), at(ends[1], ends[1]), colour("muted"), 1, 1);
    Object.assign(context, { fillStyle: colour("positive"), globalAlpha: 0.5 });
    truth.forEach((value, i) => {
      context.beginPath();
      context.arc(...at(value, predicted[i]), 3, 0, 2 * Math.PI);
      context.fill();
    });
  };
  const onpick = (x, y) => {
    const distances = truth.map((value, i) => Math.hypot(value - x, predicted[i] - y));
    onedit(rows[distances.indexOf(Math.min(...distances))]);
  };
  const chart = planeChart("Predicted against true values", draw, { onpick, tallest: 470 });
  chart.frame([...ends, ...ends], ["true", "predicted"]);
  return chart.element;
}

export function mistakesView(panel) {
  const alert = alertBox();
  const [scores, source, body] = [h("dl.figures", { "data-test": "scores" }), h("p.note"), h("div.stack")];

  const update = alert.guard(coalesced(async () => {
    const model = models.value;
    [scores, source, body].forEach((element) => fill(element));
    const review = await ask("review", { model });
    const { rows, accuracy, log_loss, rmse, r2 } = review.scores;
    const own = review.classes ? [["Accuracy", percent(accuracy, 2)], ["Log loss", figure(log_loss)]] : [["RMSE", figure(rmse, 4)], ["R²", fixed(r2, 3)]];
    figures(scores, [["Rows", whole(rows)], ...own]);
    source.textContent = `Tried on ${review.rows_label}.${review.unknown ? ` ${count(review.unknown, "row")} of a class that the model does not know count as wrong.` : ""}`;
    await showReview(model, review);
  }));
  const models = h("select", { onchange: () => update() });

  async function showReview(model, review) {
    const [title, examples] = [h("h2"), h("div.scrolls.tall", { tabindex: 0, role: "group", "aria-label": "Examples", "data-test": "examples" })];
    const editor = review.is_table && rowEditor(model);
    const edit = (row) => editor.open(row).then(() => editor.element.focus());

    const turn = inTurn(); // or a slow answer would replace a later choice
    async function open(cell) {
      const found = await turn(() => ask("examples", { model, cell }));
      const part = found.count > found.examples.length ? `${found.examples.length} of ${whole(found.count)}` : whole(found.count);
      const [truth, predicted] = cell?.map((place) => review.classes[place]) ?? [];
      title.textContent = `${cell ? `True ${truth}, predicted ${predicted}` : review.classes ? "The surest mistakes" : "The largest errors"}: ${part}`;
      fill(examples, !found.count ? h("p.note", "There are none.") : editor ? listing(found, edit) : gallery(found));
      return found.examples[0]?.row ?? 0;
    }

    const some = review.shown?.length < review.classes?.length ? ` These ${review.shown.length} of ${whole(review.classes.length)} classes have the most mistakes.` : "";
    const overview = review.classes
      ? card("Confusion matrix", h("div.scrolls", confusionMatrix(review, alert.guard(open))), key(["positive", "right"], ["negative", "wrong"]), h("p.note", `Choose a cell to see its examples.${some}`))
      : card("Predicted against true", scatter(review, edit), h("p.note", "A perfect model would put every row on the line. Choose a point to edit its row."));
    fill(body, h("div.columns", overview, card("", title, examples)), editor && h("div.columns", importanceCard(model, review.classes), editor.element));
    const worst = await open(null);
    if (editor) await editor.open(worst);
  }

  fill(
    panel,
    lede("Look at what goes wrong.", "A score says how often a model errs. The examples say why."),
    card("", h("div.row.spread", h("div", field("Model", models, ".inline"), source), scores)),
    alert.element,
    body,
  );

  let hadTrained = false;
  return () => {
    const hasTrained = modelOptions().some(([name]) => name === "trained");
    offer(models, modelOptions(), hasTrained && !hadTrained ? "trained" : undefined);
    hadTrained = hasTrained;
    update();
  };
}
