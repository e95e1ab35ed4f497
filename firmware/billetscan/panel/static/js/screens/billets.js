// Billets: search by piece, date and verdict. The search is in the address, so it can be bookmarked.
import { get } from "../api.js";
import { complain } from "../changes.js";
import { button, empty, field, fill, form, h, options, table } from "../dom.js";
import { dayAndTime, flags, judged, metres, percent, piece, sentence, verdict } from "../format.js";
import { openBillet } from "./billet.js";

const PAGE = 50;
const COLUMNS = {
  Time: (billet) => dayAndTime(billet.started),
  "#Billet": (billet) => billet.billet,
  Piece: piece,
  Verdict: (billet) => [verdict(billet), flags(billet)],
  "#Flaws": judged((billet) => billet.flaws),
  "#Length": judged((billet) => metres(billet.length_mm)),
  "#Coverage": judged((billet) => percent(billet.coverage)),
  Recipe: (billet) => billet.recipe,
};

export async function billets({ page, query }) {
  const inputs = {
    piece: h("input", { type: "search", placeholder: "H17*", maxLength: 100 }),
    since: h("input", { type: "date" }),
    until: h("input", { type: "date" }),
    verdict: h("select", h("option", { value: "" }, "any"), options(["good", "defective", "uninspected"])),
  };
  for (const [name, input] of Object.entries(inputs)) input.value = query.get(name) ?? "";
  const results = h("section.card"),
    download = h("a.button.pushed", "Export CSV");
  const wanted = () =>
    new URLSearchParams(Object.entries(inputs).map(([name, input]) => [name, input.value]));
  let searches = 0;

  const list = async (earlier) => {
    const search = ++searches,
      before = earlier.at(-1)?.id ?? "";
    const more = await get(`billets?${wanted()}&count=${PAGE}&before=${before}`);
    if (search !== searches) return;
    const found = [...earlier, ...more],
      isFiltered = Object.values(inputs).some((input) => input.value);
    const older =
      more.length === PAGE &&
      h(
        "div.actions",
        button("Show older", () => list(found).catch(complain)),
      );
    const none = empty(
      isFiltered ? "No billet matches. In a piece id, * stands for any text." : "No billet has passed yet.",
    );
    fill(results, found.length ? table(COLUMNS, found, openBillet) : none, older);
  };
  const search = () => {
    history.replaceState(null, "", `#/billets?${wanted()}`);
    download.href = `/api/billets.csv?${wanted()}`;
    return list([]).catch((error) => fill(results, empty(sentence(error.message))));
  };

  const fields = Object.entries({
    Piece: inputs.piece,
    From: inputs.since,
    To: inputs.until,
    Verdict: inputs.verdict,
  });
  const controls = form(
    search,
    fields.map((each) => field(...each)),
    h("button.primary", "Search"),
    download,
  );
  controls.oninput = search;
  page.append(h("section.card", controls), results);
  await search();
}
