// Sharp canvases that follow their size, with axes and legends.
import { h } from "./dom.js";

export const INK = "#17212e",
  QUIET = "#5a6778",
  RULE = "#e3e8ef",
  ACCENT = "#2563c9";
export const GOOD = "#3d9b6d",
  BAD = "#c62d2d",
  WARN = "#e9a426";

/** Its `show(data)` paints, and so does a change of size. `paint(pen, size, data)` works in CSS pixels. */
export function canvas(kind, description, paint) {
  const element = h(`canvas.${kind}`, { role: "img", ariaLabel: description });
  let shown;
  element.show = (data = shown) => {
    shown = data;
    const { clientWidth: width, clientHeight: height } = element;
    if (shown === undefined || !width) return element;
    Object.assign(element, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = element.getContext("2d"),
      style = getComputedStyle(element);
    const em = 0.78 * parseFloat(style.fontSize);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `${em}px ${style.fontFamily}`;
    pen.textBaseline = "middle";
    paint(pen, { width, height, em }, shown);
    return element;
  };
  new ResizeObserver(() => element.show()).observe(element);
  return element;
}

/** Maps values from `low` to `high` onto pixels. */
export function scale(low, high, fromPx, toPx) {
  const place = (value) => fromPx + ((value - low) / (high - low)) * (toPx - fromPx);
  const valueAt = (px) => low + ((px - fromPx) / (toPx - fromPx)) * (high - low);
  return Object.assign(place, { low, high, fromPx, toPx, valueAt });
}

/** Round values on a scale, at least `spacingPx` apart. */
export function ticks({ low, high, fromPx, toPx }, spacingPx, leastStep = 0) {
  const rough = Math.max(((high - low) * spacingPx) / Math.abs(toPx - fromPx), leastStep);
  const step = [1, 2, 5, 10]
    .map((factor) => factor * 10 ** Math.floor(Math.log10(rough)))
    .find((size) => size >= rough);
  const first = Math.ceil(low / step - 1e-9),
    count = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length: count }, (_, at) => Number(((first + at) * step).toPrecision(10)));
}

export function text(pen, content, x, y, align = "center", colour = QUIET) {
  Object.assign(pen, { textAlign: align, fillStyle: colour });
  pen.fillText(content, x, y);
}

/** A line through the points, broken where one is null. */
export function stroke(pen, points, colour, lineWidth = 1) {
  Object.assign(pen, { strokeStyle: colour, lineWidth, lineJoin: "round" });
  pen.beginPath();
  points.forEach((point, at) => point && (points[at - 1] ? pen.lineTo(...point) : pen.moveTo(...point)));
  pen.stroke();
}

export function axes(pen, em, x, y, { rule = RULE, ink = QUIET, alongX = true, leastStepY = 0 } = {}) {
  const bottom = Math.max(y.fromPx, y.toPx);
  for (const value of ticks(y, 2 * em, leastStepY)) {
    stroke(
      pen,
      [
        [x.fromPx, y(value)],
        [x.toPx, y(value)],
      ],
      rule,
    );
    text(pen, value, x.fromPx - em / 2, y(value), "right", ink);
  }
  for (const value of alongX ? ticks(x, 4.5 * em) : []) {
    stroke(
      pen,
      [
        [x(value), y.fromPx],
        [x(value), y.toPx],
      ],
      rule,
    );
    text(pen, value, x(value), bottom + em, "center", ink);
  }
}

/** Stretches a grid of cells over a rectangle. `colourOf(column, row)` gives red, green and blue. */
export function raster(pen, columns, rows, colourOf, rectangle) {
  const image = new ImageData(columns, rows),
    sheet = new OffscreenCanvas(columns, rows);
  image.data.fill(255);
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++)
      image.data.set(colourOf(column, row), 4 * (row * columns + column));
  }
  sheet.getContext("2d").putImageData(image, 0, 0);
  pen.drawImage(sheet, ...rectangle);
}

export function swatch(background, kind = "i") {
  const element = h(kind);
  element.style.background = background;
  return element;
}

export const legend = (entries, ...more) =>
  h(
    "div.legend",
    Object.entries(entries).map(([name, colour]) => h("span", swatch(colour), name)),
    more,
  );
