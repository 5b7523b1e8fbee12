// What the browser keeps for this tab: its key to the server, and the choices made in it.

// Another run of the explorer may have the same port, but never the same path.
const PLACE = location.pathname;
const memory = JSON.parse(sessionStorage.getItem(PLACE)) ?? {};

export const saveMemory = () => sessionStorage.setItem(PLACE, JSON.stringify(memory));

/** An object to change at will, which comes back after a reload. */
export const remembered = (name, initial) => (memory[name] ??= initial);

export function forgetAll() {
  Object.keys(memory).forEach((name) => delete memory[name]);
}

addEventListener("pagehide", saveMemory);
document.addEventListener("visibilitychange", saveMemory);
