// The attribute cards, arranged by part where there are parts, and the page of one attribute.

const NAMED_BY = { model: "model-labelled", user: "renamed" };
const KINDS = { colour: "Colours", look: "Looks" };

const nameTag = (attribute) => attribute.named_by && text("span.tag", NAMED_BY[attribute.named_by]);
const swatch = (colour) => html("i.swatch", { style: `background: ${colour}` });
const colourSwatch = (attribute) => attribute.swatch && swatch(attribute.swatch);
const holderNames = ({ holders = [] }) => holders.slice(0, 3).map(([label]) => classes[label].name).join(" · ");
const strengthText = (share) => (parts.length ? `strength ${percent(share)}` : `${percent(share)} of its patches`);

// By its id, its name or its part, or by a class that has it.
function isFound(attribute) {
  if (/^a\d+$/i.test(state.query)) return attribute.id === plain(state.query);
  return matches(`${attribute.name} ${parts[attribute.part]?.name ?? ""}`) || attribute.owners.some((item) => matches(item.name));
}

function attributeCard(attribute, note = holderNames(attribute)) {
  const measures = [
    attribute.id,
    !parts.length && `coherence ${decimal(attribute.coherence)}`,
    `stability ${decimal(attribute.stability)}`,
    attribute.classes && counted(Math.round(attribute.classes), "class", "classes"),
  ];
  const tiles = attribute.typical.slice(0, 6).map((patch) => tile(patch));
  return html(
    "a.card.attribute",
    { href: `#attribute/${attribute.id}` },
    text("div.tiles.six", tiles.length ? tiles : text("small", "No picture shows it clearly.")),
    attribute.named_by && (!parts.length || attribute.named_by === "user") && text("span.origin", NAMED_BY[attribute.named_by]),
    text(
      "div.text",
      text("h3", colourSwatch(attribute), attribute.name),
      note && html("div.holders.one-line", { title: note }, note),
      text("small", measures.filter(Boolean).join(" · ")),
      attribute.background && text("div", text("span.tag", `background: ${attribute.background}`)),
    ),
  );
}

const cards = (listed) => text("div.grid", listed.map((attribute) => attributeCard(attribute)));

// Colours and then looks, each under its heading.
function byKind(listed, grid = cards) {
  const ofKind = (kind) => listed.filter((attribute) => attribute.kind === kind);
  return Object.entries(KINDS).flatMap(([kind, title]) => (ofKind(kind).length ? [text("h4", title), grid(ofKind(kind))] : []));
}

function attributeGrids(listed) {
  const merit = (attribute) => (state.order === "rank" ? -attribute.rank : (attribute[state.order] ?? -1));
  const sorted = [...listed].sort((one, other) => merit(other) - merit(one));
  if (parts.length && state.order === "rank" && !state.query) {
    return parts.map((part) => {
      const own = sorted.filter((attribute) => attribute.part === part.number);
      return html("section.part", { id: `part-${part.number + 1}` }, text("h2", swatch(part.colour), part.name), byKind(own));
    });
  }
  const background = sorted.filter((attribute) => attribute.background);
  return [
    cards(sorted.filter((attribute) => !attribute.background)),
    background.length > 0 &&
      section("Background", "These seem to show what surrounds the objects, or how the pictures were made.", cards(background)),
  ];
}

// Photos with their parts coloured in, and the legend.
function overview() {
  const marks = (photo) => Object.keys(photos[photo].outlines).map((region) => ({ ...parts[region], photo, region }));
  const [first, ...others] = atlas.overview;
  const small = (photo) => text("figure", markedPhoto(photo, marks(photo), "filled"), text("small.one-line", photoCaption(photo)));
  const legend = parts.map(({ href, number, colour, name }) => html("a", { href, "data-part": number }, swatch(colour), name));
  return linkParts(
    text(
      "div.panel.overview",
      first !== undefined && text("figure", plate(first, marks(first), "filled"), text("small.one-line", photoCaption(first))),
      text("div.others", others.map(small)),
      html("nav.legend", { "aria-label": "Parts" }, legend),
    ),
  );
}

function attributesView() {
  const orders = { rank: parts.length ? "By part" : "Best first", coherence: "Coherence", stability: "Stability", share: "Size" };
  const controls = [
    choice("Order", "order", classes.length ? { ...orders, classes: "Sharing" } : orders),
    choice("Show", "patches", { context: "In context", close: "Close-ups", photo: parts.length ? "Whole objects" : "Whole photos" }),
  ];
  if (state.query) {
    const found = attributes.filter(isFound);
    return [searchHeading(counted(found.length, "attribute"), "classes", classes.filter(isClassFound), controls), attributeGrids(found)];
  }
  const background = attributes.filter((attribute) => attribute.background).length;
  const [count, images] = [counted(attributes.length, "attribute"), counted(atlas.images, "image")];
  const lead = parts.length
    ? `Found in ${images}, without attribute labels. Each is a colour or a look of one part, and the parts run from top to bottom. `
    : `Patches of ${images}, grouped by what ${atlas.backbone} sees in them. `;
  return [
    heading(
      parts.length ? `${counted(parts.length, "part")}, ${count}` : `${count}, found without attribute labels`,
      lead +
        (attributes.some((attribute) => attribute.named_by === "model") ? "Names are a model’s guesses, unless marked as renamed. " : "") +
        (background ? `Background comes last (${background}).` : ""),
      controls,
    ),
    atlas.missing > 0 && text("p.notice", `Left out, as changed or gone: ${counted(atlas.missing, "image")}.`),
    parts.length > 0 && state.order === "rank" && overview(),
    attributeGrids(attributes),
  ];
}

function captioned(patch) {
  const { label } = photos[patch.photo];
  const caption = text("small.one-line", photoCaption(patch.photo));
  return text("div", enlargingTile(patch, parts.length ? "context" : "photo"), classes[label] ? html("a", { href: `#class/${label}` }, caption) : caption);
}

function copyLink({ target }) {
  const say = (words) => () => (target.textContent = words);
  (navigator.clipboard?.writeText(location.href) ?? Promise.reject()).then(say("Copied"), say("Copy it from the address bar"));
}

function attributeView(id) {
  const attribute = attributeOf(id);
  if (!attribute) return notFound(`attribute “${id}”`, `They are a0 to ${attributes.at(-1).id}.`);
  const { holders = [], predicted = [] } = attribute;
  const part = parts[attribute.part];
  const others = points.filter((point) => point.attributes.includes(attribute.number)).slice(0, 48);
  const most = Math.max(...[...holders, ...predicted].map(([, share]) => share));
  const bars = (listed) => text("div.panel", listed.map(([label, share]) => classBar(label, share, most, `?from=${attribute.id}`)));
  const measure = part ? "Its mean strength in each class" : "The share of each class’s patches";
  return [
    heading(
      [colourSwatch(attribute), attribute.name, " ", text("span.tag", attribute.id), " ", nameTag(attribute)],
      [
        part && [`A ${attribute.kind} of `, html("a", { href: part.href }, part.name), ". "],
        attribute.background && `Marked as background: ${attribute.background}. `,
        `To rename it, write a name beside ${attribute.id} in the run’s names.csv and run vgse report. `,
        html("a", { href: `#map/${attribute.id}` }, "Find it on the map"),
      ],
      html("button", { click: copyLink }, "Copy link"),
    ),
    text("div.gallery", attribute.typical.map(captioned)),
    text(
      "div.figures",
      figure(percent(attribute.share), "Size", part ? "Its share of the objects’ regions" : "Its share of all patches"),
      figure(decimal(attribute.coherence), "Coherence", "Mean cosine between its patches"),
      figure(decimal(attribute.stability), "Stability", "Overlap with its match from another seed"),
      attribute.classes &&
        figure(decimal(attribute.classes, 1), "Classes share it", `The top one holds ${percent(attribute.top_class_share)} of it`),
    ),
    text(
      "div.columns",
      holders.length > 0 && section("Classes that have it", `${measure}, as measured.`, bars(holders)),
      predicted.length > 0 && section("Predicted to have it", "Unseen classes, from what is known of them.", bars(predicted)),
    ),
    others.length > 0 &&
      section("More of its patches", "From the map, typical or not.", text("div.gallery.dense", others.map((patch) => enlargingTile(patch, "context")))),
  ];
}
