// The t-SNE map of patches, on a canvas.

const THUMBNAIL = 44;
const MARGIN = 36;
const REACH = 22;
const MOST_ZOOM = 40;
const KEY_STEP = 60;

const hue = (number) => `oklch(${0.58 + 0.09 * (number % 3)} 0.16 ${(number * 137.508) % 360})`;
const attributeAt = (point) => attributes[point.attributes[0]];

// What a point can be coloured by: each gives its group, with the page that a click on the point opens.
const GROUPINGS = {
  part: (point) => ({ ...parts[point.region], href: `#attribute/${attributeAt(point).id}` }),
  attribute: (point) => {
    const { number, name, id } = attributeAt(point);
    return { number, name, colour: hue(number), href: `#attribute/${id}` };
  },
  class: (point) => {
    const { label, name } = classes[photos[point.photo].label];
    return { number: label, name, colour: hue(label), href: `#class/${label}` };
  },
};

// One point for each group: its most typical, as points come in that order. Parts of the objects come first.
function landmarks(shown) {
  const rank = (point) => attributeAt(point).rank;
  const isBackground = (point) => Boolean(attributeAt(point).background);
  const first = new Map();
  for (const point of [...shown].sort((one, other) => isBackground(one) - isBackground(other))) {
    if (!first.has(point.group.number)) first.set(point.group.number, point);
  }
  return [...first.values()].sort((one, other) => rank(one) - rank(other));
}

class PatchMap {
  constructor(isChosen) {
    this.chosen = points.filter(isChosen);
    this.canvas = html("canvas", { role: "application", tabindex: 0, "aria-label": "A t-SNE map of patches" });
    this.tip = html("a.card.tip", { hidden: "", tabindex: -1, "aria-live": "polite", click: () => this.remember() });
    this.pictures = new Map();
    this.pointers = new Map();
    const button = (label, title, click) => html("button", { title, "aria-label": title, click }, label);
    const buttons = [
      button("+", "Zoom in", () => this.zoomBy(1.6)),
      button("−", "Zoom out", () => this.zoomBy(1 / 1.6)),
      button("↺", "Show everything", () => this.setView(1, 0, 0)),
    ];
    this.node = text("div.panel.map", this.canvas, text("div.zoom", buttons), this.tip);
    this.listen();
    const [zoom, left, top] = (address().options.get("zoom") ?? "").split("_").map(Number);
    this.setView(Math.min(MOST_ZOOM, Math.max(1, zoom || 1)), left || 0, top || 0);
    this.regroup();
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  get width() { return this.canvas.clientWidth; }
  get height() { return this.canvas.clientHeight; }

  // `left` and `top` are where the map's corner lies, in widths and heights of the canvas.
  setView(zoom, left, top) {
    const within = (offset) => Math.min(0, Math.max(offset, 1 - zoom));
    Object.assign(this, { zoom, left: within(left), top: within(top) });
    this.tip.hidden = true;
    this.redraw();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.remember(), 150);
  }

  // Keeps the zoom in the address.
  remember() {
    const { view, id, options } = address();
    if (!this.canvas.isConnected || view !== "map") return;
    if (this.zoom > 1) options.set("zoom", [this.zoom, this.left, this.top].map((value) => +value.toFixed(3)).join("_"));
    else options.delete("zoom");
    history.replaceState(history.state, "", `#map${id ? `/${id}` : ""}${options.size ? `?${options}` : ""}`);
  }

  regroup() {
    for (const point of points) point.group = GROUPINGS[state.colour](point);
    this.landmarks = landmarks(this.chosen);
    this.redraw();
  }

  zoomBy(factor, x = this.width / 2, y = this.height / 2) {
    const zoom = Math.min(MOST_ZOOM, Math.max(1, this.zoom * factor));
    const around = (fixed, offset) => fixed - ((fixed - offset) * zoom) / this.zoom;
    this.setView(zoom, around(x / this.width, this.left), around(y / this.height, this.top));
  }

  moveBy(right, down) {
    this.setView(this.zoom, this.left + right / this.width, this.top + down / this.height);
  }

  open() {
    if (!this.tip.hidden) this.tip.click();
  }

  // Looks at the next or the previous of the named points.
  step(by) {
    const index = this.named.indexOf(this.hovered);
    const point = this.named.at((index < 0 ? Math.min(by, 0) : index + by) % this.named.length);
    if (point) this.preview(point, ...point.at);
  }

  press(event) {
    const actions = {
      ArrowLeft: () => this.moveBy(KEY_STEP, 0),
      ArrowRight: () => this.moveBy(-KEY_STEP, 0),
      ArrowUp: () => this.moveBy(0, KEY_STEP),
      ArrowDown: () => this.moveBy(0, -KEY_STEP),
      "+": () => this.zoomBy(1.6),
      "=": () => this.zoomBy(1.6),
      "-": () => this.zoomBy(1 / 1.6),
      n: () => this.step(1),
      p: () => this.step(-1),
      Enter: () => this.open(),
    };
    if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  }

  listen() {
    const on = (name, handler) => this.canvas.addEventListener(name, handler, { passive: false });
    on("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.offsetX, event.offsetY);
    });
    on("keydown", (event) => this.press(event));
    on("pointerdown", (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      this.pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
      this.travel = 0;
    });
    on("pointermove", (event) => (this.pointers.has(event.pointerId) ? this.drag(event) : this.hover(event)));
    on("pointercancel", (event) => this.pointers.delete(event.pointerId));
    on("pointerleave", (event) => (this.tip.hidden ||= event.pointerType === "mouse"));
    on("pointerup", (event) => {
      this.pointers.delete(event.pointerId);
      this.isFinger = event.pointerType !== "mouse";
    });
    on("click", (event) => {
      if (this.travel > 6) return;
      const before = !this.tip.hidden && this.hovered;
      this.hover(event);
      this.tip.classList.toggle("tappable", this.isFinger);
      if (!this.isFinger || before === this.hovered) this.open(); // A finger's first tap is its hover.
    });
  }

  drag({ pointerId, offsetX: x, offsetY: y }) {
    const [fromX, fromY] = this.pointers.get(pointerId);
    const other = [...this.pointers].find(([id]) => id !== pointerId)?.[1];
    this.pointers.set(pointerId, [x, y]);
    this.travel += Math.hypot(x - fromX, y - fromY);
    if (other) this.zoomBy(Math.hypot(x - other[0], y - other[1]) / (Math.hypot(fromX - other[0], fromY - other[1]) || 1), ...other);
    else if (this.travel > 6) this.moveBy(x - fromX, y - fromY);
  }

  hover({ offsetX: x, offsetY: y }) {
    const distance = ({ at }) => Math.hypot(at[0] - x, at[1] - y);
    const covering = this.pictured.find(({ at }) => Math.max(Math.abs(at[0] - x), Math.abs(at[1] - y)) < THUMBNAIL / 2);
    const near = this.chosen.filter((point) => distance(point) < REACH).sort((one, other) => distance(one) - distance(other));
    this.preview(covering ?? near[0], x, y);
  }

  preview(point, x, y) {
    if (point && point !== this.hovered) {
      const [first, ...others] = point.attributes.map((number) => attributes[number].name);
      const words = text("div.text", text("h3", first), others.join(" · "), text("small.one-line", photoCaption(point.photo)));
      this.tip.replaceChildren(text("span.tile", drawPatch(point, "context")), words);
    }
    if (point) this.tip.href = point.group.href;
    this.hovered = point;
    this.tip.hidden = !point;
    this.canvas.style.cursor = point ? "pointer" : "";
    const beside = (at, size, room) => `${Math.max(4, at + 18 + size < room ? at + 18 : at - 18 - size)}px`;
    this.tip.style.left = beside(x, this.tip.offsetWidth, this.width);
    this.tip.style.top = beside(y, this.tip.offsetHeight, this.height);
  }

  redraw() {
    cancelAnimationFrame(this.request);
    this.request = requestAnimationFrame(() => this.draw());
  }

  draw() {
    const { width, height } = this;
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    for (const point of points) {
      const place = (share, size) => this.zoom * (MARGIN + share * (size - 2 * MARGIN));
      point.at = [this.left * width + place(point.x, width), this.top * height + place(point.y, height)];
    }
    const isVisible = ({ at: [x, y] }) => x > -THUMBNAIL && y > -THUMBNAIL && x < width + THUMBNAIL && y < height + THUMBNAIL;
    const radius = Math.min(6, (width < 600 ? 1.8 : 2.8) * Math.sqrt(this.zoom));
    const dots = (shown, colour) => {
      for (const point of shown.filter(isVisible)) {
        pen.fillStyle = colour(point);
        pen.beginPath();
        pen.arc(...point.at, radius, 0, 2 * Math.PI);
        pen.fill();
      }
    };
    if (this.chosen.length < points.length) dots(points, () => "#8883");
    dots(this.chosen, (point) => point.group.colour);
    this.annotate(pen, isVisible);
  }

  // Names, then pictures, each where nothing has been drawn yet.
  annotate(pen, isVisible) {
    const taken = [];
    const claim = ([x, y], width, height) =>
      !taken.some((box) => 2 * Math.abs(box.x - x) < box.width + width && 2 * Math.abs(box.y - y) < box.height + height) &&
      taken.push({ x, y, width, height });
    const withPictures = state.marks === "pictures";
    const style = getComputedStyle(this.node);
    Object.assign(pen, { font: `600 12px ${style.fontFamily}`, textAlign: "center", lineJoin: "round" });
    Object.assign(this, { pictured: [], named: [] });
    for (const point of this.landmarks.filter(isVisible)) {
      const name = point.group.name.slice(0, 32);
      const [x, y] = point.at;
      const width = pen.measureText(name).width;
      if (!claim([x, y + 8 * withPictures], Math.max(width, THUMBNAIL) + 14, withPictures ? THUMBNAIL + 26 : 22)) continue;
      this.named.push(point);
      if (withPictures) this.drawPicture(pen, point);
      const inside = x < 0 || x > this.width ? x : Math.max(width / 2 + 4, Math.min(x, this.width - width / 2 - 4));
      const place = [inside, y + (withPictures ? THUMBNAIL / 2 + 14 : 4)];
      Object.assign(pen, { strokeStyle: style.backgroundColor, fillStyle: style.color, lineWidth: 4 });
      pen.strokeText(name, ...place);
      pen.fillText(name, ...place);
    }
    if (!withPictures || (this.zoom < 1.5 && this.chosen.length === points.length)) return;
    for (const point of this.chosen.filter(isVisible)) {
      if (claim(point.at, THUMBNAIL + 4, THUMBNAIL + 4)) this.drawPicture(pen, point);
    }
  }

  drawPicture(pen, point) {
    if (!this.pictures.has(point.photo)) {
      this.pictures.set(point.photo, html("img", { load: () => this.redraw(), src: photoUrl(point.photo) }));
    }
    const picture = this.pictures.get(point.photo);
    const box = [...point.at.map((value) => value - THUMBNAIL / 2), THUMBNAIL, THUMBNAIL];
    const scale = picture.naturalWidth / photos[point.photo].size[0];
    const [left, top, side] = frame(point, "close").map((value) => value * scale);
    if (scale) pen.drawImage(picture, left, top, side, side, ...box);
    Object.assign(pen, { strokeStyle: point.group.colour, lineWidth: 2 });
    pen.strokeRect(...box);
    this.pictured.push(point);
  }
}

function mapView(id) {
  const focus = attributeOf(id);
  if (id && !focus) return attributeView(id);
  const isId = /^a\d+$/i.test(state.query);
  const isChosen = (point) => {
    const own = point.attributes.map((number) => attributes[number]);
    if (focus || isId) return own.includes(focus ?? attributeOf(state.query));
    return own.some(({ name }) => matches(`${name} ${parts[point.region]?.name ?? ""} ${photoCaption(point.photo)}`));
  };
  const map = new PatchMap(isChosen);
  const groupings = { ...(parts.length && { part: "Part" }), attribute: parts.length ? "Look" : "Attribute", ...(classes.length && { class: "Class" }) };
  return [
    heading(
      focus ? `${focus.name} on the map` : `Map of ${parts.length ? "parts" : "patches"}`,
      `${counted(map.chosen.length, "patch", "patches")} by t-SNE. Scroll or pinch to zoom, hover or tap to look, click to open. ` +
        "Keys: arrows move, + and − zoom, n and p look, Enter opens.",
      Object.keys(groupings).length > 1 && choice("Colour by", "colour", groupings, () => map.regroup()),
      choice("Show", "marks", { pictures: "Pictures", names: "Names only" }, () => map.redraw()),
    ),
    map.node,
  ];
}
