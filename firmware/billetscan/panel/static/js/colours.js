// The colour scale of relief. It darkens with depth, so that it also reads in grey.
import { swatch } from "./canvas.js";
import { h } from "./dom.js";

export const NO_RETURN = [19, 28, 40];
export const css = (colour) => `rgb(${colour.join(" ")})`;

// From raised by half the range, through level, to the full depth.
const STOPS = [
  [74, 134, 205],
  [147, 181, 220],
  [205, 212, 220],
  [244, 199, 120],
  [236, 133, 56],
  [198, 51, 45],
  [108, 14, 60],
];
const LEVEL_STOP = 2;

export function depthColour(depthMm, rangeMm) {
  const last = STOPS.length - 1;
  const place = Math.min(Math.max(LEVEL_STOP + ((last - LEVEL_STOP) * depthMm) / rangeMm, 0), last);
  const below = Math.min(Math.floor(place), last - 1);
  return STOPS[below].map((part, at) => part + (place - below) * (STOPS[below + 1][at] - part));
}

export function ramp(rangeMm) {
  const bar = swatch(`linear-gradient(to right, ${STOPS.map(css)})`, "i.ramp");
  return h("span", `${rangeMm / 2} mm raised`, bar, `${rangeMm} mm deep`);
}
