// The class cards, and the page of one class.

function classCard(item, note) {
  return html(
    "a.card.class",
    { href: `#class/${item.label}` },
    item.photos.length ? tile({ photo: item.photos[0] }) : text("span.tile"),
    text("div.text", text("h3", item.name.split(/(?<=_)/).map((piece) => [piece, html("wbr")])), note && text("small", note)),
  );
}

function classGrid(listed) {
  const note = (item) => {
    const parts = item.attributes.map(([number]) => attributes[number]).filter((attribute) => !attribute.background);
    return parts.slice(0, 3).sort((one, other) => one.rank - other.rank)[0]?.name;
  };
  return text("div.grid.small", listed.map((item) => classCard(item, note(item))));
}

function classesView() {
  const [seen, unseen] = [true, false].map((isSeen) => classes.filter((item) => item.seen === isSeen));
  return [
    heading(counted(classes.length, "class", "classes"), "Each with one of its strongest attributes."),
    unseen.length > 0 &&
      section(`${unseen.length} unseen`, "Built from seen classes. Their pictures here are only for show.", classGrid(unseen)),
    section(`${seen.length} seen`, "Measured from their training images.", classGrid(seen)),
  ];
}

function classView(label) {
  const item = classes[label];
  if (!item) return attributesView();
  const score = atlas.results.accuracy.find((entry) => entry.label === label);
  const donors = item.mix.map(([donor, weight]) => classCard(classes[donor], `weight ${decimal(weight)}`));
  const cards = item.attributes
    .map(([number, share]) => [attributes[number], share])
    .sort(([one], [other]) => Boolean(one.background) - Boolean(other.background))
    .map(([attribute, share]) => attributeCard(attribute, `${percent(share)} of this class’s patches`));
  return [
    heading(
      [item.name, " ", unseenTag(item)],
      score ? `${score.right} of ${counted(score.images, "test image")} recognised, among all classes.` : "It has no test images.",
    ),
    item.description && text("p.description", item.description),
    text("div.gallery", item.photos.map((photo) => tile({ photo }))),
    donors.length > 0 &&
      section("Built from", "The seen classes with the largest weights in its mix.", text("div.grid.small.mix", donors)),
    section(
      "Strongest attributes",
      item.seen ? "Measured from its training images." : "Predicted from what is known of the class. The patches are from seen classes.",
      text("div.grid", cards),
    ),
  ];
}
