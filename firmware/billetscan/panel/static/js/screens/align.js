// Align: each head's live profile, its figures, and whether it can see the minimum flaw.
import { poll } from "../api.js";
import { axes, canvas, scale, stroke, text } from "../canvas.js";
import { card, facts, fill, h, renderer, tag } from "../dom.js";
import { fixed, mm, percent } from "../format.js";

const ANSWERS = { yes: ["Yes", "good"], no: ["No", "bad"], unknown: ["Not known", "warn"] };
const PALE = "#93a2b6",
  LASER = "#4fd7ff";
const FRESH_S = 3;

export function align({ page, box, signal }) {
  const question = h("h2"),
    views = box.heads.map(headView);
  page.append(
    question,
    h(
      "div.halves",
      views.map(({ element }) => element),
    ),
  );
  poll("heads", 120, signal, ({ recipe, minimum_flaw: flaw, heads }) => {
    const size = `${flaw.length_mm} mm long, ${flaw.width_mm} mm wide, ${flaw.depth_mm} mm deep`;
    fill(
      question,
      "Can each head see the minimum flaw at this speed? ",
      h("span.quiet", `${size} (recipe ${recipe})`),
    );
    heads.forEach((now, at) => views[at]?.show(now));
  });
}

function headView(head) {
  const answer = h("div.answer"),
    gauges = h("div"),
    age = h("span.quiet");
  const profile = canvas("profile", `Live profile of ${head.name}`, (...given) => paint(head, ...given));
  const showAnswer = renderer(answer, ([word, why]) => [tag(...ANSWERS[word]), h("p", why)]);
  const showGauges = renderer(gauges, figures);
  let topMm = 0;
  const show = ({ profile_mm, gauge, gauge_age_s, advice }) => {
    // The view follows only a large move, so that shaking shows as shaking.
    const sorted = (profile_mm ?? []).filter((value) => value !== null).sort((one, other) => one - other);
    const nearestMm = sorted[Math.floor(0.95 * sorted.length)] ?? topMm;
    if (Math.abs(nearestMm - topMm) > 6) topMm = Math.round(nearestMm);
    profile.show({ heights: profile_mm, topMm, isEmpty: !sorted.length });
    showAnswer([advice.answer, advice.why]);
    showGauges([gauge, advice.checks]);
    fill(
      age,
      gauge_age_s > FRESH_S
        ? `Measured ${gauge_age_s.toFixed(0)} s ago`
        : `${head.points} points, ${head.dx_mm} mm apart`,
    );
  };
  return { element: card([head.name, age], answer, profile, gauges), show };
}

function figures([gauge, checks]) {
  const check = (name) => checks.find((each) => each.name === name);
  const limited = (name, format, shown = format(check(name)?.value)) => {
    if (!check(name)) return shown;
    const { value, limit, passed } = check(name);
    const meter = h("meter", {
      max: 1.25 * limit,
      low: 0.8 * limit,
      high: limit,
      optimum: 0,
      value: value ?? 0,
    });
    return [
      passed ? shown : h("span.problem", `✕ ${shown}`),
      meter,
      h("small", `${format(value).replace(" mm", "")} of ${format(limit)}`),
    ];
  };
  const jolt = check("jolt_mm"),
    fine = (value) => mm(value, 2);
  const pairs = {
    "Stand-off (Z)": mm(gauge?.height_mm),
    "Off centre": mm(gauge?.off_centre_mm),
    Angle: fixed(gauge?.angle_deg, 1, "°"),
    "Steel in view": mm(gauge?.width_mm),
    Noise: limited("noise_mm", fine),
    "Missing points": limited("missing_share", percent),
    "Vibration margin": limited("jolt_mm", fine, percent(jolt && 1 - jolt.value / jolt.limit, 0)),
    "Profile pitch": limited("pitch_mm", fine),
  };
  const list = facts(pairs);
  list.classList.add("gauges");
  return list;
}

function paint(head, pen, { width, height, em }, { heights, topMm, isEmpty }) {
  const viewMm = head.points * head.dx_mm;
  const x = scale(0, viewMm, 3.4 * em, width - 1.5 * em);
  const y = scale(topMm - 0.55 * viewMm, topMm + 8, height - 2 * em, em);
  axes(pen, em, x, y, { rule: "#253345", ink: PALE });
  text(pen, "mm", x.fromPx + em / 2, 1.8 * em, "left", PALE);
  if (isEmpty)
    return text(pen, heights ? "No steel in view" : "No profiles", width / 2, height / 2, "center", "#fff");
  stroke(
    pen,
    heights.map((value, at) => (value === null ? null : [x(at * head.dx_mm), y(value)])),
    LASER,
    1.6,
  );
  pen.fillStyle = "#ff6b6b"; // missing points, along the foot
  heights.forEach((value, at) => value === null && pen.fillRect(x(at * head.dx_mm), y.fromPx - 4, 1.5, 4));
}
