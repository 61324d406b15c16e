// The t-SNE map of patches, on a canvas.

const THUMBNAIL = 44;
const MARGIN = 36;
const REACH = 22;
const MOST_ZOOM = 40;

const hue = (number) => `oklch(${0.58 + 0.09 * (number % 3)} 0.16 ${(number * 137.508) % 360})`;
const groupOf = (point) => (state.colour === "class" ? photos[point.photo].label : point.attribute);
const groupName = (group) => (state.colour === "class" ? classes : attributes)[group].name;

// One point for each group: its most typical, as points come in that order. Parts of the objects come first.
function landmarks(shown) {
  const rank = (point) => attributes[point.attribute].rank;
  const isBackground = (point) => Boolean(attributes[point.attribute].background);
  const first = new Map();
  for (const point of [...shown].sort((one, other) => isBackground(one) - isBackground(other))) {
    if (!first.has(groupOf(point))) first.set(groupOf(point), point);
  }
  return [...first.values()].sort((one, other) => rank(one) - rank(other));
}

class PatchMap {
  constructor(isChosen) {
    this.chosen = points.filter(isChosen);
    this.canvas = html("canvas", { role: "img", "aria-label": "A t-SNE map of patches" });
    this.tip = html("div.card.tip", { hidden: "" });
    this.pictures = new Map();
    this.pointers = new Map();
    const button = (label, title, click) => html("button", { title, "aria-label": title, click }, label);
    const middle = () => [this.width / 2, this.height / 2];
    const buttons = [
      button("+", "Zoom in", () => this.zoomBy(1.6, ...middle())),
      button("−", "Zoom out", () => this.zoomBy(1 / 1.6, ...middle())),
      button("↺", "Show everything", () => this.reset()),
    ];
    this.node = text("div.panel.map", this.canvas, text("div.zoom", buttons), this.tip);
    this.listen();
    this.reset();
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  get width() { return this.canvas.clientWidth; }
  get height() { return this.canvas.clientHeight; }

  reset() {
    Object.assign(this, { zoom: 1, left: 0, top: 0 });
    this.regroup();
  }

  regroup() {
    this.landmarks = landmarks(this.chosen);
    this.redraw();
  }

  zoomBy(factor, x, y) {
    const zoom = Math.min(MOST_ZOOM, Math.max(1, this.zoom * factor));
    const growth = zoom / this.zoom;
    this.zoom = zoom;
    this.moveTo(x - (x - this.left) * growth, y - (y - this.top) * growth);
  }

  moveTo(left, top) {
    this.left = Math.min(0, Math.max(left, this.width * (1 - this.zoom)));
    this.top = Math.min(0, Math.max(top, this.height * (1 - this.zoom)));
    this.tip.hidden = true;
    this.redraw();
  }

  listen() {
    const on = (name, handler) => this.canvas.addEventListener(name, handler, { passive: false });
    on("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.offsetX, event.offsetY);
    });
    on("pointerdown", (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      this.pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
      this.travel = 0;
    });
    on("pointermove", (event) => (this.pointers.has(event.pointerId) ? this.drag(event) : this.hover(event)));
    on("pointercancel", (event) => this.pointers.delete(event.pointerId));
    on("pointerleave", (event) => (this.tip.hidden ||= event.pointerType === "mouse"));
    on("pointerup", (event) => {
      if (!this.pointers.delete(event.pointerId) || this.travel > 6) return;
      const before = !this.tip.hidden && this.hovered;
      this.hover(event);
      const isMeant = event.pointerType === "mouse" || before === this.hovered; // A finger's first tap is its hover.
      if (this.hovered && isMeant) location.hash = `${state.colour}/${groupOf(this.hovered)}`;
    });
  }

  drag({ pointerId, offsetX: x, offsetY: y }) {
    const [fromX, fromY] = this.pointers.get(pointerId);
    const other = [...this.pointers].find(([id]) => id !== pointerId)?.[1];
    this.pointers.set(pointerId, [x, y]);
    this.travel += Math.hypot(x - fromX, y - fromY);
    if (other) this.zoomBy(Math.hypot(x - other[0], y - other[1]) / (Math.hypot(fromX - other[0], fromY - other[1]) || 1), ...other);
    else if (this.travel > 6) this.moveTo(this.left + x - fromX, this.top + y - fromY);
  }

  hover({ offsetX: x, offsetY: y }) {
    const distance = ({ at }) => Math.hypot(at[0] - x, at[1] - y);
    const covering = this.pictured.find(({ at }) => Math.max(Math.abs(at[0] - x), Math.abs(at[1] - y)) < THUMBNAIL / 2);
    const near = this.chosen.filter((point) => distance(point) < REACH).sort((one, other) => distance(one) - distance(other));
    const point = covering ?? near[0];
    if (point && point !== this.hovered) {
      const attribute = attributes[point.attribute];
      const words = text("div.text", text("h3", attribute.name), text("small.one-line", photoCaption(point.photo)));
      this.tip.replaceChildren(text("span.tile", drawPatch(point, "context")), words);
    }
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
      point.at = [this.left + place(point.x, width), this.top + place(point.y, height)];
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
    dots(this.chosen, (point) => hue(groupOf(point)));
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
    this.pictured = [];
    for (const point of this.landmarks.filter(isVisible)) {
      const name = groupName(groupOf(point)).slice(0, 32);
      const [x, y] = point.at;
      const width = pen.measureText(name).width;
      if (!claim([x, y + 8 * withPictures], Math.max(width, THUMBNAIL) + 14, withPictures ? THUMBNAIL + 26 : 22)) continue;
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
    const [left, top, side] = frame(point, 1).map((value) => value * scale);
    if (scale) pen.drawImage(picture, left, top, side, side, ...box);
    Object.assign(pen, { strokeStyle: hue(groupOf(point)), lineWidth: 2 });
    pen.strokeRect(...box);
    this.pictured.push(point);
  }
}

function mapView(number) {
  const focus = attributes[number];
  const isFound = (point) => matches(`${attributeWords(attributes[point.attribute])} ${photoCaption(point.photo)}`);
  const map = new PatchMap((point) => (focus && !state.query ? point.attribute === number : isFound(point)));
  return [
    heading(
      focus && !state.query ? `${focus.name} on the map` : "Map of patches",
      `${counted(map.chosen.length, "patch", "patches")} by t-SNE. Scroll or pinch to zoom, hover or tap to look, click to open.`,
      classes.length > 0 && choice("Colour by", "colour", { attribute: "Attribute", class: "Class" }, () => map.regroup()),
      choice("Show", "marks", { pictures: "Pictures", names: "Names only" }, () => map.redraw()),
    ),
    map.node,
  ];
}
