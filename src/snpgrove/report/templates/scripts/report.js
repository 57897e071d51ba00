const FIND = "#find=";
const MOST_SUGGESTED = 12;
const [search, answer, zoom] = ["search", "answer", "zoom"].map((id) => document.getElementById(id));
const form = search.querySelector("form");
const unpacked = unpackLookup(search.dataset.lookup);

function findLink(query) {
  return FIND + encodeURIComponent(query);
}

function showMiss(lookup, query) {
  const names = namesHolding(lookup, query).slice(0, MOST_SUGGESTED);
  const links = names.flatMap((name) => [" ", element("a", { href: findLink(name) }, name)]);
  const hint = names.length ? "These names hold it:" : "Try a name, or a region such as 4:100-110 Mb.";
  answer.replaceChildren(`This page has no variant, gene or region “${query}”. ${hint}`, ...links);
  zoom.replaceChildren();
}

/** The address holds the query, so that Back works and a view can be linked to. */
async function showAddress() {
  if (!location.hash.startsWith(FIND)) return;
  const query = new URLSearchParams(location.hash.slice(1)).get("find");
  const lookup = await unpacked;
  const view = findView(lookup, query);
  const pressed = zoom.contains(document.activeElement) && document.activeElement.textContent;
  form.query.value = query;
  showTip();
  if (view) answer.textContent = showView(zoom, view, lookup.threshold, find);
  else showMiss(lookup, query);
  [...zoom.querySelectorAll("button")].find((other) => other.textContent === pressed)?.focus();
  search.scrollIntoView();
}

function find(query) {
  if (location.hash === findLink(query)) showAddress();
  else location.hash = findLink(query);
}

async function zoomAtClick(svg, event) {
  if (event.defaultPrevented) return;
  const { left, width } = svg.querySelector(".frame").getBoundingClientRect();
  const variant = variantNear(await unpacked, (event.clientX - left) / width, 4 / width);
  find(`${variant.chromosome.name}:${variant.position}`);
}

function copyMethods(event) {
  // Unlike the clipboard's own interface, this also works where a page is served without TLS.
  getSelection().selectAllChildren(document.getElementById("methods-text"));
  if (document.execCommand("copy")) event.target.textContent = "Copied";
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (form.query.value.trim()) find(form.query.value.trim());
});
for (const svg of document.querySelectorAll("#genome svg")) {
  svg.addEventListener("click", (event) => zoomAtClick(svg, event));
}
document.getElementById("copy").addEventListener("click", copyMethods);
addEventListener("hashchange", showAddress);
showAddress();
