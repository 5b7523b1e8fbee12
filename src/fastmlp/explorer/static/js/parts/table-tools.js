// For a table model: the importance of each column, and a row whose values can be edited.

import { alertBox, button, field, fill, h } from "../dom.js";
import { ask, coalesced } from "../line.js";
import { figure, percent } from "../words.js";

const MOST_BARS = 20;

/** Entries are [label, value], and `full` is the value of a bar that fills its row. */
const bars = (entries, full, text) =>
  h("div.bars", entries.map(([label, value]) => [
    h("span", { title: label }, label),
    h("i", { "--share": percent(Math.max(0, value / full)) }),
    h("span", text(value)),
  ]));

export function importanceCard(model, classifies) {
  const note = h("p.note", "Shuffling each column in turn…");
  const element = h("div.card", { "data-test": "importance" }, h("h2", "The importance of each column"), note);
  ask("importance", { model }).then(({ rises }) => {
    note.before(bars(rises.slice(0, MOST_BARS), rises[0][1] || 1, (rise) => figure(rise, 2)));
    note.textContent = `How much the ${classifies ? "log loss" : "RMSE"} rises when that column alone is shuffled` +
      `${rises.length > MOST_BARS ? `, for the top ${MOST_BARS} of ${rises.length}` : ""}. Columns that say the same thing can hide each other.`;
  }, (error) => (note.textContent = error.message));
  return element;
}

export function rowEditor(model) {
  const alert = alertBox();
  const [title, answer, fields] = [h("h2"), h("div", { role: "status", "data-test": "what-if" }), h("div.fields")];
  let [row, inputs] = [0, []];

  const predict = alert.guard(coalesced(async () => {
    const changes = inputs.filter(({ value, input }) => input.value !== value).map(({ name, input }) => [name, input.value]);
    answer.classList.add("stale");
    const { number, labels, shares } = await ask("what_if", { model, row, changes });
    answer.classList.remove("stale");
    if (labels) fill(answer, bars(labels.map((label, i) => [label, shares[i]]), 1, percent));
    else fill(answer, h("div.answer", h("b", figure(number, 5)), h("span.note", "is the prediction")));
  }));

  /** A text column suggests its commonest values, and takes any other too. */
  function inputFor({ name, kind, value, levels }, index) {
    const list = kind === "text" && h("datalist", { id: `levels-${index}` }, levels.map((level) => h("option", { value: level })));
    const input = h("input", { value, list: list && list.id, placeholder: "missing", oninput: () => predict() });
    return { name, value: input.value, input, list };
  }

  const open = alert.guard(async (wanted) => {
    const form = await ask("row_form", { model, row: wanted });
    [row, inputs] = [wanted, form.fields.map(inputFor)];
    title.textContent = `What if? A row whose true value is ${typeof form.truth === "number" ? figure(form.truth, 5) : form.truth}`;
    fill(fields, inputs.map(({ name, input, list }) => [field(name, input), list]));
    await predict();
  });

  const element = h("div.card", { tabindex: -1, "data-test": "editor" },
    h("div.row.spread", title, button("Undo the edits", () => open(row))), answer, alert.element, h("div.scrolls.tall", fields));
  return { element, open };
}
