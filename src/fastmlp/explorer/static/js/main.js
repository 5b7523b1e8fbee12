// The tabs. A view is built when it is first opened, and keeps its state after that.

import { catalogue, refreshCatalogue } from "./catalogue.js";
import { followTheme } from "./colours.js";
import { ARROWS, fill, h } from "./dom.js";
import { descentView } from "./views/descent.js";
import { mistakesView } from "./views/mistakes.js";
import { planeView } from "./views/plane.js";
import { readView } from "./views/read.js";
import { trainView } from "./views/train.js";

const BUILDERS = { Read: readView, Train: trainView, Plane: planeView, Descent: descentView, Mistakes: mistakesView };

const views = Object.entries(BUILDERS).map(([title, build]) => {
  const name = title.toLowerCase();
  const onclick = () => (location.hash = name);
  const tab = h("button", { role: "tab", id: `${name}-tab`, "aria-controls": `${name}-view`, onclick }, title);
  const panel = h("section", { role: "tabpanel", id: `${name}-view`, "aria-labelledby": tab.id, hidden: true });
  return { name, build, tab, panel };
});

async function open() {
  await refreshCatalogue();
  const chosen = views.find(({ name }) => `#${name}` === location.hash) ?? views.find(({ name }) => name === catalogue.first_view);
  for (const { tab, panel } of views) {
    panel.hidden = tab !== chosen.tab;
    tab.setAttribute("aria-selected", !panel.hidden);
    tab.tabIndex = panel.hidden ? -1 : 0;
  }
  (chosen.enter ??= chosen.build(chosen.panel))();
}

function moveByArrow(event) {
  const [step] = ARROWS[event.key] ?? [];
  if (!step) return;
  const { tab } = views.at((views.findIndex((view) => view.tab === event.target) + step) % views.length);
  tab.focus();
  tab.click();
}

followTheme();
fill(document.querySelector("nav"), views.map(({ tab }) => tab)).addEventListener("keydown", moveByArrow);
fill(document.querySelector("main"), views.map(({ panel }) => panel));
addEventListener("hashchange", open);
// A file that misses its target would replace the page, and end its training.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
open();
