// One scene at a large size. Its pictures come from a script in the folder beside the page.
const COLORS = { false: [230, 97, 1], missed: [0, 114, 255], outline: [255, 230, 0] };
const OPENED = "opened"; // marks the history entry that opening the viewer added
let large = {}, painting = 0;

function receive(file, pictures) {
  if (file === large.file) large.pictures = pictures;
}

// Only the open scene's pictures are held. If its file is missing, the thumbnails are shown.
function load(scene) {
  if (large.file === scene.file) return;
  const own = large = { file: scene.file, isLoading: true };
  const script = element("script", { src: `${folder}/${scene.file}` });
  script.onload = script.onerror = () => { own.isLoading = false; script.remove(); drawViewer(); };
  document.head.append(script);
}

function idOf(panel) { return `${panel.kind}:${panel.title}`; }

function wireViewer() {
  for (const id of ["show", "frame"]) byId(id).oninput = () => change({ [id]: byId(id).value }, false);
  byId("errors").oninput = () => {
    const errors = byId("errors").value, follows = errors && state.show.startsWith("map:");
    change({ errors, show: follows ? `map:${methods[errors]}` : state.show }, false);
  };
  byId("outline").oninput = () => change({ outline: byId("outline").checked ? "on" : "" }, false);
  byId("close").onclick = () => byId("viewer").close();
  byId("viewer").onclose = () => {
    if (!state.scene || byId("viewer").open) return;
    if (history.state === OPENED) history.back();
    else change({ scene: "", show: "", errors: "", frame: "0" }, false);
  };
  byId("viewer").onkeydown = event => {
    const id = { ArrowLeft: "before", ArrowRight: "after" }[event.key];
    if (id && !event.altKey && !event.target.matches("select, [type=range]")) byId(id).click();
  };
}

function drawViewer() {
  const scene = scenes.find(({ name }) => name === state.scene), viewer = byId("viewer");
  if (!scene) return viewer.close();
  if (!viewer.open) viewer.showModal();
  load(scene);
  const at = ranked.indexOf(scene);
  for (const [id, other] of [["before", ranked[at - 1]], ["after", ranked[at + 1]]]) {
    offer(id, Boolean(other), () => change({ scene: other.name }, false));
  }

  const sources = new Map(scene.panels.map((panel, index) => [idOf(panel), large.pictures?.panels[index] ?? panel.src]));
  const series = large.pictures?.series ?? {};
  const choices = [
    ...scene.panels.map(panel => [idOf(panel), panel.kind === "map" ? `map of ${panel.title}` : panel.title]),
    ...Object.keys(series).map(name => [name, name]),
  ];
  const [show, title] = choices.find(([id]) => id === state.show) ?? choices[0] ?? [];
  if (JSON.stringify(choices) !== byId("show").dataset.choices) {
    byId("show").replaceChildren(...choices.map(([value, text]) => element("option", { value }, text)));
    byId("show").dataset.choices = JSON.stringify(choices);
  }
  byId("show").value = show;
  // A map is shown only with its own errors.
  if (state.errors && show?.startsWith("map:")) state.errors = String(methods.indexOf(show.slice(4)));
  byId("errors").value = state.errors;
  const frames = series[show], index = frames && Math.max(0, Math.min(Number(state.frame) | 0, frames.length - 1));
  byId("frame").parentNode.hidden = !frames;
  if (frames) {
    Object.assign(byId("frame"), { max: frames.length - 1, value: index });
    byId("frame-name").value = frames[index][0];
  }
  const mask = sources.get("mask:mask");
  byId("outline").checked = Boolean(state.outline);
  for (const id of ["outline", "errors"]) byId(id).parentNode.hidden = !mask;
  byId("title").textContent = scene.name;
  byId("canvas").setAttribute("aria-label", `${title} of ${scene.name}`);
  const scores = scene.panels.filter(({ kind }) => kind === "map").map(panel => caption(scene, panel));
  const lost = large.pictures || large.isLoading ? [] : [element("p", { className: "warning" }, `These are thumbnails, since the folder ${decodeURIComponent(folder)} is not beside this page.`)];
  byId("details").replaceChildren(element("p", {}, scores.join("; ")), ...remarks(scene), ...lost);
  paint(frames ? frames[index][1] : sources.get(show), mask, mask && sources.get(`map:${methods[state.errors]}`));
}

async function paint(...sources) {
  const own = ++painting, canvas = byId("canvas");
  canvas.setAttribute("aria-busy", true);
  const [base, mask, map] = await Promise.all(sources.map(async src => {
    const image = src && element("img", { src });
    await image?.decode();
    return image;
  }));
  if (own !== painting) return;
  canvas.hidden = !base;
  if (!base) return;
  // A small picture is enlarged first, or its outline would be as coarse as its pixels.
  const zoom = Math.max(1, 900 / Math.max(base.width, base.height));
  const [width, height] = [canvas.width, canvas.height] = [base.width, base.height].map(side => Math.round(side * zoom));
  const context = canvas.getContext("2d", { willReadFrequently: true });
  const pixelsOf = image => {
    context.drawImage(image, 0, 0, width, height);
    return context.getImageData(0, 0, width, height);
  };
  const [truth, found] = [mask, map].map(image => image && upperHalf(pixelsOf(image).data));
  const picture = pixelsOf(base), counts = { false: 0, missed: 0 };
  const tint = (at, kind, share) => COLORS[kind].forEach((level, channel) => {
    picture.data[4 * at + channel] += share * (level - picture.data[4 * at + channel]);
  });
  for (let at = 0; truth && at < truth.length; at++) {
    if (found && found[at] !== truth[at]) {
      const kind = found[at] ? "false" : "missed";
      counts[kind]++;
      tint(at, kind, 0.7);
    }
    const x = at % width, beside = step => truth[at + step] === 0;
    if (state.outline && truth[at] && (beside(-2 * width) || beside(2 * width) || (x > 1 && beside(-2)) || (x < width - 2 && beside(2)))) {
      tint(at, "outline", 1);
    }
  }
  context.putImageData(picture, 0, 0);
  const item = (kind, text) => [element("span", { className: "swatch", style: `background: rgb(${COLORS[kind]})` }), text];
  const share = kind => `${kind}: ${(100 * counts[kind] / truth.length).toFixed(1)}% of the picture`;
  byId("legend").replaceChildren(
    ...(truth && state.outline ? item("outline", "the mask's outline") : []),
    ...(found ? [...["false", "missed"].flatMap(kind => item(kind, share(kind))), ` (${methods[state.errors]})`] : []),
  );
  canvas.setAttribute("aria-busy", Boolean(large.isLoading));
}

// Threshold a grey picture at half of its maximum.
function upperHalf(rgba) {
  const levels = new Uint8Array(rgba.length / 4);
  let top = 0;
  for (let at = 0; at < levels.length; at++) top = Math.max(top, levels[at] = rgba[4 * at]);
  return levels.map(level => level > top / 2);
}
