// The choice of data, with whatever more a table or a set of points needs. Each table keeps its own choices.

import { alertIn } from "../alerts.js";
import { catalog, packed, refreshCatalog } from "../catalog.js";
import { ask } from "../connection.js";
import { button, field, fileButton, fill, h, offer, slider } from "../dom.js";
import { remembered } from "../memory.js";
import { count, whole } from "../words.js";

export const POINT_SETS = [
  ["circle", "Circle"],
  ["xor", "XOR"],
  ["spiral", "Spiral"],
  ["highams", "The Highams’ ten points"],
  ["hills", "Hills (regression)"],
  ["slope", "Slope (regression)"],
];
const TASKS = [
  ["", "as it looks"],
  ["classification", "classes"],
  ["regression", "a number"],
];
const ABOUT_OPTIONS = "The options named here are those of fastmlp train. On this page, untick a column to drop it.";
const ROW_NOUNS = { pictures: "picture", table: "row", points: "point" };

/** With `plane`, pictures are not offered, and a table gives two of its columns. `first` is the key to start on. */
export function dataForm(panel, onchange, { pointSets = [], plane = false, first } = {}) {
  const kept = remembered(`${panel.id} data`, { key: first, noise: 0.02, tables: {} });
  const alert = alertIn(panel);
  const sources = h("select", { onchange: () => show(sources.value) });
  const fields = h("div.fields");
  const summary = h("p.note.two-lines", { "data-test": "summary" });
  const notes = h("ul.notes", { "data-test": "notes" });
  const status = h("p.note.busy", { role: "status" });
  const source = (wanted) => catalog.sources.find(({ key }) => key === wanted);
  const hasNoise = () => kept.key !== "highams" && POINT_SETS.some(([name]) => name === kept.key);

  function choicesFor(table) {
    const usual = plane ? table.plane : { target: table.target, drop: table.drop };
    kept.tables[table.key] ??= structuredClone({ ...usual, task: "" });
    return kept.tables[table.key];
  }

  function tableFields(table) {
    const choices = choicesFor(table);
    const names = table.columns.map(({ name }) => name);
    const numeric = table.columns.filter(({ kind }) => kind === "number").map(({ name }) => name);
    const ticks = h("div.scrolls");
    const select = (options, holder, name) =>
      offer(h("select", { onchange: (event) => (holder[name] = event.target.value) }), options, holder[name]);
    const tick = (name) => {
      const toggle = (event) =>
        (choices.drop = event.target.checked ? choices.drop.filter((each) => each !== name) : [...choices.drop, name]);
      return h(
        "label",
        h("input", { type: "checkbox", checked: !choices.drop.includes(name), onchange: toggle }),
        name,
      );
    };
    const showTicks = () => fill(ticks, !plane && names.filter((name) => name !== choices.target).map(tick));
    const target = select(names, choices, "target");
    target.addEventListener("change", showTicks);
    showTicks();
    const inputs = plane
      ? ["Across", "Up"].map((label, axis) => field(label, select(numeric, choices.plane, axis), ".wide"))
      : h("details.ticks", h("summary", "Columns to learn from"), ticks);
    return [field("Predict", target, ".wide"), field("As", select(TASKS, choices, "task"), ".wide"), inputs];
  }

  /** Lists what the catalog has now, and chooses `wanted` if it is there. */
  function show(wanted = kept.key) {
    const listed = catalog.sources.filter((each) => !plane || each.plane).map(({ key, label }) => [key, label]);
    offer(sources, [...pointSets, ...listed], wanted ?? (pointSets.length ? undefined : ["own", "mnist"].find(source)));
    kept.key = sources.value;
    mnist.hidden = plane || catalog.sources.some(({ label }) => label.toLowerCase() === "mnist");
    const noise = slider(kept.noise, 0, 0.3, 0.02, () => (kept.noise = Number(noise.value)));
    const chosen = source(kept.key);
    fill(fields, chosen?.columns ? tableFields(chosen) : hasNoise() && field("Noise", noise, ".wide"));
    fields.hidden = !fields.childElementCount;
  }

  async function arrive(waiting, fetch) {
    status.textContent = waiting;
    const { key } = await fetch().finally(() => fill(status));
    await refreshCatalog();
    if (plane && !source(key).plane) {
      throw new Error(
        "this view needs two columns of numbers, and a third to predict. The Train view can use this table.",
      );
    }
    show(key);
    onchange();
  }

  /** Where a file can be read in several ways, each is a button. */
  const upload = alert.guard(
    (file, options = {}) =>
      arrive(`Reading ${file.name}…`, async () => ask("upload", { ...(await packed(file)), options })),
    (error, file) => (error.choices ?? []).map(([label, options]) => [label, () => upload(file, options)]),
  );
  const mnist = button(
    "Download MNIST (11 MB)",
    alert.guard(() => arrive("Downloading…", () => ask("download_mnist"))),
  );

  function value() {
    const chosen = source(kept.key);
    if (chosen?.columns) return { key: kept.key, ...choicesFor(chosen) };
    return hasNoise() ? { key: kept.key, noise: kept.noise } : { key: kept.key };
  }

  /** The reverse of `value`. */
  function set({ key, noise = kept.noise, ...choices }) {
    kept.noise = noise;
    if (source(key)?.columns) kept.tables[key] = structuredClone(choices);
    show(key);
  }

  /** Gives the facts about a choice of data, and sums them up. */
  async function describe(data) {
    const facts = await ask("describe", { data }).catch((error) => {
      summary.textContent = "Nothing to learn from yet.";
      fill(notes);
      throw error;
    });
    const held = facts.held ? `, and ${whole(facts.held)} more to validate on` : "";
    const target = facts.classes
      ? `${whole(facts.classes.length)} classes.`
      : `The target is a number${facts.kind === "table" ? ", standardised for the cost" : ""}.`;
    summary.textContent = `${count(facts.rows, ROW_NOUNS[facts.kind])} to learn from${held}. ${target}`;
    const namesOptions = facts.notes.some((note) => note.includes(" --"));
    fill(
      notes,
      [...facts.notes, ...(namesOptions ? [ABOUT_OPTIONS] : [])].map((note) => h("li", note)),
    );
    return facts;
  }

  const buttons = h("div.row", fileButton("Upload a table…", undefined, upload), mnist);
  const element = h(
    "div.card",
    { onchange: () => onchange() },
    field("Data", sources),
    fields,
    summary,
    notes,
    buttons,
    status,
  );
  show();
  return { element, show, value, set, describe, upload };
}
