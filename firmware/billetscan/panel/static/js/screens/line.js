// Line: the passing billet, the latest verdicts and the PLC link.
import { poll } from "../api.js";
import { card, empty, facts, h, renderer, table, tag } from "../dom.js";
import { billetName, clock, fixed, judged, metres, percent, piece, verdict } from "../format.js";
import { news } from "../state.js";
import { strips } from "../strips.js";
import { openBillet } from "./billet.js";

const FIRST_SPAN_MM = 10_000;
const HEADROOM = 1.04;

export function line({ page, box, signal }) {
  const title = h("div.title"),
    map = strips(box.heads, true),
    recent = h("div"),
    link = h("div");
  page.append(
    h("section.card", title, map),
    h("div.wide-narrow", card("Latest billets", recent), card("PLC link", link)),
  );

  const showTitle = renderer(title, titleOf);
  let usualMm = FIRST_SPAN_MM;
  poll("map", 120, signal, (relief) => {
    const { billet, alarms } = relief,
      isPassing = Boolean(billet && !billet.verdict);
    const lengthMm = (isPassing ? billet.position_mm : billet?.length_mm) ?? 0;
    if (!isPassing && lengthMm > 0) usualMm = lengthMm;
    showTitle(billet && { ...billet, position_mm: null });
    map.show({ spanMm: Math.max(HEADROOM * usualMm, lengthMm), lengthMm, isPassing, marks: alarms, relief });
  });
  poll("billets?count=6", 1000, signal, renderer(recent, latest));
  const showLink = renderer(link, linkOf);
  news.addEventListener("state", ({ detail }) => showLink(detail.plc), { signal });
}

function titleOf(billet) {
  if (!billet) return h("h1", "No billet yet");
  return [
    h("h1", billetName(billet), " ", billet.verdict ? verdict(billet) : tag("Passing")),
    h("span.quiet", `Recipe ${billet.recipe}`),
  ];
}

function latest(billets) {
  if (!billets.length) return empty("No billet has passed yet.");
  const columns = {
    Time: (billet) => clock(billet.started),
    "#Billet": (billet) => billet.billet,
    Piece: piece,
    Verdict: verdict,
    "#Flaws": judged((billet) => billet.flaws),
    "#Length": judged((billet) => metres(billet.length_mm)),
    "#Coverage": judged((billet) => percent(billet.coverage)),
  };
  return table(columns, billets, openBillet);
}

function linkOf(plc) {
  if (!plc) return empty("Unknown");
  const pairs = {
    Heartbeat: plc.heartbeat ? tag("Running", "good") : tag("Silent", "warn"),
    "Alarms waiting": plc.alarms_waiting,
    "Verdicts waiting": plc.verdicts_waiting,
    "Line speed": fixed(plc.line_speed_mm_s && plc.line_speed_mm_s / 1000, 2, " m/s"),
    "Lost profiles": plc.lost_profiles,
  };
  return facts(pairs, "pairs");
}
