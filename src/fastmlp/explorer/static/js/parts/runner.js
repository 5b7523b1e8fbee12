// Run, pause, step and reset a view's network, which lives in the server.

import { alertIn } from "../alerts.js";
import { ask } from "../connection.js";
import { button, field, h, offer } from "../dom.js";
import { remembered } from "../memory.js";
import { inTurn, sleep } from "../turns.js";
import { count, figure } from "../words.js";
import { progress } from "./progress.js";
import { takeaway } from "./takeaway.js";

const FRAME_MILLISECONDS = 90;
const MANY_ROWS = 10000; // fewer are learned in a blink at full speed
const PACES = [
  ["slow", "step by step"],
  ["gradual", "speeding up"],
  ["full", "full speed"],
];

/**
 * `display` has `start(session)` for another network, and `draw(frame)`. While the forms hold a choice that was
 * refused, the old network is kept but dimmed, and `display.drawRefused()` is called instead, if there is one.
 */
export function runner(view, panel, forms, display) {
  const kept = remembered(`${view} runner`, { pace: null, isRefused: false });
  const turn = inTurn();
  const refusal = alertIn(panel);
  const trouble = alertIn(panel);
  const shown = progress(display.chartHeight);
  const pace = offer(h("select", { onchange: () => (kept.pace = pace.value) }), PACES);
  const play = button("Run", () => (run ? pause() : start()), ".primary");
  const undoButton = button("Undo", () => restore("undo"));
  let session = null;
  let frame = null;
  let run = null;
  let hasEntered = false;

  function setRun(newRun) {
    run = newRun;
    play.textContent = run ? "Pause" : "Run";
  }

  function receive(newFrame) {
    if (newFrame.steps !== frame?.steps) taken.outdate();
    shown.add(newFrame);
    frame = newFrame;
    if (frame.trouble) announce(frame.trouble);
    draw();
  }

  function announce({ message, rate }) {
    const retry = () => {
      forms.design.set({ rate });
      start();
    };
    setRun(null);
    trouble.show(message, rate && [`Run with a rate of ${figure(rate)}`, retry], ["Reset", reset]);
  }

  function draw() {
    panel.querySelectorAll(".follows-run").forEach((element) => element.classList.toggle("stale", kept.isRefused));
    if (panel.hidden) return;
    shown.draw();
    if (frame) display.draw(frame, Boolean(run));
    if (kept.isRefused) display.drawRefused?.();
  }

  function present(reply) {
    if (reply.number !== session?.number) {
      frame = null;
      trouble.show();
      display.start(reply);
    }
    session = reply;
    pace.value = kept.pace ?? (session.facts.rows < MANY_ROWS ? "gradual" : "full");
    undoButton.disabled = !session.replaced;
    undoButton.title = session.replaced
      ? `Bring back the network that had taken ${count(session.replaced, "step")}`
      : "";
    forms.design.showSize(count(session.parameters, "parameter"));
    shown.restart(session.facts, session.measured);
    receive(session.frame);
  }

  /** The server keeps its network if the choices are that network's own, unless `fresh`. */
  const build = refusal.guard(
    async (fresh) => {
      const data = forms.data.value();
      forms.design.suit(data, await forms.data.describe(data));
      return ask("build", { view, data, design: forms.design.value().design, fresh });
    },
    () => (frame?.steps ? [["Go back to the trained network", () => restore("resume")]] : []),
  );

  /** Makes the network agree with the forms. Gives whether it does. */
  async function agree(fresh = false) {
    const reply = await build(fresh);
    kept.isRefused = !reply;
    if (reply) present(reply);
    else draw();
    if (!reply) pause();
    return Boolean(reply);
  }

  function setForms({ data, design, facts }) {
    forms.data.set(data);
    forms.design.suit(data, facts);
    forms.design.set(design);
  }

  /** Makes the forms agree with the network that this request gives. */
  function restore(request) {
    pause();
    return turn(trouble.guard(async () => setForms(await ask(request, { view })))).then(() => turn(() => agree()));
  }

  /** Gives the frame, or nothing if the request was refused. */
  async function send(request, details) {
    try {
      const reply = await ask(request, { view, ...details });
      if (reply.finished) setRun(null);
      receive(reply);
      return reply;
    } catch (error) {
      trouble.show(error.message);
    }
  }

  function pause() {
    if (!run) return;
    setRun(null);
    turn(() => send("pause"));
  }

  async function start() {
    const own = {};
    const advance = () => run === own && send("run", { pace: pace.value, epochs: forms.design.value().epochs });
    setRun(own);
    trouble.show();
    await turn(() => agree());
    while (run === own) {
      const next = sleep(FRAME_MILLISECONDS);
      const reply = await turn(advance);
      if (reply) await next;
      else if (run === own) setRun(null);
    }
  }

  function step() {
    setRun(null);
    return turn(async () => (await agree()) && send("step"));
  }

  function reset() {
    pause();
    return turn(() => agree(true));
  }

  /** After a reload the server still has the network, and knows whether it was running. */
  async function resume() {
    const reply = await ask("resume", { view });
    if (reply.frame) present(reply);
    if (reply.frame && !kept.isRefused) setForms(reply);
    if ((await agree()) && reply.running) start();
  }

  function enter() {
    forms.data.show();
    if (hasEntered) draw();
    else turn(resume);
    hasEntered = true;
  }

  const taken = takeaway(
    alertIn(panel).guard((with_file) => {
      pause();
      return turn(() => ask("takeaway", { view, with_file }));
    }),
  );
  undoButton.disabled = true;
  addEventListener("theme", draw);
  const buttons = h(
    "div.row",
    play,
    button("Step", step),
    button("Reset", reset),
    undoButton,
    field("Pace", pace, ".inline"),
  );
  const controls = h("div.card.controls", buttons, shown.figures);
  return {
    controls,
    charts: shown.charts,
    takeaway: taken.element,
    enter,
    draw,
    step,
    follow: () => turn(() => agree()),
  };
}
