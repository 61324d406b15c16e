// Which view the address and the search box ask for.

const VIEWS = {
  attributes: attributesView,
  attribute: attributeView,
  map: mapView,
  classes: classesView,
  class: classView,
  results: resultsView,
};
const TABS = { attribute: "attributes", class: "classes" };
const search = document.getElementById("search");
const scrolled = new Map();

function searchView() {
  const isNumber = /^a\d+$/i.test(state.query);
  const found = attributes.filter((attribute) =>
    isNumber ? attribute.id === plain(state.query) : matches(`${attribute.name} ${holderNames(attribute)}`),
  );
  const foundClasses = classes.filter((item) => matches(`${item.name} ${item.description}`));
  const counts = [counted(found.length, "attribute"), classes.length && counted(foundClasses.length, "class", "classes")];
  return [
    heading(`“${state.query}”`, `${counts.filter(Boolean).join(" and ")} found.`),
    attributeGrids(found),
    foundClasses.length > 0 && section("Classes", "By name or description.", classGrid(foundClasses)),
  ];
}

function show() {
  const [asked, number] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(VIEWS, asked) ? asked : "attributes";
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#${TABS[name] ?? name}` ? "page" : null;
  }
  nearScreen.disconnect();
  const view = state.query && name !== "map" ? searchView() : VIEWS[name](Number(number));
  const main = document.querySelector("main");
  main.replaceChildren();
  fill(main, {}, view);
}

function clearSearch() {
  state.query = search.value = "";
}

search.addEventListener("input", () => {
  state.query = search.value.trim();
  show();
});
addEventListener("hashchange", ({ oldURL, newURL }) => {
  scrolled.set(oldURL.split("#")[1] ?? "", scrollY);
  clearSearch();
  show();
  scrollTo(0, scrolled.get(newURL.split("#")[1] ?? "") ?? 0);
});
// A link to the address that is open already changes no hash, yet it has to leave the search.
addEventListener("click", ({ target }) => {
  if (state.query && target.closest("a[href]")?.hash === location.hash) {
    clearSearch();
    show();
  }
});
history.scrollRestoration = "manual";
show();
