// The choices made in this tab. The browser keeps them for as long as it keeps the tab's key to the server.

const memory = JSON.parse(sessionStorage.getItem("choices")) ?? {};
const save = () => sessionStorage.setItem("choices", JSON.stringify(memory));

/** An object to change at will, which comes back after a reload. */
export const remembered = (name, initial) => (memory[name] ??= initial);

export function forgetChoices() {
  Object.keys(memory).forEach((name) => delete memory[name]);
}

addEventListener("pagehide", save);
document.addEventListener("visibilitychange", save);
