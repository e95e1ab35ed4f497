// Record billets, teach from them, compare the new model with the old, activate it and roll back.
import { poll } from "../api.js";
import { change } from "../changes.js";
import { button, card, empty, field, form, h, renderer, table, tag } from "../dom.js";
import { dayAndTime, fixed, sentence, verdict } from "../format.js";

const JOB_TONES = { done: "good", failed: "bad" };

export function teaching(page, signal) {
  const count = h("input", { type: "number", min: 1, max: 100, value: 10, required: true });
  const [progress, recordings, job, recipes, models] = [
    "div.title",
    "div.scrolls",
    "div.title",
    "div",
    "div.stack",
  ].map((kind) => h(kind));
  const leftOut = new Set();
  let names = [];
  const record = () => change("PUT", "recording", { billets: count.valueAsNumber });
  const teach = () => change("POST", "models", { recordings: names.filter((name) => !leftOut.has(name)) });
  const teachButton = button("Teach from the ticked billets", teach, { className: "primary" });
  const advice =
    "About ten billets will do, and some may have flaws. Review their false marks first. The line keeps priority.";
  page.append(
    h(
      "div.halves",
      h(
        "div.stack",
        card(
          "1. Record",
          form(record, field("Next billets", count), h("button.primary", "Record")),
          progress,
          recordings,
        ),
        card("2. Teach", h("p.quiet", advice), h("div.actions", teachButton), job),
      ),
      card("3. Compare and activate", recipes, models),
    ),
  );

  const parts = {
    recording: renderer(progress, progressOf),
    recordings: renderer(recordings, (all) => recordingsOf(all, leftOut)),
    job: renderer(job, jobOf),
    recipes: renderer(recipes, recipesOf),
  };
  const showModels = renderer(models, ([all, active]) =>
    all.length
      ? all.map((model) => modelOf(model, active.includes(model.name)))
      : empty("No model has been taught yet."),
  );
  poll("teaching", 500, signal, (now) => {
    for (const [name, show] of Object.entries(parts)) show(now[name]);
    showModels([now.models, now.recipes.map(({ activated }) => activated.at(-1))]);
    names = now.recordings.map(({ name }) => name);
    teachButton.disabled = now.job.state === "running" || names.every((name) => leftOut.has(name));
  });
}

const confirmed =
  (question, ...request) =>
  () =>
    confirm(question) && change(...request);

function progressOf({ wanted, note }) {
  const stop = button("Stop", () => change("PUT", "recording", { billets: 0 }));
  return [wanted > 0 && [tag(`Recording: ${wanted} to go`), stop], note && h("p.problem", note)];
}

function recordingsOf(all, leftOut) {
  if (!all.length) return empty("No billet is recorded.");
  const tick = ({ name, billet }) => {
    const onchange = ({ target }) => (target.checked ? leftOut.delete(name) : leftOut.add(name));
    return h("input", {
      type: "checkbox",
      checked: !leftOut.has(name),
      ariaLabel: `Teach from billet ${billet}`,
      onchange,
    });
  };
  const columns = {
    "": tick,
    Billet: (each) =>
      h("span", { title: dayAndTime(each.started) }, each.billet, h("div.quiet", each.piece_id)),
    Recipe: (each) => each.recipe,
    Verdict: verdict,
    "#MB": (each) => fixed(each.size_mb, 0),
    "#": ({ name, billet }) =>
      button(
        "Delete",
        confirmed(`Delete the recording of billet ${billet}?`, "DELETE", `recordings/${name}`),
      ),
  };
  return table(columns, all);
}

function jobOf({ state, text }) {
  if (state === "none") return [];
  const cancel = state === "running" && button("Cancel", () => change("DELETE", "job"));
  return [h("p.grow", tag(sentence(state), JOB_TONES[state]), " ", sentence(text)), cancel];
}

function recipesOf(all) {
  const inUse = ({ configured, activated, loaded }) => [
    activated.at(-1) ?? configured,
    (activated.at(-1) ?? null) !== loaded && [" ", tag("Not loaded", "warn")],
  ];
  const rollBack = ({ name, configured, activated }) =>
    activated.length > 0 &&
    button(
      "Roll back",
      confirmed(
        `Go back to model ${activated.at(-2) ?? configured}?`,
        "POST",
        "rollback",
        { recipe: name },
        "It holds from the next billet",
      ),
    );
  return table({ Recipe: ({ name }) => name, "Model for the next billet": inUse, "#": rollBack }, all);
}

function modelOf({ name, recipe, taught_from, report, compared_with, comparison }, isActive) {
  const question = `Judge recipe ${recipe} with model ${name}, from the next billet on?`;
  const actions = h(
    "div.actions",
    button(
      "Activate",
      confirmed(question, "POST", `models/${name}/activate`, undefined, "It holds from the next billet"),
      {
        className: "primary",
        disabled: isActive || !comparison.length,
      },
    ),
    button("Compare again", () => change("POST", `models/${name}/compare`)),
    button("Delete", confirmed(`Delete model ${name}?`, "DELETE", `models/${name}`), { disabled: isActive }),
  );
  return h(
    "div.stack.model",
    h(
      "div.title",
      h("h2", name, " ", isActive && tag("Active", "good")),
      h("span.quiet", `Recipe ${recipe}, from ${taught_from.length} billets`),
    ),
    comparison.length > 0 && comparisonOf(comparison, compared_with),
    h("details", h("summary", "Teaching report"), h("pre", report)),
    actions,
  );
}

function comparisonOf(billets, oldName) {
  const sum = (pick) => billets.reduce((total, billet) => total + pick(billet), 0);
  const rows = [
    [`Real flaws found, of ${sum((billet) => billet.real)} reviewed`, "real_found"],
    [`False marks made, of ${sum((billet) => billet.false)} reviewed`, "false_marked"],
    ["Flaws marked in all", "flaws"],
    ["Corners left partly uninspected", "uninspected"],
  ];
  const total =
    (which) =>
    ([, figure]) =>
      sum((billet) => billet[which][figure]);
  const columns = {
    [`On ${billets.length} recorded billets`]: ([name]) => name,
    [`#Old: ${oldName}`]: total("old"),
    "#New": total("new"),
  };
  const each = {
    Billet: (it) => `${it.billet} ${it.piece_id}`,
    "Taught from": (it) => (it.was_taught ? "yes" : "no"),
    "#Old": (it) => it.old.flaws,
    "#New": (it) => it.new.flaws,
  };
  return [
    table(columns, rows),
    sum((billet) => billet.new.real_found < billet.old.real_found) > 0 &&
      h("p.problem", "The new model misses real flaws that the old one finds."),
    billets.every((billet) => billet.was_taught) &&
      h("p.quiet", "It was taught from all of these. For a fair test, record more and compare again."),
    h("details", h("summary", "Flaws on each billet"), table(each, billets)),
  ];
}
