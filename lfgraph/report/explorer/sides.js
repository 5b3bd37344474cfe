// A side: its method and output, its picture, its sliders, and its own scores and warnings.
const COPY = "\0"; // the option that is no method's name

// The keys of the state that make a side's variant of its method.
function variantKeys(state, side, kinds = "set|swept|size") {
  return Object.keys(state).filter(key => new RegExp(`^${side}\\.(${kinds})(\\.|$)`).test(key));
}

function without(keys) { return Object.fromEntries(keys.map(key => [key, null])); }

class Side {
  constructor(page, name) {
    Object.assign(this, { page, name, picture: new Picture(page, name) });
    this.method = menu(`Method on the ${name}`, method => this.choose(method));
    this.output = menu(`Output on the ${name}`, output => page.change({ [`${name}.output`]: output }));
    for (const part of ["swept", "sliders", "remarks", "scores", "notes"]) this[part] = box(part);
    this.root = element(
      "section", { ariaLabel: name }, box("menus", this.method, this.output), this.picture.root,
      this.swept, this.sliders, this.remarks, this.scores, this.notes);
  }

  // The side whose method and settings this one shows.
  get owner() { return this.name === "left" && this.page.state.left ? "left" : "right"; }

  get shown() { return this.page.state[`${this.name}.output`] || this.page.frame(`${this.name} menu`).suitable; }

  rightCopiedToLeft() {
    const { state } = this.page, keys = variantKeys(state, "right");
    return { left: state.right, ...Object.fromEntries(keys.map(key => [key.replace("right", "left"), state[key]])) };
  }

  choose(method) {
    const { page, name } = this, cleared = without(variantKeys(page.state, name));
    page.change({ ...cleared, ...(method === COPY ? this.rightCopiedToLeft() : { [name]: method }), edit: null });
  }

  // Moving the left slider of a sweep gives that side a method of its own.
  sweep(dim, position) {
    const own = this.owner === this.name ? {} : this.rightCopiedToLeft();
    this.page.change({ ...own, [`${this.name}.swept.${dim}`]: position }, `swept ${dim}`);
  }

  // Both sides move, unless they show the same thing, so that two of its positions can be compared.
  slide(dim, position) {
    const { left, right } = this.page.sides, isSame = left.shown === right.shown && left.owner === "right";
    const moved = isSame ? [this.name] : ["left", "right"];
    this.page.change(Object.fromEntries(moved.map(side => [`${side}.at.${dim}`, position])), `slider ${dim}`);
  }

  update() {
    const { page, name, owner } = this, { state, source } = page;
    const named = isGraph => [...source.methods].filter(([, own]) => own.is_graph === isGraph).map(([key]) => [key, key]);
    const own = name === "left" ? [["", [["", "the method on the right"], [COPY, "a copy of it, as it is now"]]]] : [];
    const methods = [...own, ["Stored maps", named(false)], ["Graphs", named(true)]].filter(([, list]) => list.length);
    offer(this.method, methods, owner !== name ? "" : page.isAnswered ? page.answer.methods[name] : state[name]);

    const stages = Object.entries(page.frame(`${name} menu`).stages ?? {}), { shown } = this;
    const outputs = stages.map(([stage, own]) => [stage, Object.entries(own).map(([key, text]) => [key, text ? `${key} — ${text}` : key])]);
    const isListed = !shown || stages.some(([, own]) => Object.hasOwn(own, shown));
    offer(this.output, isListed ? outputs : [...outputs, ["Not here", [[shown, shown]]]], shown);

    const sweeps = Object.entries(source.methods.get(state[owner])?.sweeps ?? {});
    showSliders(this.swept, sweeps.map(([dim, values]) => {
      const position = Number(state[`${owner}.swept.${dim}`] ?? 0);
      return { dim, position, length: values.length, label: values[position] };
    }), (dim, position) => this.sweep(dim, position));
    const sliders = (page.frame(name).sliders ?? []).map(one => ({ ...one, position: state[`${name}.at.${one.dim}`] ?? one.position }));
    showSliders(this.sliders, sliders, (dim, position) => this.slide(dim, position));
    this.picture.update();
    this.showScores();
    this.showRemarks();
  }

  showScores() {
    const { page } = this, part = `${this.name} scores`, frame = part in page.answer.keys ? page.frame(part) : {};
    // If the picture shows the same error, once is enough.
    const isRepeated = frame.error && frame.error === page.frame(this.name).error;
    this.scores.classList.toggle("stale", !page.isCurrent(part));
    fill(this.scores, [frame, isRepeated], () => {
      const { title, cells, confidence, reference } = frame;
      if (isRepeated) return [];
      const heading = title ? [element("h2", {}, title, confidence == null ? "" : `; confidence ${confidence.toFixed(2)}`)] : [];
      if (!cells) return [...heading, ...message(frame)];
      const change = cell => element("span", { className: cell.is_gain ? "gain" : cell.is_gain === false ? "loss" : "" }, cell.change);
      const rows = [cells.map(cell => cell.heading), cells.map(cell => cell.value), ...(reference ? [cells.map(change)] : [])];
      return [...heading, table(rows, true), ...message({ text: reference && `The changes are from ${reference}.` })];
    });
  }

  showRemarks() {
    const { page, name } = this, overlay = `${name} overlay` in page.answer.keys ? page.frame(`${name} overlay`) : {};
    const lines = [...page.frame("remarks")[name] ?? [], ...(overlay.text ? [[overlay.text, false]] : [])];
    for (const [parent, areWarnings] of [[this.remarks, true], [this.notes, false]]) {
      const own = lines.filter(([, isWarning]) => isWarning === areWarnings);
      fill(parent, own, () => own.map(([line]) => element("p", { className: areWarnings ? "warning" : "hint" }, line)));
      parent.classList.toggle("stale", !page.isCurrent("remarks"));
    }
  }
}

// What a click shows: the picture refocused there, the aperture, and the cuts through the point.
class PointPanel {
  constructor(page) {
    Object.assign(this, { page, picture: new Picture(page, "point"), cuts: [new Cut(page.view), new Cut(page.view)] });
    this.hint = element("p", { className: "hint" }, "Click a picture to refocus there. With views, that also shows the epipolar images through the point.");
    this.aperture = box("sliders");
    this.more = box("more", this.aperture, ...this.cuts.map(cut => cut.root));
    this.root = box("at-point", this.hint, this.picture.root, this.more);
  }

  update() {
    const { page } = this, frame = page.frame("point"), aperture = Number(page.state.aperture || 1);
    this.hint.hidden = Boolean(page.view.point);
    this.picture.root.hidden = this.more.hidden = !page.view.point;
    this.more.classList.toggle("stale", !page.isCurrent("point"));
    const slider = { dim: "aperture", length: 21, position: Math.round(20 * aperture), label: `${Math.round(100 * aperture)}%` };
    showSliders(this.aperture, frame.has_aperture ? [slider] : [], (_, at) => page.change({ aperture: String(at / 20) }, "aperture"));
    this.cuts.forEach((cut, at) => cut.show(frame.cuts?.[at]));
    this.picture.update();
  }
}
