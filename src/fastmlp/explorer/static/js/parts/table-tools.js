// For a table model: the importance of each column, and a row whose values can be edited, with its reasons.

import { remark } from "../alerts.js";
import { ask } from "../connection.js";
import { button, field, fill, h } from "../dom.js";
import { coalesced } from "../turns.js";
import { distinctFigures, figure, percent } from "../words.js";
import { spelled } from "./examples.js";

const MAX_BARS = 20;
const LONG_TEXT = 40; // letters

/** Entries are [label, value], and `full` is the size of a bar that fills its row. A negative one has its own colour. */
const bars = (entries, full, text) =>
  h(
    "div.bars",
    entries.map(([label, value]) => [
      h("span", label),
      h(value < 0 ? "i.negative" : "i", { "--share": `${(100 * Math.abs(value)) / full}%` }),
      h("span", text(value)),
    ]),
  );

/** `rows` names the model and the split. */
export function importanceCard(rows, classifies) {
  const note = h("p.note.busy", "Shuffling each column in turn…");
  const show = ({ rises }) => {
    const part = rises.length > MAX_BARS ? `, for the top ${MAX_BARS} of ${rises.length}` : "";
    note.before(
      bars(rises.slice(0, MAX_BARS), Math.max(...rises.map(([, rise]) => Math.abs(rise))) || 1, (rise) =>
        figure(rise, 2),
      ),
    );
    return `How much the ${classifies ? "log loss" : "mean squared error"} rises when that column alone is shuffled${part}. Columns that say the same thing can hide each other.`;
  };
  ask("importance", rows)
    .then(show, (error) => error.message)
    .then((text) => note.replaceWith(h("p.note", text)));
  return h("div.card", { "data-test": "importance" }, h("h2", "The importance of each column"), note);
}

function prediction({ number, interval, labels, shares }) {
  if (labels)
    return bars(
      labels.map((label, i) => [label, shares[i]]),
      1,
      percent,
    );
  const range = interval.lacking
    ? `It has no interval: ${interval.lacking}.`
    : `Its ${percent(interval.level, 0)} interval runs from ${distinctFigures([interval.low, interval.high], 4).join(" to ")}.`;
  return h("div.answer", h("b", figure(number, 5)), h("span.note", `is the prediction. ${range}`));
}

function reasonsPart({ texts, sizes, baseline, rest, of_class }) {
  const what = of_class === null ? "the prediction" : `the log odds of ${of_class}`;
  return [
    h("h2", "Its reasons"),
    bars(
      texts.map((text, i) => [text, sizes[i]]),
      Math.abs(sizes[0]),
      () => "",
    ),
    h(
      "p.note",
      `With ${figure(rest)} from the other columns and a baseline of ${figure(baseline, 5)}, they add up to ${what}.`,
    ),
  ];
}

/** `kept` has the `row` and its `changes`, which the editor keeps up to date. */
export function rowEditor(rows, kept) {
  const title = h("h2");
  const answer = h("div", { role: "status", "data-test": "what-if" });
  const reasons = h("div.stack.close", { "data-test": "reasons" });
  const fields = h("div.fields");
  const remarks = h("div.remarks", { role: "status", "data-test": "remarks" });

  const predict = coalesced(async () => {
    const reply = await ask("what_if", { ...rows, row: kept.row, changes: kept.changes }).catch((error) => ({ error }));
    [answer, reasons].forEach((element) => element.classList.toggle("stale", Boolean(reply.error)));
    fill(remarks, reply.error ? h("p.alert", reply.error.message) : reply.notes.map(remark));
    if (reply.error) return;
    fill(answer, prediction(reply));
    fill(reasons, reply.reasons && reasonsPart(reply.reasons));
  });

  /** A text column suggests its commonest values, and takes any other too. */
  function fieldFor({ name, value, levels }, index) {
    const list =
      levels.length > 0 &&
      h(
        "datalist",
        { id: `levels-${index}` },
        levels.map((level) => h("option", { value: level })),
      );
    const oninput = () => {
      kept.changes = kept.changes.filter(([changed]) => changed !== name);
      if (input.value !== value) kept.changes.push([name, input.value]);
      predict();
    };
    const input = h("input", {
      value: new Map(kept.changes).get(name) ?? value,
      list: list && list.id,
      placeholder: "missing",
      oninput,
    });
    return [field(name, input, value.length > LONG_TEXT ? ".wide" : ""), list];
  }

  async function open(row, changes = []) {
    Object.assign(kept, { row, changes });
    const form = await ask("row_form", { ...rows, row });
    if (row !== kept.row) return;
    title.textContent = `What if? A row whose true value is ${spelled(form.truth)}`;
    fill(fields, form.fields.map(fieldFor));
    await predict();
  }

  // What can change its height comes after the fields, so that they stay under the pointer.
  const element = h(
    "div.card",
    { tabindex: -1, "data-test": "editor" },
    h(
      "div.row.spread",
      title,
      button("Undo the edits", () => open(kept.row)),
    ),
    answer,
    h("div.scrolls.half", fields),
    remarks,
    reasons,
  );
  return { element, open };
}
