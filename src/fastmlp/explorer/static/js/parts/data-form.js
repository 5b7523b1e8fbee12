// The choice of data, with whatever more a table or a set of points needs.

import { catalogue, packed, refreshCatalogue } from "../catalogue.js";
import { acceptDrops, button, field, fileButton, fill, h, offer } from "../dom.js";
import { ask } from "../line.js";
import { count, whole } from "../words.js";

export const POINT_SETS = [
  ["circle", "Circle"], ["xor", "XOR"], ["spiral", "Spiral"], ["highams", "The Highams’ ten points"],
  ["hills", "Hills (regression)"], ["slope", "Slope (regression)"],
];
export const BY_HAND = [["placed", "Classes placed by hand"], ["placed numbers", "Numbers placed by hand"]];
const TASKS = [["", "as it looks"], ["classification", "classes"], ["regression", "a number"]];

/** With `plane`, pictures are not offered, and a table gives two of its columns. */
export function dataForm(panel, alert, onchange, { pointSets = [], plane = false } = {}) {
  const [sources, target, task, across, up] = Array.from({ length: 5 }, () => h("select"));
  const noise = h("input", { type: "range", min: 0, max: 0.3, step: 0.02, value: 0.02 });
  const ticks = h("div.scrolls");
  const inputs = h("details.ticks", h("summary", "Columns to learn from"), ticks);
  const tableFields = [field("Predict", target), field("As", offer(task, TASKS)), plane ? [field("Across", across), field("Up", up)] : inputs];
  const [fields, noiseField, summary] = [h("div.fields"), field("Noise", noise, ".wide"), h("p.note")];
  const table = () => catalogue.sources.find((source) => source.key === sources.value && source.columns);
  const hasNoise = () => sources.value !== "highams" && POINT_SETS.some(([name]) => name === sources.value);

  function showFields() {
    const chosen = table();
    fill(fields, chosen ? tableFields : hasNoise() && noiseField).hidden = !fields.childElementCount;
    if (!chosen) return;
    offer(target, chosen.columns.map(({ name }) => name), chosen.target);
    const numeric = chosen.columns.filter(({ kind }) => kind === "number").map(({ name }) => name);
    [across, up].forEach((select, axis) => offer(select, numeric, chosen.axes[axis]));
    task.value = "";
    fill(ticks, !plane && chosen.columns.map(({ name }) => h("label", h("input", { type: "checkbox", value: name, checked: true }), name)));
    hideTarget();
  }

  const hideTarget = () => [...ticks.children].forEach((label) => (label.hidden = label.control.value === target.value));
  const dropped = () => [...ticks.querySelectorAll("input:not(:checked)")].map((input) => input.value);

  function refresh(wanted) {
    const old = sources.value;
    const listed = catalogue.sources.filter(({ columns }) => columns || !plane).map(({ key, label }) => [key, label]);
    offer(sources, [...pointSets, ...listed], wanted ?? (old || (pointSets.length ? undefined : ["own", "mnist"].find(has))));
    mnist.hidden = plane || catalogue.sources.some(({ label }) => label.toLowerCase() === "mnist");
    if (sources.value === old) return;
    showFields();
    onchange();
  }

  const has = (name) => catalogue.sources.some(({ key }) => key === name);
  const arrive = (waiting, fetch) => alert.guard(async (file) => {
    const before = summary.textContent;
    summary.textContent = waiting;
    const key = await fetch(file).finally(() => (summary.textContent = before));
    await refreshCatalogue();
    refresh(key);
    if (sources.value !== key) throw new Error("this table holds pictures, which the Train view can use");
  });
  const upload = arrive("Reading the table…", async (file) => (await ask("upload", await packed(file))).key);
  const mnist = button("Download MNIST (11 MB)", arrive("Downloading…", () => ask("download_mnist").then(() => "mnist")));

  function value() {
    if (table()) return { key: sources.value, target: target.value, task: task.value, drop: dropped(), plane: plane ? [across.value, up.value] : [] };
    return hasNoise() ? { key: sources.value, noise: Number(noise.value) } : { key: sources.value };
  }

  /** Gives the facts about a choice of data, and sums them up. */
  async function describe(data) {
    let facts;
    try {
      return (facts = await ask("describe", { data }));
    } finally {
      summarise(facts);
    }
  }

  function summarise(facts) {
    const held = facts?.held ? `, and ${whole(facts.held)} more to validate on` : "";
    const leftOut = facts?.left_out.slice(0, 6).map(([name, reason]) => `${name} (${reason})`).join(", ");
    const sentences = facts ? [
      `${count(facts.rows, { pictures: "picture", table: "row", points: "point" }[facts.kind])} to learn from${held}.`,
      facts.classes ? `${whole(facts.classes.length)} classes.` : `The target is a number${facts.kind === "table" ? ", standardised for the cost" : ""}.`,
      leftOut && `Left out: ${leftOut}${facts.left_out.length > 6 ? " and more" : ""}.`,
    ] : [];
    summary.textContent = [...sentences, ...(table()?.notes.slice(0, 3) ?? [])].join(" ").trim();
  }

  const element = h("div.card", { onchange }, field("Data", sources), fields, summary, h("div.row", fileButton("Upload a table…", undefined, upload), mnist));
  sources.addEventListener("change", showFields);
  target.addEventListener("change", hideTarget);
  acceptDrops(panel, upload);
  return { element, refresh, value, describe };
}
