// Bars and lines over a row of named steps.
import { axes, canvas, legend, scale, stroke, text } from "./canvas.js";
import { h } from "./dom.js";

/** Each series is `{name, colour, values}`, with a value or null for each label. */
export function bars(description, labels, series) {
  const totals = labels.map((_, at) => series.reduce((sum, { values }) => sum + values[at], 0));
  return chart(description, labels, series, [0, 1.08 * Math.max(1, ...totals)], 1, (pen, x, y) => {
    const wide = Math.min(0.78 * (x(1) - x(0)), 70);
    labels.forEach((_, at) => {
      let below = 0;
      for (const { colour, values } of series) {
        pen.fillStyle = colour;
        pen.fillRect(x(at) - wide / 2, y(below), wide, y((below += values[at])) - y(below - values[at]));
      }
    });
  });
}

/** The scale always takes in `span`, so that a steady value does not look wild. */
export function lines(description, labels, series, span) {
  const known = [...span, ...series.flatMap(({ values }) => values).filter((value) => value !== null)];
  return chart(description, labels, series, [Math.min(...known), Math.max(...known)], 0, (pen, x, y) => {
    for (const { colour, values } of series) {
      const points = values.map((value, at) => (value === null ? null : [x(at), y(value)]));
      stroke(pen, points, colour, 2);
      pen.fillStyle = colour;
      for (const [px, py] of points.filter(Boolean)) pen.fillRect(px - 2, py - 2, 4, 4);
    }
  });
}

function chart(description, labels, series, span, leastStepY, plot) {
  const picture = canvas("chart", description, (pen, { width, height, em }) => {
    const x = scale(-0.5, labels.length - 0.5, 3.4 * em, width - 1.5 * em);
    const y = scale(...span, height - 1.8 * em, 0.7 * em);
    axes(pen, em, x, y, { alongX: false, leastStepY });
    const widest = Math.max(...labels.map((label) => pen.measureText(label).width));
    const every = Math.ceil((widest + (labels.length > 4 ? 1.5 * em : 0)) / (x(1) - x(0)));
    labels.forEach((label, at) => at % every || text(pen, label, x(at), y.fromPx + em));
    plot(pen, x, y);
  });
  const names = Object.fromEntries(series.map(({ name, colour }) => [name, colour]));
  return h("figure", picture.show(series), series.length > 1 && legend(names));
}
