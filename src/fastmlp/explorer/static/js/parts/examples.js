// The rows behind a figure: pictures in a gallery, or a table's rows in a listing. They come a page at a time.

import { button, fill, h } from "../dom.js";
import { paint, pictureCanvas } from "../pictures.js";
import { inTurn } from "../turns.js";
import { figure, percent, whole } from "../words.js";

export const spelled = (value) => (typeof value === "string" ? value : figure(value, 5));
const cells = (tag, texts) => texts.map((text) => h(tag, { title: text }, text));

function tile({ row, picture, truth, predicted, share }, onopen) {
  const title = `True ${truth}, predicted ${predicted} with ${percent(share, 0)}. Open it in Read.`;
  return h(
    "button",
    { type: "button", title, onclick: () => onopen(row) },
    paint(pictureCanvas(title), picture),
    h("figcaption", truth === predicted ? percent(share, 0) : `${truth} as ${predicted}`),
  );
}

const listedRow = (example, onopen) =>
  h(
    "tr",
    h(
      "td",
      button("Open", () => onopen(example.row)),
    ),
    cells("td", [spelled(example.truth), spelled(example.predicted), ...example.cells]),
  );

/** `onopen(row)` follows a click on an example. `guard` reports what goes wrong. */
export function examplesCard(arePictures, onopen, guard) {
  const title = h("h2");
  const body = h("div.scrolls.tall", { tabindex: 0, role: "group", "aria-label": "Examples", "data-test": "examples" });
  const turn = inTurn();

  /** `fetch(start)` gives a page. The result is the first example's row. */
  const show = (heading, fetch) =>
    turn(async () => {
      const list = arePictures ? h("div.gallery") : h("tbody");
      const more = button(
        "Show more",
        guard(() => turn(async () => add(await fetch(list.childElementCount)))),
      );

      function add({ count, examples }) {
        list.append(...examples.map((example) => (arePictures ? tile : listedRow)(example, onopen)));
        more.hidden = list.childElementCount >= count;
        title.textContent = `${heading}: ${more.hidden ? "" : `${whole(list.childElementCount)} of `}${whole(count)}`;
      }

      const first = await fetch(0);
      const head = h(
        "thead",
        h("tr", h("th", h("span.unseen", "Open")), cells("th", ["true", "predicted", ...first.columns])),
      );
      add(first);
      fill(
        body,
        !first.count ? h("p.note", "There are none.") : arePictures ? list : h("table.listing", head, list),
        more,
      );
      body.scrollTop = 0;
      return first.examples[0]?.row;
    });
  return { element: h("div.card", title, body), show };
}
