// Run, pause, step and reset one network on the server, for the Train and Plane views.

import { button, field, h, offer } from "../dom.js";
import { ask, inTurn } from "../line.js";
import { count } from "../words.js";
import { presetFor, PRESETS } from "./design-form.js";
import { progress } from "./progress.js";
import { takeaway } from "./takeaway.js";

const FRAME_MILLISECONDS = 90;
const MANY_ROWS = 10000; // fewer are learned in a blink at full speed
const PACES = [["slow", "step by step"], ["gradual", "speeding up"], ["full", "full speed"]];
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** `view` has `data()` for the choice of data, `start(facts, sizes)` for a new network, and `draw(frame)`. */
export function runner(bench, panel, alert, forms, view) {
  const turn = inTurn();
  const shown = progress(view.chartHeight);
  const pace = offer(h("select"), PACES);
  let [run, frame, isReady, isLarge] = [null, null, false, null];

  const play = button("Run", () => (run ? pause() : start()), ".primary");
  const step = button("Step", () => request("step"));
  const resetButton = () => button("Reset", () => reset(false));
  const taken = takeaway(alert.guard(async (with_file) => {
    await pause();
    return turn(() => ask("takeaway", { bench, with_file }));
  }));

  function setState(newRun, ready = isReady) {
    [run, isReady] = [newRun, ready];
    play.textContent = run ? "Pause" : "Run";
    [play, step, ...taken.buttons].forEach((each) => (each.disabled = !ready));
  }

  function receive(reply) {
    if (reply.failure) {
      setState(null, false);
      return alert.show(reply.failure, resetButton());
    }
    if (reply.steps !== frame?.steps) taken.outdate();
    shown.add((frame = reply));
    draw();
  }

  function draw() {
    if (!frame || panel.hidden) return;
    shown.draw();
    view.draw(frame);
  }

  function request(name) {
    setState(null);
    return turn(alert.guard(async () => receive(await ask(name, { bench }))));
  }

  const pause = () => run && request("pause");

  async function start() {
    const own = {};
    setState(own);
    const advance = async () => {
      const reply = await ask("run", { bench, pace: pace.value, epochs: forms.design.value().epochs });
      receive(reply);
      return !reply.finished;
    };
    while (run === own) {
      const next = sleep(FRAME_MILLISECONDS);
      if (await turn(() => run === own && alert.guard(advance)())) await next;
      else if (run === own) setState(null);
    }
  }

  async function build() {
    const data = view.data();
    const facts = await forms.data.describe(data);
    forms.design.suit(facts, presetFor(PRESETS, data, facts));
    if (isLarge !== facts.rows >= MANY_ROWS) pace.value = (isLarge = facts.rows >= MANY_ROWS) ? "full" : "gradual";
    const built = await ask("build", { bench, data, design: forms.design.value().design });
    forms.design.showSize(count(built.parameters, "parameter"));
    shown.restart(facts, built.measured);
    view.start(facts, built.sizes);
    frame = null;
    setState(run, true); // Run may have been pressed meanwhile
    receive(built.frame);
    return true;
  }

  /** A new network from the forms. If the old one was running, so does the new, unless `carryOn` is false. */
  async function reset(carryOn = true) {
    const wasRunning = run && carryOn;
    pause();
    const isBuilt = await turn(alert.guard(build));
    panel.querySelectorAll(".follows-run").forEach((element) => element.classList.toggle("stale", !isBuilt));
    if (!isBuilt) {
      setState(null, false);
      forms.design.showSize("");
    } else if (wasRunning && !run) start();
    return isBuilt;
  }

  setState(null);
  addEventListener("theme", draw);
  [shown.figures, shown.charts].forEach((element) => element.classList.add("follows-run"));
  const controls = h("div.card", h("div.row.spread", h("div.row", play, step, resetButton(), field("Pace", pace, ".inline")), shown.figures));
  return { controls, charts: shown.charts, takeaway: taken.element, reset, draw };
}
