// Review: the flaws that nobody has looked at, and below them the teaching.
import { get } from "../api.js";
import { complain } from "../changes.js";
import { button, card, empty, fill, h, highlight, table } from "../dom.js";
import { flawCard, reviewForm } from "../flaw.js";
import { depth, words } from "../format.js";
import { teaching } from "./teaching.js";

const COLUMNS = {
  "#Billet": ({ billet }) => billet.billet,
  Kind: ({ flaw }) => words(flaw.kind),
  Head: ({ flaw }) => flaw.head,
  "#At, mm": ({ flaw }) => flaw.start_mm.toFixed(0),
  "#Depth": ({ flaw }) => depth(flaw),
};

export async function review({ page, query, signal }) {
  const isTeaching = query.has("teach");
  const tab = (name, hash, ariaPressed) => button(name, () => (location.hash = hash), { ariaPressed });
  page.append(
    h(
      "div.actions",
      tab("Flaws to review", "#/review", !isTeaching),
      tab("Record and teach", "#/review?teach", isTeaching),
    ),
  );
  await (isTeaching ? teaching(page, signal) : queue(page));
}

async function queue(page) {
  const list = h("div.scrolls"),
    chosen = h("div.stack");
  let waiting, latest;

  const choose = async (entry) => {
    const { billet, flaw } = (latest = entry),
      place = waiting.indexOf(entry);
    highlight(list, place);
    const next = () => {
      waiting = waiting.filter((other) => other !== entry);
      (waiting.length ? show(place) : load()).catch(complain);
    };
    const shown = await flawCard(billet.id, flaw, reviewForm(billet.id, flaw, next));
    if (latest === entry) fill(chosen, shown);
  };
  const show = async (place) => {
    fill(list, waiting.length ? table(COLUMNS, waiting, choose) : empty("No flaw waits for a review."));
    if (waiting.length) await choose(waiting[Math.min(place, waiting.length - 1)]);
    else fill(chosen, h("section.card", empty("A flaw's depth map will show here.")));
  };
  const load = async () => {
    waiting = await get("unreviewed");
    await show(0);
  };

  const about = h(
    "p.quiet",
    "A review never changes a verdict. It guides teaching, and takes false marks out of the trends.",
  );
  page.append(
    h(
      "div.narrow-wide",
      card(["Newest first", button("Refresh", () => load().catch(complain))], list, about),
      chosen,
    ),
  );
  await load();
}
