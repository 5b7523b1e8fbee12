// Numbers as text.

const withMinus = (text) => text.replace(/-/g, "−");

export const whole = (value) => value.toLocaleString("en-US");
export const fixed = (value, places = 2) => withMinus(value.toFixed(places).replace(/^-(0\.0*)$/, "$1"));
export const percent = (share, places = 1) => `${(100 * share).toFixed(places)}%`;
export const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

export function figure(value, digits = 3) {
  if (value === null) return "∞";
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e9)) return withMinus(value.toExponential(1).replace(".0e", "e"));
  const rounding = size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return withMinus((value || 0).toLocaleString("en-US", rounding)); // −0 is shown as 0
}

const NAMES = {
  relu: "ReLU", leaky_relu: "leaky ReLU", selu: "SELU", silu: "SiLU", cross_entropy: "cross-entropy", huber: "Huber",
  sgd: "SGD", nesterov: "Nesterov", adam: "Adam", adamw: "AdamW",
};
export const named = (name) => NAMES[name] ?? name;
