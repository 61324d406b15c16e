// The metrics, the seen/unseen curve, each class's accuracy and the worst confusions.

const METRICS = {
  zsl_top1: "Zero-shot top-1",
  unseen: "Unseen accuracy",
  seen: "Seen accuracy",
  harmonic: "Harmonic mean",
  ausuc: "Area under the curve",
};
const CONTROLS = { seen_top1: "Top-1 among seen classes", zsl_top1: "Top-1 among unseen classes" };
const DEPARTURES = {
  "web-pretrained": "A model that it uses learned from more than ImageNet-1K, and may have met the unseen classes.",
  "imagenet-overlap": "Some unseen classes are among the ImageNet classes that the backbone learned.",
  transductive: "It learned from unlabelled images too.",
  "few-shot": "Some unseen classes were given example pictures.",
};

function curveChart(curve, metrics) {
  const x = (unseen) => 52 + 4.2 * unseen;
  const y = (seen) => 315 - 3 * seen;
  const line = `M${curve.map(([unseen, seen]) => [x(unseen), y(seen)]).join("L")}`;
  const ticks = [0, 25, 50, 75, 100].map((value) => [
    svg("path", { class: "rule", d: `M${x(0)},${y(value)}H${x(100)}M${x(value)},${y(0)}V${y(100)}` }),
    svg("text", { x: x(value), y: y(0) + 17 }, `${value}`),
    svg("text", { x: x(0) - 15, y: y(value) + 4 }, `${value}`),
  ]);
  return svg(
    "svg",
    { class: "curve", viewBox: "0 0 490 360", role: "img", "aria-label": "Seen against unseen accuracy" },
    ticks,
    svg("path", { class: "area", d: `${line}L${x(0)},${y(0)}Z` }),
    svg("path", { class: "line", d: line }),
    svg("circle", { cx: x(metrics.unseen), cy: y(metrics.seen), r: 6 }),
    svg("text", { x: x(50), y: 354 }, "Unseen accuracy, %"),
    svg("text", { transform: `translate(12 ${y(50)}) rotate(-90)` }, "Seen accuracy, %"),
  );
}

function confusionCard({ label, predicted, count, images, photos: examples }) {
  const link = (item) => html("a", { href: `#class/${item.label}` }, item.name);
  const other = classes[predicted].photos.slice(0, 1).map((photo) => enlargingTile({ photo }, "context"));
  other[0]?.classList.add("other");
  return text(
    "div.card.confusion",
    text("div.tiles", examples.filter((photo) => photos[photo]).map((photo) => enlargingTile({ photo }, "context")), other),
    text(
      "div.text",
      text("p", link(classes[label]), " taken for ", link(classes[predicted])),
      text("small", `${count} of ${counted(images, "test image")}`),
    ),
  );
}

// The same classifier on other inputs than the attributes.
function controlsTable(controls) {
  const row = ([name, figures]) =>
    text("tr", text("th", name.replaceAll("_", " ")), Object.keys(CONTROLS).map((key) => text("td", decimal(figures[key], 1))));
  const head = text("tr", text("th", "It reads"), Object.values(CONTROLS).map((name) => text("td", name)));
  const table = text("table", head, Object.entries(controls).map(row));
  return section("Controls", "The same classifier on other inputs, to show what the attributes are worth.", text("div.panel.wide", table));
}

function resultsView() {
  const { metrics, curve, accuracy } = atlas.results;
  const isAbout = (...labels) => labels.some((label) => isClassFound(classes[label]));
  const confusions = atlas.results.confusions.filter(({ label, predicted }) => isAbout(label, predicted));
  const share = (entry) => entry.right / entry.images;
  const bars = accuracy
    .filter((entry) => isAbout(entry.label))
    .sort((one, other) => share(one) - share(other))
    .map((entry) => classBar(entry.label, share(entry)));
  const departures = metrics.departures.map((name) => text("p.notice", text("b", `Not strict zero-shot: ${name}. `), DEPARTURES[name]));
  return [
    heading(
      "Results",
      `Percentages on ${counted(metrics.test_images, "test image")}, as means over classes. Validation is on held-out seen classes.` +
        (departures.length ? "" : " No departures from strict zero-shot."),
    ),
    departures,
    state.query && text("p.notice", `Only classes that match “${state.query}” are listed: ${bars.length}.`),
    text(
      "div.figures",
      Object.entries(METRICS).map(([key, name]) => figure(decimal(metrics[key], 1), name, `validation ${decimal(metrics.validation[key], 1)}`)),
    ),
    metrics.controls && controlsTable(metrics.controls),
    text(
      "div.columns",
      curve.length > 0 &&
        section("Seen against unseen", "As the bias toward seen classes changes. The dot is this run.", text("div.panel", curveChart(curve, metrics))),
      bars.length > 0 && section("Accuracy by class", "Among all classes, worst first. Orange is unseen.", text("div.panel.scroll", bars)),
    ),
    confusions.length > 0 &&
      section("Worst confusions", "Test images that went wrong. The framed picture is of the class they went to.", text("div.grid", confusions.map(confusionCard))),
  ];
}
