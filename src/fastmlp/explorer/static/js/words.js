// Numbers and names as text.

const withMinus = (text) => text.replace(/-/g, "−");

export const whole = (value) => value.toLocaleString("en-US");
export const fixed = (value, places = 2) => withMinus(value.toFixed(places).replace(/^-(0\.0*)$/, "$1"));
export const percent = (share, places = 1) => `${fixed(100 * share, places)}%`;
export const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

/** With `digits` significant digits, at any size. */
export function figure(value, digits = 3) {
  if (value === null) return "∞";
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e9)) return withMinus(value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e"));
  const rounding = size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return withMinus((value || 0).toLocaleString("en-US", rounding)); // −0 is shown as 0
}

/** The figures of some values, with as many digits as it takes to tell them apart. */
export function distinctFigures(values, fewest = 3) {
  const sorted = values.toSorted((a, b) => a - b);
  const gaps = sorted.slice(1).map((value, i) => Math.max(Math.abs(value), Math.abs(sorted[i])) / (value - sorted[i]));
  const needed = Math.ceil(Math.log10(Math.max(1, ...gaps.filter(Number.isFinite)))) + 2;
  return values.map((value) => figure(value, Math.min(15, Math.max(fewest, needed))));
}

/** A negative factor or term gets brackets. */
export const bracketed = (text) => (text.startsWith("−") ? `(${text})` : text);

const sharedStart = (a, b) => [...a, null].findIndex((letter, i) => letter !== b[i]);

/** Its start, and the place at which it parts from the likest of the `others`. Names are lists of letters. */
function shortened(letters, others, most) {
  if (letters.length <= most) return letters.join("");
  const shared = Math.max(0, ...others.map((other) => sharedStart(letters, other)));
  if (shared < most - 1) return `${letters.slice(0, most - 1).join("")}…`;
  const head = Math.floor(most / 4);
  const length = most - head - 1;
  const from = Math.min(shared - 2, letters.length - length);
  const ending = from + length < letters.length ? "…" : "";
  return `${letters.slice(0, head).join("")}…${letters.slice(from, from + length).join("")}${ending}`;
}

/** Names of about `most` letters, or as many more as it takes to tell them apart. */
export function shortNames(names, most) {
  const spelled = names.map((name) => [...name]);
  const short = spelled.map((letters, place) => shortened(letters, spelled.toSpliced(place, 1), most));
  return new Set(short).size < new Set(names).size ? shortNames(names, most + 4) : short;
}

const NAMES = {
  relu: "ReLU",
  leaky_relu: "leaky ReLU",
  selu: "SELU",
  silu: "SiLU",
  cross_entropy: "cross-entropy",
  huber: "Huber",
  sgd: "SGD",
  nesterov: "Nesterov",
  adam: "Adam",
  adamw: "AdamW",
};
export const named = (name) => NAMES[name] ?? name;
