// Builds elements. Text only ever becomes text nodes, so a piece id or a note cannot turn into markup.

/** `h("p.quiet", {title: "…"}, "text", child)`. The properties are optional. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (rest[0]?.constructor === Object) Object.assign(element, rest.shift());
  return fill(element, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** A function that rebuilds `element` only when its data has changed, so that focus and clicks survive polling. */
export function renderer(element, build) {
  let shown;
  return (data) => {
    const now = JSON.stringify(data);
    if (now !== shown) fill(element, build(data));
    shown = now;
  };
}

export const card = (title, ...children) => h("section.card", h("div.title", heading(title)), children);
export const empty = (text) => h("p.empty", text);
export const tag = (text, tone) => h(tone ? `span.tag.${tone}` : "span.tag", text);
export const field = (name, input) => h("label", name, input);
export const button = (text, onclick, more = {}) => h("button", { type: "button", onclick, ...more }, text);
export const options = (values) => values.map((value) => h("option", { value }, value));

const heading = (title) => [title].flat().map((part, at) => (at ? part : h("h2", part)));

export function facts(pairs, layout = "facts") {
  return h(
    `dl.${layout}`,
    Object.entries(pairs).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

export function form(submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form.actions", { onsubmit }, children);
}

/** `columns` maps a heading to what a row shows under it. A heading that starts with # is of numbers. */
export function table(columns, rows, choose) {
  const cell = (kind, name, content) => h(name.startsWith("#") ? `${kind}.number` : kind, content);
  const line = (row) => {
    const cells = Object.entries(columns).map(([name, show]) => cell("td", name, show(row)));
    if (!choose) return h("tr", cells);
    const onkeydown = (event) => event.key === "Enter" && choose(row);
    return h("tr.choosable", { tabIndex: 0, onclick: () => choose(row), onkeydown }, cells);
  };
  const headings = Object.keys(columns).map((name) => cell("th", name, name.replace("#", "")));
  return h("table", h("thead", h("tr", headings)), h("tbody", rows.map(line)));
}

export function highlight(container, index) {
  container.querySelectorAll("tbody tr").forEach((row, at) => row.classList.toggle("chosen", at === index));
}
