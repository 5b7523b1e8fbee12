// The line to Python. All that this tab makes on the server ends when the line closes.

const socket = new WebSocket(new URL("socket", location.href).href.replace(/^http/, "ws"));
const waiting = new Map();
const ready = new Promise((resolve) => ["open", "close"].forEach((name) => socket.addEventListener(name, resolve)));
const lost = () => new Error("the explorer is not answering");
let asked = 0;

socket.addEventListener("message", ({ data }) => {
  const { id, reply, error } = JSON.parse(data);
  const { resolve, reject } = waiting.get(id);
  waiting.delete(id);
  if (reply) resolve(reply);
  else reject(new Error(error));
});

socket.addEventListener("close", () => {
  document.getElementById("offline").hidden = false;
  waiting.forEach(({ reject }) => reject(lost()));
});

export async function ask(name, details = {}) {
  await ready;
  if (socket.readyState !== WebSocket.OPEN) throw lost();
  socket.send(JSON.stringify({ id: ++asked, ask: name, with: details }));
  return new Promise((resolve, reject) => waiting.set(asked, { resolve, reject }));
}

/** One call of `work` at a time. Calls that come meanwhile are merged into one more, so none piles up. */
export function coalesced(work) {
  let running = null;
  let wanted = false;
  const drain = async () => {
    try {
      while (wanted) {
        wanted = false;
        await work();
      }
    } finally {
      running = null;
    }
  };
  return () => {
    wanted = true;
    return (running ??= drain());
  };
}

/** Gives a function that runs each piece of work after those before it. */
export function inTurn() {
  let last = Promise.resolve();
  return (work) => (last = last.then(work, work));
}
