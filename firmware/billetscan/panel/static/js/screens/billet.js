// One billet with its flaws. Printed, it is the billet's report.
import { get } from "../api.js";
import { button, card, empty, facts, fill, h, highlight, table } from "../dom.js";
import { flawCard, reviewForm } from "../flaw.js";
import {
  billetName,
  dayAndTime,
  depth,
  describeCause,
  flags,
  metres,
  percent,
  verdict,
  words,
} from "../format.js";
import { strips } from "../strips.js";

const MOST_PRINTED_MAPS = 24;
const TO_THE_TAIL_MM = 2 ** 31 - 1; // the end of an interval on a billet of unknown length

export const openBillet = ({ id }) => (location.hash = `#/billet?id=${id}`);

const along = ({ start_mm, end_mm }) =>
  `${start_mm.toFixed(0)} to ${end_mm < TO_THE_TAIL_MM ? end_mm.toFixed(0) : "the tail"}`;
const opinion = (flaw) =>
  [{ true: "Real", false: "False" }[flaw.is_real], flaw.note].filter(Boolean).join(": ");

export async function billet({ page, box, query }) {
  const found = await get(`billets/${Number(query.get("id"))}`);
  const stretches = found.uninspected.map((stretch) => ({ ...stretch, kind: "uninspected" }));
  const spanMm = Math.max(1000, found.length_mm);
  const marks = [...stretches, ...found.flaws].map((mark) =>
    mark.end_mm < TO_THE_TAIL_MM ? mark : { ...mark, end_mm: spanMm },
  );
  // An old billet may be from heads that have since been renamed.
  const heads = [...new Set([...box.heads.map(({ name }) => name), ...marks.map(({ head }) => head)])];
  const map = strips(
    heads.map((name) => ({ name })),
    false,
  );
  map.show({ spanMm, lengthMm: found.length_mm, marks });

  const list = h("div.scrolls"),
    chosen = h("div.screen-only"),
    printed = h("div.print-only");
  const print = async () => {
    const deepest = found.flaws
      .toSorted((one, other) => other.depth_mm - one.depth_mm)
      .slice(0, MOST_PRINTED_MAPS);
    const cards = await Promise.all(
      found.flaws.filter((flaw) => deepest.includes(flaw)).map((flaw) => flawCard(found.id, flaw)),
    );
    fill(chosen, cards); // a canvas paints only while it is laid out
    chosen.querySelectorAll("canvas").forEach((picture) => picture.show());
    fill(printed, cards);
    window.print();
    await choose(found.flaws[0]);
  };
  let latest;
  const choose = async (flaw) => {
    if (!(latest = flaw)) return;
    const columns = {
      Kind: ({ kind }) => words(kind),
      Head: ({ head }) => head,
      "#Along, mm": along,
      "#Depth": depth,
      Review: opinion,
    };
    highlight(fill(list, table(columns, found.flaws, choose)), found.flaws.indexOf(flaw));
    const shown = await flawCard(found.id, flaw, reviewForm(found.id, flaw, choose));
    if (latest === flaw) fill(chosen, shown);
  };

  const title = h(
    "div.title",
    h("h1", billetName(found), " ", verdict(found), flags(found)),
    h("div.actions", button("Print report", print)),
  );
  const lost =
    found.flaw_count > found.flaws.length &&
    h("p.problem", `The journal lists ${found.flaws.length} of its ${found.flaw_count} flaws.`);
  const unseen =
    stretches.length > 0 &&
    card(
      "Uninspected",
      h(
        "div.scrolls",
        table({ Head: ({ head }) => head, "#Along, mm": along, Cause: describeCause }, stretches),
      ),
    );
  fill(list, empty("No flaw is listed."));
  const lists = h("div.stack", card("Flaws", lost, list), unseen);
  fill(
    page,
    h("section.card", title, summary(found, box), map),
    found.flaws.length ? h("div.narrow-wide", lists, chosen) : lists,
    printed,
  );
  await choose(found.flaws[0]);
}

function summary(found, box) {
  const pairs = {
    Time: dayAndTime(found.started),
    Length: metres(found.length_mm),
    Coverage: percent(found.coverage, 2),
    Flaws: found.flaw_count,
    Recipe: found.recipe,
  };
  const trace = `Box ${box.name} · software ${found.software} · model ${found.model} · setup ${found.setup}`;
  return [
    facts(pairs),
    h("p.quiet", `${trace}. The verdict speaks only of the surface that the heads face.`),
  ];
}
