// The attribute cards, and the page of one attribute.

const NAMED_BY = { model: "model-labelled", user: "renamed" };
const nameTag = (attribute) => attribute.named_by && text("span.tag", NAMED_BY[attribute.named_by]);
const attributeWords = (attribute) => `${attribute.id} ${attribute.name}`;
const holderNames = (attribute) => attribute.holders.slice(0, 3).map(([label]) => classes[label].name).join(" · ");

function attributeCard(attribute, note = holderNames(attribute)) {
  const measures = [
    `coherence ${decimal(attribute.coherence)}`,
    `stability ${decimal(attribute.stability)}`,
    attribute.classes && counted(Math.round(attribute.classes), "class", "classes"),
  ];
  return html(
    "a.card.attribute",
    { href: `#attribute/${attribute.number}` },
    text("div.tiles", attribute.typical.slice(0, 6).map((patch) => tile(patch))),
    attribute.named_by && text("span.origin", `${attribute.id} · ${NAMED_BY[attribute.named_by]}`),
    text(
      "div.text",
      text("h3", attribute.name),
      note && html("div.holders.one-line", { title: note }, note),
      text("small", measures.filter(Boolean).join(" · ")),
      attribute.background && text("div", text("span.tag", `background: ${attribute.background}`)),
    ),
  );
}

function attributeGrids(listed) {
  const merit = (attribute) => (state.order === "rank" ? -attribute.rank : (attribute[state.order] ?? -1));
  const sorted = [...listed].sort((one, other) => merit(other) - merit(one));
  const cards = (chosen) => text("div.grid", chosen.map((attribute) => attributeCard(attribute)));
  const background = sorted.filter((attribute) => attribute.background);
  return [
    cards(sorted.filter((attribute) => !attribute.background)),
    background.length > 0 &&
      section("Background", "These seem to show what surrounds the objects, or how the pictures were made.", cards(background)),
  ];
}

function attributesView() {
  const background = attributes.filter((attribute) => attribute.background).length;
  const orders = { rank: "Best first", coherence: "Coherence", stability: "Stability", share: "Size" };
  return [
    heading(
      `${counted(attributes.length, "attribute")}, found without attribute labels`,
      `Patches of ${counted(atlas.images, "image")}, grouped by what ${atlas.backbone} sees in them. ` +
        (attributes.some((attribute) => attribute.named_by === "model") ? "Model-labelled names are SigLIP’s guesses. " : "") +
        (background ? `Background comes last (${background}).` : ""),
      choice("Order", "order", classes.length ? { ...orders, classes: "Sharing" } : orders),
      choice("Show", "patches", { context: "In context", close: "Close-ups", photo: "Whole photos" }),
    ),
    atlas.missing > 0 && text("p.notice", `Left out, as changed or gone: ${counted(atlas.missing, "image")}.`),
    attributeGrids(attributes),
  ];
}

function captioned(patch) {
  const { label } = photos[patch.photo];
  const link = classes[label] ? { href: `#class/${label}` } : {};
  return html("a", link, tile(patch, "photo"), text("small.one-line", photoCaption(patch.photo)));
}

function attributeView(number) {
  const attribute = attributes[number];
  if (!attribute) return attributesView();
  const others = points.filter((point) => point.attribute === number).slice(0, 48);
  const bars = attribute.holders.map(([label, share]) => classBar(label, share, attribute.holders[0][1]));
  return [
    heading(
      [attribute.name, " ", nameTag(attribute)],
      [
        attribute.background && `Marked as background: ${attribute.background}. `,
        `To rename it, write a name beside ${attribute.id} in the run’s names.csv and run vgse report. `,
        html("a", { href: `#map/${number}` }, "Find it on the map"),
      ],
    ),
    text("div.gallery", attribute.typical.map(captioned)),
    text(
      "div.figures",
      figure(percent(attribute.share), "Size", "Its share of all patches"),
      figure(decimal(attribute.coherence), "Coherence", "Mean cosine between its patches"),
      figure(decimal(attribute.stability), "Stability", "Overlap with its match from other seeds"),
      attribute.classes &&
        figure(decimal(attribute.classes, 1), "Classes share it", `The top one holds ${percent(attribute.top_class_share)} of it`),
    ),
    text(
      "div.columns",
      bars.length > 0 &&
        section("Classes that have it", "The share of each class’s patches. Orange is unseen, so predicted.", text("div.panel", bars)),
      others.length > 0 &&
        section("More of its patches", "From the map, typical or not.", text("div.gallery.dense", others.map((patch) => tile(patch, "close")))),
    ),
  ];
}
