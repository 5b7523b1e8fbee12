// The views. One is built when it is first opened, and gives { enter(), drop(file) }. The second is optional.

import { catalog, refreshCatalog } from "./catalog.js";
import { followTheme } from "./colours.js";
import { ARROWS, fill, h } from "./dom.js";
import { descentView } from "./views/descent.js";
import { mistakesView } from "./views/mistakes.js";
import { planeView } from "./views/plane.js";
import { readView } from "./views/read.js";
import { stepView } from "./views/step.js";
import { trainView } from "./views/train.js";

const BUILDERS = {
  Read: readView,
  Train: trainView,
  Plane: planeView,
  Step: stepView,
  Descent: descentView,
  Mistakes: mistakesView,
};

const views = Object.entries(BUILDERS).map(([title, build]) => {
  const name = title.toLowerCase();
  const onclick = () => (location.hash = name);
  const tab = h("button", { role: "tab", id: `${name}-tab`, "aria-controls": `${name}-view`, onclick }, title);
  const panel = h("section", { role: "tabpanel", id: `${name}-view`, "aria-labelledby": tab.id, hidden: true });
  return { name, build, tab, panel };
});
const viewNamed = (wanted) => views.find(({ name }) => name === wanted);

async function open() {
  await refreshCatalog();
  const chosen = viewNamed(location.hash.slice(1)) ?? viewNamed(catalog.first_view);
  for (const { tab, panel } of views) {
    panel.hidden = tab !== chosen.tab;
    tab.setAttribute("aria-selected", !panel.hidden);
    tab.tabIndex = panel.hidden ? -1 : 0;
  }
  chosen.built ??= chosen.build(chosen.panel);
  chosen.built.enter();
  return chosen.built;
}

/** A file dropped anywhere goes to the open view, or else to the one that takes its kind. */
async function drop(event) {
  event.preventDefault();
  const [file] = event.dataTransfer.files;
  if (!file) return;
  let view = views.find(({ panel }) => !panel.hidden)?.built;
  if (!view?.drop) {
    history.pushState(null, "", file.type.startsWith("image/") ? "#read" : "#train");
    view = await open();
  }
  view.drop(file);
}

function moveByArrow(event) {
  const [step] = ARROWS[event.key] ?? [];
  if (!step) return;
  const { tab } = views.at((views.findIndex((view) => view.tab === event.target) + step) % views.length);
  tab.focus();
  tab.click();
}

followTheme();
fill(
  document.querySelector("nav"),
  views.map(({ tab }) => tab),
).addEventListener("keydown", moveByArrow);
fill(
  document.querySelector("main"),
  views.map(({ panel }) => panel),
);
addEventListener("hashchange", open);
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", drop);
open();
