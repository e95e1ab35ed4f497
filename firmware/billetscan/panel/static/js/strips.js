// A billet from head end to tail: one strip for each corner, with its flaws.
import { ACCENT, BAD, INK, WARN, canvas, legend, raster, scale, stroke, text, ticks } from "./canvas.js";
import { NO_RETURN, css, depthColour, ramp } from "./colours.js";
import { h } from "./dom.js";

const RANGE_MM = 1;
const UNPICTURED = [226, 231, 238];
const LEVEL = 128;
const MARK_COLOURS = { uninspected: WARN, test: ACCENT };

/** `show({spanMm, lengthMm, isPassing, marks, relief})`, where `relief` is the answer of /api/map, if any. */
export function strips(heads, withRelief) {
  const picture = canvas("strips", "Map of the billet", (...given) => paint(heads, ...given));
  picture.style.setProperty("--heads", heads.length);
  const marks = { Flaw: BAD, Uninspected: WARN };
  const key = withRelief
    ? legend(
        { ...marks, "Test mark": ACCENT, "No return": css(NO_RETURN), "Not pictured": css(UNPICTURED) },
        ramp(RANGE_MM),
      )
    : legend(marks);
  return Object.assign(h("figure", picture, key), { show: picture.show });
}

function paint(heads, pen, { width, height, em }, { spanMm, lengthMm, isPassing, marks, relief }) {
  const left = Math.min(width / 4, Math.max(...heads.map(({ name }) => pen.measureText(name).width))) + em;
  // Where the PLC saw steel before any head did, a billet starts below 0.
  const fromMm = Math.min(0, ...marks.map(({ start_mm }) => start_mm));
  const x = scale(
    fromMm,
    Math.max(fromMm + spanMm, ...marks.map(({ end_mm }) => end_mm)),
    left,
    width - 1.5 * em,
  );
  const pitch = (height - 2.4 * em) / heads.length,
    tall = pitch - 0.9 * em;
  const placed = (valueMm) => x(Math.min(Math.max(valueMm, x.low), x.high));
  heads.forEach((head, at) => {
    const top = 0.9 * em + at * pitch;
    const reachMm = isPassing ? lengthMm - head.offset_mm : lengthMm;
    text(pen, head.name, left - em / 2, top + tall / 2, "right", INK);
    pen.fillStyle = "#f5f7fa";
    pen.fillRect(left, top, x.toPx - left, tall);
    pen.fillStyle = css(UNPICTURED);
    pen.fillRect(left, top, placed(reachMm) - left, tall);
    if (relief) paintRelief(pen, relief, head.name, reachMm, x, top, tall);
    for (const mark of marks.filter((each) => each.head === head.name)) {
      paintMark(pen, em, mark, placed(mark.start_mm), placed(mark.end_mm), top, tall);
    }
    if (isPassing)
      stroke(
        pen,
        [
          [placed(reachMm), top - 2],
          [placed(reachMm), top + tall + 2],
        ],
        INK,
        2,
      );
  });
  for (const valueMm of ticks(x, 6 * em)) text(pen, `${valueMm / 1000} m`, x(valueMm), height - 1.2 * em);
}

function paintRelief(pen, { strips, lanes, cell_mm, step_mm }, name, reachMm, x, top, tall) {
  const cells = atob(strips[name] ?? "");
  const columns = Math.min(cells.length / lanes, Math.floor(reachMm / cell_mm));
  if (columns < 1) return;
  const palette = Array.from({ length: 256 }, (_, shade) => depthColour((LEVEL - shade) * step_mm, RANGE_MM));
  palette.splice(0, 2, UNPICTURED, NO_RETURN);
  const colourOf = (column, lane) => palette[cells.charCodeAt(column * lanes + lane)];
  raster(pen, columns, lanes, colourOf, [x(0), top, x(columns * cell_mm) - x(0), tall]);
}

/** A flaw has a pointer and an uninspected stretch is hatched, so that neither rests on colour. */
function paintMark(pen, em, { kind }, fromPx, toPx, top, tall) {
  const wide = Math.max(toPx - fromPx, 3),
    middle = (fromPx + toPx) / 2,
    left = middle - wide / 2;
  const colour = MARK_COLOURS[kind] ?? BAD;
  pen.save();
  pen.fillStyle = colour;
  if (kind === "uninspected") {
    pen.beginPath();
    pen.rect(left, top, wide, tall);
    pen.fill();
    pen.clip();
    for (let px = left - tall; px < left + wide; px += 9)
      stroke(
        pen,
        [
          [px, top + tall],
          [px + tall, top],
        ],
        "#7a4d00",
      );
  } else {
    pen.fill(new Path2D(`M${middle} ${top}l${-em / 2} ${-0.75 * em}h${em}z`));
    pen.fillRect(left, top, wide, 3);
    pen.globalAlpha = wide > 6 ? 0.3 : 0.9;
    pen.fillRect(left, top, wide, tall);
  }
  pen.restore();
}
