// The layout. All that Python sends is set as text, and never as HTML.
export function render({ model, el }) {
  el.getRootNode().host.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take the keys
  const view = new View();
  const onPoint = point => {
    view.point = point;
    view.draw();
    model.send_msg({ point });
  };
  const [left, right, focus] = ["left", "right", "focus"].map(name => new Picture(name, view, onPoint));
  const cuts = [new Cut(view), new Cut(view)];
  const box = (className, ...children) => element("div", { className }, ...children);
  const child = name => box(name, model.get_child(name));
  const watch = (name, show) => {
    model.on(name, () => show(model[name]));
    show(model[name]);
  };

  const zoomButtons = [["+", "Zoom in", 2], ["−", "Zoom out", 1 / 2], ["Fit", "Show the whole picture", 0]].map(
    ([label, title, factor]) => element("button", { title, onclick: () => view.zoomBy(factor) }, label));
  const bar = element("progress", { max: 1 }), status = element("span", { role: "status" });
  const warnings = box("warning"), notes = box("hint"), scores = box("scores"), copied = box("copied"), overlayError = box("");
  const aperture = child("aperture_controls");
  const hint = element("p", { className: "hint" }, "Click a light field or a focal stack to refocus there. With views, that also shows the epipolar images through the point. Scroll to zoom.");
  const atPoint = box("point", focus.root, box("cuts", ...cuts.map(cut => cut.root), aperture));
  const side = picture => element("section", { ariaLabel: picture.name }, child(`${picture.name}_menu`), picture.root, child(`${picture.name}_sliders`));
  const root = box(
    "explorer",
    element("header", {}, child("scene_menu"), child("scene_slider"), box("tools", "Overlay", child("overlay_controls")), box("tools", ...zoomButtons)),
    box("status", bar, status),
    box(
      "body",
      element("main", {}, box("pair", side(left), side(right)), overlayError, warnings, hint, atPoint, notes),
      element("aside", {}, element("h2", {}, "Scores"), scores, child("settings"), copied),
    ),
  );

  // In JupyterLab, Enter alone does not commit a field.
  root.onkeydown = event => {
    const [field] = event.composedPath();
    if (event.key === "Enter" && field.matches("input[type=text]")) field.dispatchEvent(new Event("change"));
  };
  for (const picture of [left, right]) watch(picture.name, frame => picture.show(frame));
  watch("focus", frame => {
    const hasPoint = Object.keys(frame).length > 0;
    view.point = hasPoint ? view.point ?? frame.point : null;
    [hint.hidden, atPoint.hidden, aperture.hidden] = [hasPoint, !hasPoint, !frame.has_aperture];
    atPoint.classList.toggle("uncut", !frame.cuts?.length);
    focus.show(frame);
    cuts.forEach((cut, at) => cut.show(frame.cuts?.[at]));
    view.draw();
  });
  watch("overlays", async frame => {
    overlayError.replaceChildren(...message(frame));
    const layers = await Promise.all((frame.layers ?? []).map(async layer => (
      { left: await bitmapOf(layer.left), both: await bitmapOf(layer.both) })));
    if (frame !== model.overlays) return;
    view.layers = layers;
    view.draw();
  });
  watch("scores", frame => {
    scores.replaceChildren(...(frame.rows ? [table(frame.rows)] : message(frame)));
    frame.gains?.forEach((gain, at) => { scores.firstChild.rows[at].lastChild.className = gain > 0 ? "gain" : gain < 0 ? "loss" : ""; });
  });
  watch("remarks", ({ lines = [] }) => {
    for (const list of [warnings, notes]) list.replaceChildren();
    for (const [line, isWarning] of lines) (isWarning ? warnings : notes).append(element("p", {}, line));
  });
  watch("copied", texts => copied.replaceChildren(...Object.entries(texts).map(([kind, code]) => {
    const button = element("button", {}, `Copy as ${kind}`);
    button.onclick = () => navigator.clipboard.writeText(code).then(() => { button.textContent = "Copied"; });
    button.onblur = () => { button.textContent = `Copy as ${kind}`; };
    return box(kind.toLowerCase(), element("code", {}, ...code.split(/(?=\.set\()/).flatMap(part => [part, element("wbr")])), button);
  })));
  const showStatus = () => {
    const { text, share, stale = [] } = model.progress, isWaiting = !Object.keys(model.left).length;
    root.ariaBusy = Boolean(text) || isWaiting;
    bar.hidden = !text;
    bar.value = share ?? 0;
    status.textContent = text ?? (isWaiting ? "Waiting for Python…" : model.ran.text ?? "");
    status.title = model.ran.all ?? "";
    scores.classList.toggle("stale", stale.includes("scores"));
    for (const picture of [left, right, focus]) picture.root.classList.toggle("stale", stale.includes(picture.name));
  };
  for (const name of ["progress", "ran", "left"]) watch(name, showStatus);
  model.send_msg({});
  return root;
}
