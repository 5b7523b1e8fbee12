// The connection to Python. The server keeps this tab's work under a key, so a new connection finds it again.

import { button, fill, h } from "./dom.js";
import { forgetAll, remembered, saveMemory } from "./memory.js";

const TAKEN_OVER = 4000; // the server's code for closing: a copy of this tab has connected
const RETRY_MILLISECONDS = 500;
const PATIENCE_MILLISECONDS = 400;
const bar = document.getElementById("waiting");
const banner = document.getElementById("offline");
const tab = remembered("tab", { key: "" });
const waiting = new Map();
let socket = null;
let asked = 0;
let barTimer = null;

function announce(...content) {
  fill(banner, content).hidden = !content.length;
}

function startAfresh() {
  forgetAll();
  location.reload();
}

function connect() {
  const address = new URL("socket", location.href);
  address.searchParams.set("tab", tab.key);
  const opening = new WebSocket(address.href.replace(/^http/, "ws"));
  opening.addEventListener("message", ({ data }) => {
    const message = JSON.parse(data);
    if (message.tab) greet(opening, message.tab);
    else settle(message);
  });
  opening.addEventListener("close", lose);
}

/** The server's first message is the tab's key. It is a new one if the old work is gone. */
function greet(opened, key) {
  const oldKey = tab.key;
  tab.key = key;
  saveMemory();
  socket = opened;
  if (oldKey && oldKey !== key)
    announce(h("span", "This tab was away too long, and its work is gone."), button("Start afresh", startAfresh));
  else announce();
  waiting.forEach(({ message }) => socket.send(message));
}

function lose({ code }) {
  socket = null;
  if (code === TAKEN_OVER) {
    announce(
      h("span", "This work is now open in another tab."),
      button("Use it here", () => location.reload()),
      button("Start afresh", startAfresh),
    );
    return;
  }
  announce(
    h(
      "span",
      "The explorer is not answering. While ",
      h("code", "fastmlp explore"),
      " runs, your work is safe, and the page keeps trying.",
    ),
  );
  setTimeout(connect, RETRY_MILLISECONDS);
}

/** The bar appears only if the wait goes on, as it does while an engine is first compiled. */
function showWaiting() {
  clearTimeout(barTimer);
  if (waiting.size) barTimer = setTimeout(() => (bar.hidden = false), PATIENCE_MILLISECONDS);
  else bar.hidden = true;
}

function settle({ id, reply, error, choices }) {
  const { resolve, reject } = waiting.get(id);
  waiting.delete(id);
  showWaiting();
  if (reply) resolve(reply);
  else reject(Object.assign(new Error(error), { choices }));
}

/** A request that a lost connection leaves unanswered is sent again on the next one. */
export function ask(name, details = {}) {
  asked += 1;
  const message = JSON.stringify({ id: asked, ask: name, with: details });
  socket?.send(message);
  const answered = new Promise((resolve, reject) => waiting.set(asked, { message, resolve, reject }));
  showWaiting();
  return answered;
}

connect();
