// Starts the page, and shows the screen that the address names.
import { poll } from "./api.js";
import { empty, fill, h } from "./dom.js";
import { sentence } from "./format.js";
import { align } from "./screens/align.js";
import { billet } from "./screens/billet.js";
import { billets } from "./screens/billets.js";
import { line } from "./screens/line.js";
import { plc } from "./screens/plc.js";
import { review } from "./screens/review.js";
import { trends } from "./screens/trends.js";
import { followState } from "./state.js";

const SCREENS = new Map(Object.entries({ line, align, billets, billet, review, trends, plc }));
const BOX_INTERVAL_MS = 3000;

let box, leaving;

/** A screen fills `page`, and stops its work when `signal` aborts. */
async function route() {
  const [path, query] = location.hash.slice(2).split("?");
  const name = SCREENS.has(path) ? path : "line";
  leaving?.abort();
  leaving = new AbortController();
  document.body.dataset.screen = name;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash.startsWith(`#/${name}`) ? "page" : null;
  }
  const page = h("div.stack");
  fill(document.querySelector("main"), page);
  try {
    await SCREENS.get(name)({ page, box, query: new URLSearchParams(query), signal: leaving.signal });
  } catch (error) {
    fill(page, h("section.card", empty(sentence(error.message))));
    if (error.status === undefined) throw error;
  }
}

// A panel stays open for months, through restarts with other heads and through updates.
function meet(described) {
  if (box && box.software !== described.software) location.reload();
  if (JSON.stringify(box) === JSON.stringify(described)) return;
  box = described;
  document.title = `billetscan · ${box.name}`;
  fill(document.querySelector("#box"), `${box.name} · ${box.software}`);
  window.onhashchange = route;
  route();
}

followState();
poll("box", BOX_INTERVAL_MS, new AbortController().signal, meet);
