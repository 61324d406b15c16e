// The class cards, and the page of one class.

const isClassFound = (item) => matches(`${item.name} ${item.description}`);
const breakable = (name) => name.split(/(?<=_)/).flatMap((piece) => [piece, html("wbr")]);

function classCard(item, note) {
  return html(
    "a.card.class",
    { href: `#class/${item.label}` },
    item.photos.length ? tile({ photo: item.photos[0] }, "context") : text("span.tile"),
    text("div.text", text("h3", breakable(item.name)), note && text("small", note)),
  );
}

function classGrid(listed) {
  const note = (item) => {
    const name = item.attributes.map(([number]) => attributes[number]).find((attribute) => !attribute.background)?.name;
    return name && (item.seen ? name : `predicted: ${name}`);
  };
  return text("div.grid.small", listed.map((item) => classCard(item, note(item))));
}

function classesView() {
  const found = classes.filter(isClassFound);
  const [seen, unseen] = [true, false].map((isSeen) => found.filter((item) => item.seen === isSeen));
  const count = counted(found.length, "class", "classes");
  return [
    state.query ? searchHeading(count, "attributes", attributes.filter(isFound)) : heading(count, "Each with an attribute that tells it from the others."),
    unseen.length > 0 &&
      section(`${unseen.length} unseen`, "Predicted from what is known of them. Their test images are only for show.", classGrid(unseen)),
    seen.length > 0 && section(`${seen.length} seen`, "Measured from their training images.", classGrid(seen)),
  ];
}

// One of the class's own photos, with its telling attributes pointed out. Those of one part share a label.
function fieldMarks({ marks }) {
  const byPart = new Map();
  for (const mark of marks) {
    const { name, id } = attributes[mark.attribute];
    if (!byPart.has(mark.region)) byPart.set(mark.region, { ...mark, name, href: `#attribute/${id}` });
  }
  return marks.length > 0 && linkParts(text("div.panel", plate(marks[0].photo, [...byPart.values()], "marked")));
}

function matchedPhrases({ matched }) {
  const chip = (attribute) =>
    html("a.chip", { href: `#attribute/${attribute.id}` }, attribute.typical.slice(0, 1).map((patch) => tile(patch)), attribute.name);
  const chips = (numbers) => numbers.map((number) => chip(attributes[number]));
  const row = ([phrase, on, off]) => [
    text("dt", `“${phrase}”`),
    text("dd", chips(on), off.length > 0 && [text("small", "switches off"), chips(off)], !on.length && !off.length && text("small", "matches no attribute")),
  ];
  return matched.length > 0 && section("From its description", "The attributes that each phrase switches on.", text("dl.panel.matched", matched.map(row)));
}

function classView(label) {
  const item = /^\d+$/.test(label) && classes[label];
  if (!item) return notFound(`class “${label}”`);
  const score = atlas.results.accuracy.find((entry) => entry.label === item.label);
  const donors = item.mix.map(([donor, weight]) => classCard(classes[donor], `weight ${decimal(weight)}`));
  const from = attributeOf(address().options.get("from"));
  const led = from && [...from.holders, ...from.predicted].find(([holder]) => holder === item.label);
  const shares = new Map([...(led ? [[from.number, led[1]]] : []), ...item.attributes]);
  const listed = [...shares.keys()].map((number) => attributes[number]).sort((one, other) => Boolean(one.background) - Boolean(other.background));
  const note = ({ number, usual }) => `${item.seen ? "" : "predicted: "}${strengthText(shares.get(number))}, usually ${percent(usual)}`;
  const grid = (chosen) => text(item.seen ? "div.grid" : "div.grid.predicted", chosen.map((attribute) => attributeCard(attribute, note(attribute))));
  const origin = `${item.examples ? `its ${counted(item.examples, "example picture")} and ` : ""}what is known of the class`;
  return [
    heading(
      [item.name, " ", unseenTag(item)],
      score ? `${score.right} of ${counted(score.images, "test image")} recognised, among all classes.` : "It has no test images.",
    ),
    item.description && text("p.description", item.description),
    text("div.portrait", fieldMarks(item), text("div.gallery", item.photos.map((photo) => enlargingTile({ photo }, "context")))),
    matchedPhrases(item),
    section(
      item.seen ? "What tells it apart" : "What is predicted to tell it apart",
      `Strong in this class, and rare in the others. ${item.seen ? "Measured from its training images" : `Predicted from ${origin}`}. ` +
        "The cards show each attribute in any class.",
      parts.length ? byKind(listed, grid) : grid(listed),
    ),
    donors.length > 0 &&
      section("Built from", "The seen classes with the largest weights in its mix.", text("div.grid.small.mix", donors)),
  ];
}
