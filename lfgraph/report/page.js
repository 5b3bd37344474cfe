// The page's whole state is in the URL, and the page is rendered from that alone.
const PAGE = 40;
const DEFAULTS = {
  key: keys[0]?.[0] ?? "warnings", method: "0", versus: "", reversed: "", filter: "", page: "0",
  one: String(leaders[0] ?? 0), other: String(leaders[1] ?? 1),
  scene: "", show: "", outline: "on", errors: "", frame: "0",
};
let state, ranked, galleryOf;

function byId(id) { return document.getElementById(id); }

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A small change, such as one more letter in the search, adds no entry to the browser's history.
function change(changes, isStep = true, mark = isStep ? null : history.state) {
  const chosen = Object.entries({ ...state, ...changes }).filter(([key, value]) => value !== DEFAULTS[key]);
  history[isStep ? "pushState" : "replaceState"](mark, "", `#${new URLSearchParams(chosen)}`);
  draw();
}

function sortedScore() { return keys.findIndex(([key]) => key === state.key); }

function valueOf(scene, method) {
  return (state.key === "confidence" ? scene.confidence[method] : scene.scores[method]?.[sortedScore()]) ?? null;
}

// A scene's sort key: lower is worse, and null is unranked. A scene that only other methods have sorts as the worst.
function merit(scene, index) {
  if (state.key === "name") return index;
  if (!scene.has.includes(true)) return null;
  if (state.key === "warnings") {
    const confidence = Math.min(1, ...scene.confidence.filter(value => value !== null));
    return confidence - 2 * (scene.warnings.length > 0) - 4 * (scene.errors.length > 0);
  }
  const own = valueOf(scene, state.method), sign = keys[sortedScore()]?.[2] ?? 1;
  if (state.versus === "") return own !== null ? sign * own : scene.has[state.method] ? null : -2;
  const other = valueOf(scene, state.versus);
  return own === null || other === null ? null : sign * (own - other);
}

function rank() {
  const folded = text => text.normalize("NFC").toLowerCase();
  const wanted = folded(state.filter).trim();
  const stem = wanted.split(/[\\/]/).pop().replace(/\.[a-z][a-z0-9]{1,4}$/, "") || wanted;
  const isExact = ({ name, set }) => [name, `${set}/${name}`].some(text => [wanted, stem].includes(folded(text)))
    || folded(name) === folded(`${set}_${stem}`); // as a run names scenes that several sets have
  return scenes
    .map((scene, index) => ({ scene, merit: merit(scene, index), isExact: isExact(scene) }))
    .filter(({ scene }) => folded(scene.name).includes(stem) || folded(`${scene.set}/${scene.name}`).includes(wanted))
    .sort((a, b) => b.isExact - a.isExact || (a.merit === null) - (b.merit === null) || (a.merit - b.merit) * (state.reversed ? -1 : 1))
    .map(({ scene }) => scene);
}

function caption(scene, panel) {
  if (panel.kind !== "map") return panel.title;
  const method = methods.indexOf(panel.title), score = Math.max(sortedScore(), 0), parts = [];
  if (scene.scores[method]) parts.push(`${keys[score][1]} ${scene.scores[method][score].toFixed(3)}`);
  if (scene.confidence[method] !== null) parts.push(`confidence ${scene.confidence[method].toFixed(2)}`);
  return parts.length ? `${panel.title}: ${parts.join(", ")}` : panel.title;
}

function remarks(scene) {
  return [
    ...scene.errors.map(line => element("p", { className: "error" }, line)),
    ...scene.warnings.map(line => element("p", { className: "warning" }, line)),
  ];
}

// A link that shows a scene in the explorer, with the methods by which the gallery is sorted.
function explorerLinks(scene) {
  if (!explorer) return [];
  const left = explorer.methods[state.versus] ?? "";
  const address = { scene: scene.name, right: explorer.methods[state.method], left, "left.output": left && "saliency" };
  return [element("a", { className: "explore", href: `${explorer.url}#${new URLSearchParams(address)}`, target: "_blank" }, "explore")];
}

function card(scene) {
  const figures = scene.panels.map(panel => {
    const image = element("img", { src: panel.src, alt: `Open ${panel.title} of ${scene.name}` });
    const errors = panel.kind === "map" ? String(methods.indexOf(panel.title)) : "";
    const onclick = () => change({ scene: scene.name, show: idOf(panel), errors, frame: "0" }, true, OPENED);
    return element("figure", {}, element("button", { onclick }, image), element("figcaption", {}, caption(scene, panel)));
  });
  const [own, other] = [state.method, state.versus].map(method => valueOf(scene, method));
  const hasGap = !byId("versus").parentNode.hidden && own !== null && other !== null;
  const gap = hasGap ? [element("p", { className: "small" }, `${methods[state.method]} minus ${methods[state.versus]}: ${(own - other).toFixed(3)}`)] : [];
  const header = element("header", {}, element("h3", {}, scene.name), element("span", { className: "set" }, scene.set), ...explorerLinks(scene));
  return element("article", { scene }, header, ...figures, ...gap, ...remarks(scene));
}

function drawGallery() {
  const isOfAll = ["name", "warnings"].includes(state.key);
  for (const id of ["method", "versus"]) byId(id).parentNode.hidden = isOfAll || methods.length < 2;
  ranked = rank();
  const page = Math.max(0, Math.min(Number(state.page) | 0, Math.ceil(ranked.length / PAGE) - 1));
  const shown = ranked.slice(page * PAGE, (page + 1) * PAGE);
  byId("gallery").replaceChildren(...shown.map(card));
  const words = state.key === "name" ? ["A to Z", "Z to A"] : isOfAll || state.versus === "" ? ["Worst first", "Best first"] : ["Losses first", "Gains first"];
  byId("order").textContent = words[state.reversed ? 1 : 0];
  byId("pager").hidden = ranked.length <= PAGE;
  for (const where of ["", "-below"]) {
    byId(`position${where}`).textContent = `${shown.length && page * PAGE + 1}–${page * PAGE + shown.length} of ${ranked.length}`;
    offer(`previous${where}`, page > 0, () => turn({ page: String(page - 1) }));
    offer(`next${where}`, (page + 1) * PAGE < ranked.length, () => turn({ page: String(page + 1) }));
  }
}

// Buttons use aria-disabled, since `disabled` would drop the keyboard focus.
function offer(id, isPossible, action) {
  byId(id).setAttribute("aria-disabled", !isPossible);
  byId(id).onclick = isPossible ? action : null;
}

function drawPair() {
  if (!pairs[state.one]?.[state.other]?.length) return;
  const [one, other] = [methods[state.one], methods[state.other]];
  const row = (tag, cells) => element("tr", {}, ...cells.map(cell => element(tag, {}, cell)));
  const head = row("th", ["score", one, other, "difference", "95% interval", "verdict"]);
  byId("pair").replaceChildren(head, ...pairs[state.one][state.other].map(cells => row("td", cells)));
  const gaps = scenes.filter(scene => scene.scores.every(Boolean)).map(({ scores }) => scores[state.one][0] - scores[state.other][0]);
  const count = sign => gaps.filter(gap => Math.sign(gap) === sign).length;
  byId("wins").textContent = `By S, ${one} is better on ${count(1)} of ${gaps.length} scenes, and ${other} on ${count(-1)}.`;
}

// Bring a scene's card into view, on whichever page it is.
function returnTo(scene) {
  const at = ranked.indexOf(scene);
  if (at < 0) return;
  change({ page: String(Math.floor(at / PAGE)) }, false);
  const own = [...byId("gallery").children].find(article => article.scene === scene);
  if (!own.contains(document.activeElement)) own.querySelector("button")?.focus({ preventScroll: true });
  // The browser restores its own position after a step back, so this waits until it has.
  requestAnimationFrame(() => own.scrollIntoView({ block: "nearest" }));
}

function draw() {
  const viewed = scenes.find(({ name }) => name === state?.scene);
  state = { ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  for (const id of ["key", "method", "versus", "one", "other", "errors"]) {
    if (![...byId(id).options].some(option => option.value === state[id])) state[id] = DEFAULTS[id];
  }
  // No method is compared with itself.
  if (state.other === state.one) state.other = state.one === DEFAULTS.one ? DEFAULTS.other : DEFAULTS.one;
  if (state.versus === state.method) state.versus = "";
  for (const [id, rival] of [["other", "one"], ["versus", "method"]]) {
    for (const option of byId(id).options) option.disabled = option.value === state[rival];
  }
  for (const id of ["key", "method", "versus", "one", "other"]) byId(id).value = state[id];
  if (byId("filter").value !== state.filter) byId("filter").value = state.filter;
  // The gallery stays as it is under the viewer, so that closing it gives the focus back.
  const now = JSON.stringify(["key", "method", "versus", "reversed", "filter", "page"].map(id => state[id]));
  if (now !== galleryOf) drawGallery();
  galleryOf = now;
  drawPair();
  drawViewer();
  if (viewed && !state.scene) returnTo(viewed);
}

function turn(changes, isStep) {
  change({ page: "0", ...changes }, isStep);
  if (byId("scenes").getBoundingClientRect().top < 0) byId("scenes").scrollIntoView();
}

for (const id of ["key", "method", "versus"]) byId(id).oninput = () => turn({ [id]: byId(id).value });
for (const id of ["one", "other"]) byId(id).oninput = () => change({ [id]: byId(id).value });
byId("filter").oninput = () => turn({ filter: byId("filter").value }, false);
byId("order").onclick = () => turn({ reversed: state.reversed ? "" : "on" });
addEventListener("popstate", draw);
wireViewer();
draw();
