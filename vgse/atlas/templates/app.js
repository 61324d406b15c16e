// Showing the view that the address asks for, and keeping the reader's place in it.

const VIEWS = {
  attributes: attributesView,
  part: (number) => (parts[number - 1] ? attributesView() : notFound(`part “${number}”`)),
  attribute: attributeView,
  map: mapView,
  ...(classes.length && { classes: classesView, class: classView, results: resultsView }),
};
const TABS = { part: "attributes", attribute: "attributes", class: "classes" };
const search = document.getElementById("search");
const main = document.querySelector("main");
const focusable = () => [...main.querySelectorAll("a[href], button, select, canvas")];

// The scroll position and the focus of each entry in the browser's history.
const places = new Map();
let entry;
let focused;

function show() {
  const { view, id, options } = address();
  state.query = options.get("q") ?? "";
  if (search.value.trim() !== state.query) search.value = state.query;
  for (const tab of document.querySelectorAll("header nav a")) {
    tab.hash = withSearch(tab.dataset.view);
    if (tab.dataset.view === (TABS[view] ?? view)) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
  }
  if (view === "part") state.order = "rank";
  const menu = main.contains(document.activeElement) && document.activeElement.id;
  nearScreen.disconnect();
  main.replaceChildren();
  fill(main, {}, Object.hasOwn(VIEWS, view) ? VIEWS[view](id) : notFound(`page “${view}”`));
  if (menu) document.getElementById(menu)?.focus({ preventScroll: true });
}

function arrive() {
  places.set(entry, { top: scrollY, focus: focusable().indexOf(focused) });
  entry = history.state ?? Math.random();
  history.replaceState(entry, "");
  document.querySelector("dialog")?.close();
  show();
  const [place, { view, id }] = [places.get(entry), address()];
  focusable()[place?.focus]?.focus({ preventScroll: true });
  scrollTo(0, place?.top ?? 0);
  if (!place) document.getElementById(`${view}-${id}`)?.scrollIntoView();
}

search.addEventListener("input", () => {
  const { view, id } = address();
  state.query = search.value.trim();
  focused = null;
  const isList = Object.hasOwn(VIEWS, view) && !id;
  history[isList ? "replaceState" : "pushState"](isList ? entry : null, "", withSearch(Object.hasOwn(VIEWS, view) ? (TABS[view] ?? view) : "attributes"));
  arrive();
  scrollTo(0, 0);
});
main.addEventListener("focusin", ({ target }) => (focused = target));
addEventListener("hashchange", arrive);
// A link to the address that is open already changes no hash, yet it should lead to its place.
addEventListener("click", ({ target }) => {
  if (target.closest("a[href]")?.getAttribute("href") !== location.hash) return;
  const { view, id } = address();
  (document.getElementById(`${view}-${id}`) ?? document.body).scrollIntoView();
});
history.scrollRestoration = "manual";
arrive();
