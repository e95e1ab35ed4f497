// The banner with the box's state. It shows only what the box has just said.
import { poll } from "./api.js";
import { h, renderer } from "./dom.js";
import { sentence, words } from "./format.js";

const INTERVAL_MS = 300;
const LOST_AFTER_MS = 2000;
const CIRCLE = "M12 2a10 10 0 1 0 0 20 10 10 0 0 0 0-20z";
// Each state has a shape of its own, after NAMUR NE 107.
const SIGNS = {
  normal: "M5 3h14a2 2 0 0 1 2 2v14a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2zM7.5 12.5l3 3 6-7",
  maintenance_required: "M12 1.5 22.5 12 12 22.5 1.5 12zM8.5 12h7M12 8.5v7",
  out_of_specification: "M12 2.5 22.5 21h-21zM12 9.5v5M12 18v.1",
  function_check: "M12 21.5 1.5 3h21zM9.5 8h5M12 8v5",
  failure: `${CIRCLE}M8 8l8 8M16 8l-8 8`,
  not_inspecting: `${CIRCLE}M9.5 8v8M14.5 8v8`,
  lost: `${CIRCLE}M5 5l14 14`,
};
const LOST = {
  state: "lost",
  reasons: [{ text: "The box does not answer, so its state is unknown", heads: [] }],
  plc: null,
  billet: null,
};

/** Sends a "state" event with each answer, and when the box is lost. */
export const news = new EventTarget();

const banner = document.querySelector("#state");
const render = renderer(banner, ({ state, reasons }) => [
  sign(SIGNS[state]),
  h(
    "div",
    h("strong", state === "lost" ? "No connection" : words(state)),
    reasons.map(({ text, heads }) =>
      h("span", sentence(text.replaceAll("`", "")), heads.length > 0 && `: ${heads.join(", ")}`),
    ),
  ),
]);

function sign(outline) {
  const [svg, path] = ["svg", "path"].map((name) =>
    document.createElementNS("http://www.w3.org/2000/svg", name),
  );
  svg.setAttribute("viewBox", "0 0 24 24");
  path.setAttribute("d", outline);
  svg.append(path);
  return svg;
}

function show(now) {
  render({ state: now.state, reasons: now.reasons });
  banner.className = now.state;
  document.body.classList.toggle("is-lost", !now.plc);
  news.dispatchEvent(new CustomEvent("state", { detail: now }));
}

export function followState() {
  let heardMs = Date.now();
  const heard = (now) => {
    heardMs = Date.now();
    show(now);
  };
  // By the clock, because a pulled cable or a sleeping tablet raises no error.
  const check = () => Math.abs(Date.now() - heardMs) > LOST_AFTER_MS && show(LOST);
  setInterval(check, INTERVAL_MS);
  document.addEventListener("visibilitychange", check);
  poll("state", INTERVAL_MS, new AbortController().signal, heard, { patienceMs: LOST_AFTER_MS });
}
