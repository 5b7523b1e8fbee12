// What went wrong. Alerts float over the page, so that they are always on the screen and move nothing.

import { button, h } from "./dom.js";

const capitalised = (message) => message.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));

/** One of the library's notes, which only stands out if it is a warning. */
export const remark = (text) => h(text.startsWith("Warning: ") ? "p.alert" : "p.note", text);

/** The alert for one kind of action. It stays until it is dismissed, or until that kind of action is taken again. */
export function alertIn(panel) {
  let box = null;

  function show(message, ...actions) {
    box?.remove();
    if (!message) return;
    const dismiss = h("button.quiet", { type: "button", "aria-label": "Dismiss", onclick: () => show() }, "×");
    box = h(
      "div.alert",
      { role: "alert" },
      h("span", capitalised(message)),
      actions.filter(Boolean).map((action) => button(...action)),
      dismiss,
    );
    const tray = panel.querySelector(".alerts") ?? panel.appendChild(h("div.alerts"));
    tray.append(box);
  }

  /** Gives a function that reports here instead of throwing. `remedies(error)` gives [label, action] pairs. */
  function guard(work, remedies = () => []) {
    return async (...values) => {
      try {
        const result = await work(...values);
        show();
        return result;
      } catch (error) {
        show(error.message, ...remedies(error, ...values));
      }
    };
  }
  return { show, guard };
}
