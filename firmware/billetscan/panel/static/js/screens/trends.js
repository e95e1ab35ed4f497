// Trends: verdicts, flaws by kind, corner and position, coverage and the heads' health.
import { poll } from "../api.js";
import { ACCENT, BAD, GOOD, WARN } from "../canvas.js";
import { complain } from "../changes.js";
import { bars, lines } from "../charts.js";
import { button, card, empty, facts, h, renderer } from "../dom.js";
import { percent, words } from "../format.js";

const SPANS = { Hour: 1, Shift: 8, Day: 24, Week: 168, Month: 720, Year: 8760 };
const VERDICTS = { good: GOOD, defective: BAD, uninspected: WARN };
const KINDS = ["crack", "seam", "pit", "transverse"];
const HEAD_COLOURS = [ACCENT, "#d9730d", "#0f9b8e", "#8a4fd3"];
const POSITION_BINS = 20;

export function trends({ page, box, query, signal }) {
  const hours = Number(query.get("hours") ?? SPANS.Shift),
    body = h("div.stack");
  const span = ([name, each]) =>
    button(name, () => (location.hash = `#/trends?hours=${each}`), { ariaPressed: each === hours });
  page.append(h("div.actions", Object.entries(SPANS).map(span)), body);
  poll(
    `trends?hours=${hours}`,
    60_000,
    signal,
    renderer(body, (sums) => charts(sums, box)),
    { failed: complain },
  );
}

function charts(sums, box) {
  if (!sums.billets.length) return h("section.card", empty("No billet was judged in this time."));
  const times = Array.from({ length: sums.steps }, (_, step) => timeLabel(sums, step, box));
  const overTime = (rows, name, factor = 1) =>
    times
      .map((_, step) => rows.find((row) => row.step === step)?.[name] ?? null)
      .map((value) => value && value * factor);
  const counted = (title, rows, key, values, label) => {
    const counts = values.map((value) => rows.find((row) => row[key] === value)?.flaws ?? 0);
    return card(title, bars(title, values.map(label), [{ colour: ACCENT, values: counts }]));
  };
  const heads = [...new Set([...box.heads.map(({ name }) => name), ...sums.heads.map(({ head }) => head)])];
  const health = (title, name, factor, span) => {
    const series = box.heads.map((head, at) => {
      const own = sums.readings.filter((row) => row.head === head.name);
      return { name: head.name, colour: HEAD_COLOURS[at], values: overTime(own, name, factor) };
    });
    return card(
      title,
      sums.readings.length ? lines(title, times, series, span) : empty("No spot check yet."),
    );
  };
  const verdicts = Object.entries(VERDICTS).map(([name, colour]) => ({
    name: words(name),
    colour,
    values: overTime(sums.billets, name),
  }));
  const coverage = [{ colour: ACCENT, values: overTime(sums.billets, "coverage", 100) }];
  const heightMm = sums.readings[0]?.height_mm;
  return [
    h("section.card", totals(sums)),
    h(
      "div.columns",
      counted("Flaws by kind", sums.kinds, "kind", KINDS, words),
      counted("Flaws by corner", sums.heads, "head", heads, String),
      counted("Flaws from head end to tail", sums.positions, "bin", [...Array(POSITION_BINS).keys()], (bin) =>
        percent(bin / POSITION_BINS, 0),
      ),
    ),
    h(
      "div.halves",
      card("Billets", bars("Billets", times, verdicts)),
      card("Coverage, %", lines("Coverage", times, coverage, [90, 100])),
      health("Noise, mm", "noise_mm", 1, [0, 0.1]),
      health("Missing points, %", "missing_share", 100, [0, 5]),
      health("Vibration, mm from profile to profile", "jolt_mm", 1, [0, 0.3]),
      health("Stand-off, mm of the head's Z", "height_mm", 1, [heightMm - 5, heightMm + 5]),
    ),
  ];
}

function totals({ billets, kinds, reviews }) {
  const sum = (rows, name) => rows.reduce((total, row) => total + row[name], 0);
  const all = Object.keys(VERDICTS).reduce((total, name) => total + sum(billets, name), 0);
  const shares = Object.keys(VERDICTS).map((name) => [words(name), percent(sum(billets, name) / all)]);
  const called = (isReal) =>
    sum(
      reviews.filter((row) => row.is_real === isReal),
      "flaws",
    );
  return facts({
    Billets: all,
    ...Object.fromEntries(shares),
    Flaws: sum(kinds, "flaws"),
    "Reviewed as real": called(1),
    "Reviewed as false": called(0),
  });
}

function timeLabel({ since_unix_s, step_s, steps }, step, box) {
  const iso = new Date(1000 * (since_unix_s + step * step_s + box.utc_offset_s)).toISOString();
  return step_s * steps > 86_400 ? iso.slice(5, 10) : iso.slice(11, 16);
}
