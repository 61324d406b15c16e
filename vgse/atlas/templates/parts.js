// The data, and the small pieces that every view is made of. Text only ever becomes text nodes.
"use strict";

const atlas = JSON.parse(document.getElementById("data").textContent);
const { attributes, classes, photos, points } = atlas;
attributes.forEach((attribute, number) => Object.assign(attribute, { number, id: `a${number}` }));
classes.forEach((item, label) => Object.assign(item, { label }));
const state = { query: "", order: "rank", patches: "context", colour: "attribute", marks: "pictures" };

function fill(node, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(2).filter(Boolean));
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
const photoUrl = (row) => `data:image/webp;base64,${photos[row].webp}`;
const photoCaption = (row) => classes[photos[row].label]?.name ?? photos[row].path;
const unseenTag = (item) => !item.seen && text("span.tag.unseen", "unseen");

const plain = (words) => words.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "").replace(/[_+]/g, " ");
const matches = (words) => plain(state.query).split(/\s+/).every((word) => plain(words).includes(word));

// An outline's corners in the photo's pixels.
function corners({ photo, outline }) {
  const [width, height] = photos[photo].size;
  const xs = outline.filter((_, index) => index % 2 === 0);
  return xs.map((x, index) => [(x * width) / 99, (outline[2 * index + 1] * height) / 99]);
}

// The square of the photo to show, as [left, top, side]: the patch, with `room` times its size around it.
function frame(patch, room) {
  const size = photos[patch.photo].size;
  const spans = [0, 1].map((axis) => {
    const values = patch.outline ? corners(patch).map((corner) => corner[axis]) : [0, size[axis]];
    return [Math.min(...values), Math.max(...values)];
  });
  const side = Math.min(...size, room * Math.max(...spans.map(([low, high]) => high - low)));
  return [...spans.map(([low, high], axis) => Math.max(0, Math.min(size[axis] - side, (low + high - side) / 2))), side];
}

const ROOM = { close: 1, context: 1.5, photo: Infinity };

function drawPatch(patch, view) {
  const [width, height] = photos[patch.photo].size;
  const [left, top, side] = frame(patch, ROOM[view]);
  const path = patch.outline && `M${corners(patch).join("L")}Z`;
  const isWhole = view === "photo" && path;
  return svg(
    "svg",
    { viewBox: isWhole ? `0 0 ${width} ${height}` : `${left} ${top} ${side} ${side}` },
    svg("image", { href: photoUrl(patch.photo), width, height, preserveAspectRatio: "none" }),
    path && svg("path", { class: "shade", d: `M0,0H${width}V${height}H0Z${path}` }),
    path && svg("path", { class: "outline", d: path }),
  );
}

// A tile is drawn when it comes near the screen, so that a page of thousands opens at once.
const nearScreen = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      nearScreen.unobserve(target);
      target.append(target.draw());
    }
  },
  { rootMargin: "600px" },
);

function tile(patch, view = state.patches) {
  const node = html("span.tile", { role: "img", title: photos[patch.photo]?.path ?? "This image is gone" });
  node.draw = () => drawPatch(patch, view);
  if (photos[patch.photo]) nearScreen.observe(node);
  return node;
}

function classBar(label, share, full = 1) {
  const item = classes[label];
  return html(
    item.seen ? "a.bar" : "a.bar.unseen",
    { href: `#class/${label}`, title: item.name },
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
