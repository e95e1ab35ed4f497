// PLC: the live registers by name, a test mark, and the latest events.
import { poll } from "../api.js";
import { change } from "../changes.js";
import { button, card, field, fill, form, h, options, renderer, table, tag } from "../dom.js";
import { dayAndTime } from "../format.js";

export function plc({ page, box, signal }) {
  const [status, written, alarms, verdicts] = Array.from({ length: 4 }, () => h("div.registers"));
  const server = h("span.quiet"),
    armed = h("div.title"),
    events = h("div.scrolls");
  const read = h("div.stack", card(["Status", server], status), card("Written by the PLC", written));
  const waiting = [card("Alarms waiting", alarms), card("Verdicts waiting", verdicts)];
  page.append(
    h(
      "div.narrow-wide",
      read,
      h("div.stack", card("Test mark", testMark(box), armed), waiting, card("Events", events)),
    ),
  );

  const parts = {
    status: renderer(status, registers),
    written: renderer(written, registers),
    alarms: renderer(alarms, slots),
    verdicts: renderer(verdicts, slots),
    test_mark: renderer(armed, armedMark),
  };
  poll("registers", 250, signal, (now) => {
    for (const [name, show] of Object.entries(parts)) show(now[name]);
    fill(server, `${now.server}, ${now.word_order.replace("_", " word ")}`);
  });
  const columns = {
    Time: ({ time }) => dayAndTime(time),
    Kind: ({ kind }) => kind,
    Event: ({ text }) => text,
  };
  poll(
    "events",
    1000,
    signal,
    renderer(events, (latest) => table(columns, latest)),
  );
}

const shown = ({ value, word }) => [value, word && h("span.quiet", ` ${word.replaceAll("_", " ")}`)];

function registers(fields) {
  const name = (each) => h("span", { title: each.meaning }, each.name);
  return table({ Address: ({ address }) => address, Name: name, "#Value": shown }, fields);
}

/** A column for each slot that is filled. */
function slots(filled) {
  if (!filled.length) return h("p.quiet", "None: the PLC has taken them all.");
  const columns = filled.map((slot) => [`#From ${slot[0].address}`, (at) => shown(slot[at])]);
  return table(
    {
      Offset: (at) => `+${filled[0][at].address - filled[0][0].address}`,
      Name: (at) => filled[0][at].name,
      ...Object.fromEntries(columns),
    },
    [...filled[0].keys()],
  );
}

function testMark(box) {
  const head = h("select", options(box.heads.map(({ name }) => name)));
  const start = h("input", { type: "number", min: 0, max: 100_000, value: 1000, required: true });
  const length = h("input", { type: "number", min: 1, max: 2000, value: 100, required: true });
  const order = () =>
    change("PUT", "test-mark", {
      head: head.value,
      start_mm: start.valueAsNumber,
      length_mm: length.valueAsNumber,
    });
  return [
    h(
      "p.quiet",
      "The gun paints this on the next billet to arrive. Measure it from the head end to check the PLC's timing.",
    ),
    form(
      order,
      field("Corner", head),
      field("Start, mm", start),
      field("Length, mm", length),
      h("button.primary", "Paint the next billet"),
    ),
  ];
}

function armedMark(mark) {
  if (!mark) return [];
  const what = `Waiting for a billet: ${mark.length_mm} mm at ${mark.start_mm} mm on ${mark.head}`;
  return [tag(what), button("Withdraw", () => change("DELETE", "test-mark"))];
}
