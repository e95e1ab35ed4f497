// One flaw: its depth map in mm, a cross-section that follows the pointer, and its review.
import { get } from "./api.js";
import { ACCENT, INK, axes, canvas, legend, raster, scale, stroke, text, ticks } from "./canvas.js";
import { change } from "./changes.js";
import { NO_RETURN, css, depthColour } from "./colours.js";
import { button, card, empty, facts, field, h } from "./dom.js";
import { depth, mm, sentence, words } from "./format.js";

export async function flawCard(billetId, flaw, ...below) {
  const title = `${words(flaw.kind)} at ${flaw.start_mm.toFixed(0)} mm · ${flaw.head}`;
  const sizes = {
    Depth: depth(flaw),
    "Deepest at": mm(flaw.deepest_at_mm, 0),
    Length: mm(flaw.end_mm - flaw.start_mm),
    Width: mm(flaw.width_mm),
    Across: mm(flaw.across_mm),
  };
  const pictures = await get(`billets/${billetId}/flaws/${flaw.id}`).then(
    ({ map }) => (map ? figures(map, flaw) : empty("The journal holds no heights of this flaw.")),
    (error) => empty(sentence(error.message)),
  );
  return card(title, facts(sizes), pictures, below);
}

/** `reviewed` is called once the box has the review, which is also written into `flaw`. */
export function reviewForm(billetId, flaw, reviewed) {
  const note = h("input", { value: flaw.note ?? "", maxLength: 500 });
  const choice = (name, isReal) => {
    const send = async () => {
      const opinion = { is_real: isReal, note: note.value };
      if (
        await change("PUT", `billets/${billetId}/flaws/${flaw.id}/review`, opinion, "The review is saved")
      ) {
        reviewed(Object.assign(flaw, opinion));
      }
    };
    return button(name, send, { ariaPressed: isReal !== null && flaw.is_real === isReal });
  };
  const noteField = Object.assign(field("Note", note), { className: "grow" });
  return h(
    "div.actions",
    noteField,
    choice("Real flaw", true),
    choice("False mark", false),
    choice("Undecided", null),
  );
}

function figures(map, flaw) {
  const rows = map.depth_mm,
    rangeMm = Math.max(1, Math.ceil(2 * flaw.depth_mm) / 2);
  const edges = (first, pitch, count) => [first - pitch / 2, first + pitch * (count - 0.5)];
  const across = edges(map.across_mm, map.dx_mm, rows[0].length),
    along = edges(map.start_mm, map.dy_mm, rows.length);
  const within = (at, count) => Math.min(Math.max(Math.round(at), 0), count - 1);
  const column = within((flaw.across_mm - map.across_mm) / map.dx_mm, rows[0].length);
  const isLengthwise = flaw.kind === "transverse"; // a cut should cross the flaw
  let x, y;

  const picture = canvas("depth", "Depth map", (pen, { width, height, em }, cut) => {
    x = scale(...across, 4 * em, width - 5.5 * em);
    y = scale(...along, 1.8 * em, height - 1.8 * em);
    axes(pen, em, x, y);
    pen.imageSmoothingEnabled = false;
    const colourOf = (at, row) => (rows[row][at] === null ? NO_RETURN : depthColour(rows[row][at], rangeMm));
    raster(pen, rows[0].length, rows.length, colourOf, [
      x.fromPx,
      y.fromPx,
      x.toPx - x.fromPx,
      y.toPx - y.fromPx,
    ]);
    const [cutX, cutY] = [x(map.across_mm + cut * map.dx_mm), y(map.start_mm + cut * map.dy_mm)];
    pen.setLineDash([5, 4]);
    stroke(
      pen,
      isLengthwise
        ? [
            [cutX, y.fromPx],
            [cutX, y.toPx],
          ]
        : [
            [x.fromPx, cutY],
            [x.toPx, cutY],
          ],
      INK,
    );
    text(pen, "mm along ↓ and across →", x.fromPx, 0.7 * em, "left");
    const key = scale(-rangeMm / 2, rangeMm, y.fromPx, y.toPx),
      keyLeft = x.toPx + em;
    raster(pen, 1, 150, (_, at) => depthColour((at / 100 - 0.5) * rangeMm, rangeMm), [
      keyLeft,
      y.fromPx,
      em,
      y.toPx - y.fromPx,
    ]);
    for (const value of ticks(key, 1.6 * em)) text(pen, value, keyLeft + 1.4 * em, key(value), "left");
    text(pen, "mm deep", width, 0.7 * em, "right");
  });

  const section = canvas("section", "Cross-section", (pen, { width, height, em }, cut) => {
    const depths = isLengthwise ? rows.map((row) => row[cut]) : rows[cut];
    const [first, pitch] = isLengthwise ? [map.start_mm, map.dy_mm] : [map.across_mm, map.dx_mm];
    const place = scale(...(isLengthwise ? along : across), 4 * em, width - 5.5 * em);
    const deep = scale(
      Math.min(-rangeMm / 4, ...depths),
      Math.max(rangeMm, ...depths),
      1.8 * em,
      height - 1.8 * em,
    );
    axes(pen, em, place, deep);
    stroke(
      pen,
      depths.map((value, at) => (value === null ? null : [place(first + at * pitch), deep(value)])),
      ACCENT,
      2,
    );
    const where = isLengthwise
      ? `${mm(map.across_mm + cut * map.dx_mm)} across`
      : `${mm(map.start_mm + cut * map.dy_mm)} along`;
    text(pen, `Cross-section at ${where}, in mm deep`, place.fromPx, 0.7 * em, "left");
  });

  const cutAt = (cut) => [picture, section].forEach((each) => each.show(cut));
  picture.onpointermove = ({ offsetX, offsetY }) => {
    if (!x) return;
    if (isLengthwise) cutAt(within((x.valueAt(offsetX) - map.across_mm) / map.dx_mm, rows[0].length));
    else cutAt(within((y.valueAt(offsetY) - map.start_mm) / map.dy_mm, rows.length));
  };
  // Neighbours vote, so that the first cut goes through the flaw and not through a spike.
  const near = rows.map((row) =>
    row.slice(Math.max(0, column - 2), column + 3).reduce((sum, value) => sum + value, 0),
  );
  cutAt(isLengthwise ? column : near.indexOf(Math.max(...near)));
  return h("figure", picture, section, legend({ "No return": css(NO_RETURN) }));
}
