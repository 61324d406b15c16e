// The data, and the small pieces that every view is made of. Text only ever becomes text nodes.
"use strict";

const atlas = JSON.parse(document.getElementById("data").textContent);
const { attributes, classes, parts, photos, points } = atlas;
parts.forEach((part, number) => Object.assign(part, { number, href: `#part/${number + 1}` }));
classes.forEach((item, label) => Object.assign(item, { label }));
attributes.forEach((attribute, number) => {
  const owners = [...(attribute.holders ?? []), ...(attribute.predicted ?? [])].map(([label]) => classes[label]);
  Object.assign(attribute, { number, id: `a${number}`, owners });
});
for (const item of classes) for (const [number] of item.attributes) attributes[number].owners.push(item);
const state = { query: "", order: "rank", patches: "context", colour: parts.length ? "part" : "attribute", marks: "pictures" };

function fill(node, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

// html("a.card", { href }, child, ...)
function html(selector, properties = {}, ...children) {
  const [tag, ...names] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...names);
  return fill(node, properties, children);
}

const svg = (tag, properties, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
const text = (selector, ...children) => html(selector, {}, ...children);

const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.095 ? 1 : 0)}%`;
const decimal = (value, digits = 2) => (value == null ? "–" : value.toFixed(digits));
const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
const unseenTag = (item) => !item.seen && text("span.tag.unseen", "unseen");

const plain = (words) => words.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "").replace(/[_+]/g, " ");
const matches = (words) => plain(state.query).split(/\s+/).every((word) => plain(words).includes(word));

// The address is #view/id?options, where the options are the search and the like.
function address() {
  const [path, ...options] = location.hash.slice(1).split("?");
  const [view, id] = path.split("/");
  return { view: view || "attributes", id, options: new URLSearchParams(options.join("?")) };
}

const withSearch = (view) => `#${view}${state.query && `?${new URLSearchParams({ q: state.query })}`}`;
const attributeOf = (id) => attributes[/^a?(\d+)$/i.exec(id)?.[1]];

function classBar(label, share, full = 1, options = "") {
  const item = classes[label];
  return html(
    item.seen ? "a.bar" : "a.bar.unseen",
    { href: `#class/${label}${options}`, title: item.name },
    text("span.one-line", item.name),
    html("i", { style: `--share: ${(100 * share) / full}%` }),
    text("small", percent(share)),
  );
}

const figure = (value, name, meaning) =>
  text("div.panel.figure", text("b", value), text("span", name), text("small", meaning));
const section = (title, lead, ...content) => text("section", text("h2", title), text("p", lead), ...content);
const heading = (title, lead, ...controls) =>
  text("div.heading", text("div", text("h1", title), text("p", lead)), text("div.controls", controls));

const notFound = (what, hint = "") => [heading(`This atlas has no ${what}`, [hint, " ", html("a", { href: "#attributes" }, "See all the attributes")])];

// What a search found in this tab, with a link to its matches in the `other` tab.
function searchHeading(found, other, otherMatches, controls) {
  const link = html("a", { href: withSearch(other) }, `${otherMatches.length} more under ${other}`);
  return heading(`“${state.query}”`, [`${found} found`, otherMatches.length > 0 && [", and ", link], "."], controls);
}

// A menu for one key of `state`.
function choice(label, key, options, changed = show) {
  const items = Object.entries(options).map(([value, name]) => html("option", { value }, name));
  const change = (event) => {
    state[key] = event.target.value;
    changed();
  };
  const menu = html("select", { id: key, change }, items);
  menu.value = state[key];
  return text("label", label, menu);
}
