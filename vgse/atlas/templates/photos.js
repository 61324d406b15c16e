// Drawing photos: a patch outlined in its photo, a photo with its parts coloured in, and labels that point at parts.
// A patch is { photo, region }, and a plain photo is { photo }.

const ROOM = { close: 1.05, context: 1.5, photo: Infinity };
const LEAST_SIDE = { close: 0.15, context: 0.52, photo: 1 }; // of the photo, so that a small part can be placed

const photoUrl = (row) => `data:image/webp;base64,${photos[row].webp}`;
const photoCaption = (row) => classes[photos[row].label]?.name ?? photos[row].path;

// An outline's rings, as corners in the photo's pixels.
function rings({ photo, region }) {
  const { size, outlines } = photos[photo];
  const corner = (ring, index) => size.map((side, axis) => (ring[2 * index + axis] * side) / atlas.steps);
  return (outlines[region] ?? []).map((ring) => Array.from({ length: ring.length / 2 }, (_, index) => corner(ring, index)));
}

// Each ring as a curve through the middles of its sides.
function outlinePath(patch) {
  const curve = (ring) => {
    const middle = (index) => ring.at(index).map((value, axis) => (value + ring[(index + 1) % ring.length][axis]) / 2);
    return `M${middle(-1)}${ring.map((corner, index) => `Q${corner} ${middle(index)}`).join("")}Z`;
  };
  return rings(patch).map(curve).join("");
}

// The square of the photo to show, as [left, top, side]. It reaches past a photo that is too narrow for the patch.
function frame(patch, view) {
  const { size } = photos[patch.photo];
  const corners = rings(patch).flat();
  const spans = size.map((side, axis) => {
    const values = corners.length ? corners.map((corner) => corner[axis]) : [side / 2];
    return [Math.min(...values), Math.max(...values)];
  });
  const extent = Math.max(...spans.map(([low, high]) => high - low));
  const wanted = corners.length ? Math.max(ROOM[view] * extent, LEAST_SIDE[view] * Math.min(...size)) : Infinity;
  const side = Math.max(extent, Math.min(...size, wanted));
  const start = ([low, high], axis) =>
    side > size[axis] ? (size[axis] - side) / 2 : Math.max(0, Math.min(size[axis] - side, (low + high - side) / 2));
  return [...spans.map(start), side];
}

function drawPhoto(photo, viewBox, ...shapes) {
  const [width, height] = photos[photo].size;
  const image = svg("image", { href: photoUrl(photo), width, height, preserveAspectRatio: "none" });
  return svg("svg", { viewBox: viewBox ?? `0 0 ${width} ${height}` }, image, ...shapes);
}

function drawPatch(patch, view) {
  const [width, height] = photos[patch.photo].size;
  const [left, top, side] = frame(patch, view);
  const path = outlinePath(patch);
  return drawPhoto(
    patch.photo,
    view === "photo" ? null : `${left} ${top} ${side} ${side}`,
    path && svg("path", { class: "shade", d: `M0,0H${width}V${height}H0Z${path}` }),
    path && svg("path", { class: "edge", d: path }),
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

function enlarge(patch) {
  const dialog = html(
    "dialog",
    { click: () => dialog.close(), close: () => dialog.remove() },
    drawPatch(patch, "photo"),
    text("div.text", text("small", photos[patch.photo].path), text("button", "Close")),
  );
  document.body.append(dialog);
  dialog.showModal();
}

const enlargingTile = (patch, view) => html("button.enlarge", { click: () => enlarge(patch), title: "Enlarge" }, tile(patch, view));

// A mark is a patch of a part, with its `name` and the `href` that it leads to.
function markShape(mark, style) {
  const shape = svg("path", { class: style, d: outlinePath(mark), style: `--part: ${parts[mark.region].colour}` });
  return svg("a", { href: mark.href, tabindex: -1, "data-part": mark.region }, svg("title", {}, mark.name), shape);
}

const markedPhoto = (photo, marks, style) => drawPhoto(photo, null, marks.map((mark) => markShape(mark, style)));

// Ordered places from 0 to 1, moved until they are `gap` apart: the mean of pushing them down and pushing them up.
function spread(places, gap) {
  const step = Math.min(gap, 1 / places.length);
  const tops = places.map((place, index) => place - step * (index + 0.5)); // Where the first would begin, were all packed.
  return tops.map((_, index) => {
    const top = (Math.max(...tops.slice(0, index + 1)) + Math.min(...tops.slice(index))) / 2;
    return Math.max(0, Math.min(top, 1 - step * places.length)) + step * (index + 0.5);
  });
}

// Swaps items for as long as that lowers the sum of their `length` at their places. Shortest lines do not cross.
function uncross(items, length) {
  for (const [one, first] of items.entries()) {
    for (const [other, second] of items.entries()) {
      if (length(first, other) + length(second, one) < length(first, one) + length(second, other) - 1e-6) {
        [items[one], items[other]] = [second, first];
        return uncross(items, length);
      }
    }
  }
}

// A photo with labels down both sides, each with a line to its part.
function plate(photo, marks, style) {
  const { middles } = photos[photo];
  const placed = marks.filter(({ region }) => middles[region]).map((mark) => ({ ...mark, at: middles[mark.region].map((value) => value / atlas.steps) }));
  placed.sort((one, other) => one.at[0] - other.at[0]);
  const [lines, labels] = [[], []];
  [placed.splice(0, Math.floor(placed.length / 2)), placed].forEach((column, side) => {
    column.sort((one, other) => one.at[1] - other.at[1]);
    const heights = spread(column.map(({ at }) => at[1]), 0.085);
    uncross(column, ({ at }, index) => Math.hypot(at[0] - side, at[1] - heights[index]));
    heights.forEach((height, index) => {
      const { at, href, name, region } = column[index];
      const line = `M${side},${height}L${at}`;
      lines.push(svg("g", { "data-part": region }, svg("path", { class: "halo", d: line }), svg("path", { d: line }), svg("path", { class: "point", d: `M${at}h0.0001` })));
      const properties = { href, title: name, "data-part": region, style: `top: ${100 * height}%; --part: ${parts[region].colour}` };
      labels.push(html(side ? "a.label.right" : "a.label.left", properties, text("span.one-line", name)));
    });
  });
  const leaders = svg("svg", { class: "leaders", viewBox: "0 0 1 1", preserveAspectRatio: "none" }, lines);
  const [width, height] = photos[photo].size;
  return text("div.plate", html("div", { style: `--shape: ${width / height}` }, markedPhoto(photo, marks, style), leaders, labels));
}

// Pointing at a part anywhere in `node` dims the other parts throughout it.
function linkParts(node) {
  const light = ({ target }) => {
    const part = target.closest("[data-part]")?.dataset.part;
    for (const other of node.querySelectorAll("[data-part]")) other.classList.toggle("dim", Boolean(part) && other.dataset.part !== part);
  };
  return fill(node, { pointerover: light, pointerleave: light, focusin: light }, []);
}
