// The model as a file, and the Python that trains the same one.

import { button, h } from "../dom.js";
import { bytesOf } from "../pictures.js";

/** `fetch(withFile)` stops training, and gives { python, file } or nothing. */
export function takeaway(fetch) {
  const code = h("pre", { hidden: true, tabindex: 0, "aria-label": "Python", "data-test": "python" });
  const note = h("p.note", { role: "status" });

  async function download() {
    const { file } = (await fetch(true)) ?? {};
    if (!file) return;
    const href = URL.createObjectURL(new Blob([bytesOf(file)]));
    h("a", { href, download: "model.safetensors" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
    note.textContent = "Open it with fastmlp.load, or give it to fastmlp predict.";
  }

  async function copy() {
    const { python } = (await fetch(false)) ?? {};
    if (!python) return;
    Object.assign(code, { textContent: python, hidden: false });
    const copied = await navigator.clipboard.writeText(python).then(
      () => "Copied.",
      () => "Select and copy it.",
    );
    note.textContent = `${copied} It trains this very model, weight for weight.`;
  }

  const buttons = [button("Download the model", download), button("Copy the Python", copy)];
  const element = h(
    "div.card.late",
    h("div.row.spread", h("h2", "Take it with you"), h("div.row", buttons)),
    code,
    note,
  );
  const outdate = () => {
    code.hidden = true;
    note.textContent = "";
  };
  return { element, outdate };
}
