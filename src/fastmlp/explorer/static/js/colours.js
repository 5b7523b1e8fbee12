// The theme, and its colours for canvases.

const root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const cached = new Map();

function setTheme(theme) {
  root.dataset.theme = theme;
  document.getElementById("theme").textContent = theme === "dark" ? "Light theme" : "Dark theme";
  cached.clear();
  dispatchEvent(new Event("theme"));
}

export function followTheme() {
  const follow = () => setTheme(localStorage.getItem("theme") ?? (prefersDark.matches ? "dark" : "light"));
  follow();
  prefersDark.addEventListener("change", follow);
  document.getElementById("theme").addEventListener("click", () => {
    localStorage.setItem("theme", root.dataset.theme === "dark" ? "light" : "dark");
    follow();
  });
}

const once = (name, make) => cached.get(name) ?? cached.set(name, make()).get(name);
const channels = (hex) => [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));

export const colour = (name) => once(name, () => getComputedStyle(root).getPropertyValue(`--${name}`).trim());

/** 256 colours through the stops, which are CSS variables' names or "#rrggbb". `place` maps a level to 0…1. */
function ramp(stops, place = (level) => level / 255) {
  const ends = stops.map((stop) => channels(stop.startsWith("#") ? stop : colour(stop)));
  return Array.from({ length: 256 }, (_, level) => {
    const along = place(level) * (ends.length - 1);
    const first = Math.min(Math.floor(along), ends.length - 2);
    return ends[first].map((value, channel) =>
      Math.round(value + (along - first) * (ends[first + 1][channel] - value)),
    );
  });
}

const VIRIDIS = ["#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725"];

export const ramps = {
  grey: () => once("grey ramp", () => ramp(["#000000", "#ffffff"])),
  signed: () => once("signed ramp", () => ramp(["negative", "zero", "positive"])),
  lit: () => once("lit ramp", () => ramp(["negative", "line", "text"])),
  cost: () => once("cost ramp", () => ramp(VIRIDIS, (level) => (level >> 4) / 15)),
  ofClass: (place) =>
    once(`class ramp ${place}`, () => ramp(["card", `class-${place}`], (level) => 0.06 + level / 640)),
};

export const css = (rgb) => `rgb(${rgb.join(" ")})`;
export const signColour = (weight) => colour(weight > 0 ? "positive" : "negative");
