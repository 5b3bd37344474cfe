// Canvases that share one zoom. A position is a share of the picture's width and height, so that
// outputs of different sizes line up.
const MOST_ZOOM = 256;

// What lies behind transparent pixels.
const CHECKS = new OffscreenCanvas(16, 16);
for (const [color, ...square] of [["#fff", 0, 0, 16, 16], ["#cbd5e1", 0, 0, 8, 8], ["#cbd5e1", 8, 8, 8, 8]]) {
  Object.assign(CHECKS.getContext("2d"), { fillStyle: color }).fillRect(...square);
}

async function bitmapOf(png) { return png ? createImageBitmap(new Blob([bytesOf(png)])) : null; }

// The context of a canvas that has been cleared, and has one pixel for each of the screen's.
function cleared(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width, height].map(side => Math.round(side * devicePixelRatio));
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return [context, width, height];
}

// Draw light lines with a dark border, so that they show on any picture.
function stroke(context, color, lines, thickness = 2) {
  for (const [style, width] of [["#000a", 2 * thickness], [color, thickness]]) {
    Object.assign(context, { strokeStyle: style, lineWidth: width });
    context.beginPath();
    for (const [x0, y0, x1, y1] of lines) { context.moveTo(x0, y0); context.lineTo(x1, y1); }
    context.stroke();
  }
}

class View {
  zoom = 1; centre = [0.5, 0.5]; pointer = null; point = null; drawn = new Set();

  zoomBy(factor, fixed = this.point ?? this.centre) {
    const zoom = clamp(this.zoom * factor, 1, MOST_ZOOM);
    const centre = this.centre.map((at, axis) => fixed[axis] + (at - fixed[axis]) * this.zoom / zoom);
    this.zoom = zoom;
    this.moveTo(centre);
  }

  moveTo(centre) {
    this.centre = centre.map(at => clamp(at, 0.5 / this.zoom, 1 - 0.5 / this.zoom));
    this.draw();
  }

  draw() { this.drawn.forEach(one => one.draw()); }
}

// One part of the page as pixels: all of it, and the window that was last zoomed in on.
class Layer {
  constructor(page, part, redraw) { Object.assign(this, { page, part, redraw, frame: {} }); }

  async show({ key, frame }) {
    if (key === this.latest) return;
    this.latest = key;
    const bitmap = await bitmapOf(frame.png);
    if (key !== this.latest) return;
    this.bitmap?.close();
    Object.assign(this, { key, frame, bitmap, detail: null, asked: null });
    this.redraw();
  }

  askFor(window) {
    if (!this.frame.has_detail || String(window) === this.asked) return;
    this.asked = String(window);
    clearTimeout(this.timer);
    if (String(window) === "0,0,1,1") this.detail = null;
    else this.timer = setTimeout(() => this.page.send({ kind: "detail", part: this.part, window }), 80);
  }

  async receive({ key, png, window }) {
    const bitmap = await bitmapOf(png);
    if (!bitmap || key !== this.key) return;
    this.detail = { bitmap, window };
    this.redraw();
  }

  draw(context, [left, top, width, height], isSharp) {
    const paint = (bitmap, rectangle) => {
      context.imageSmoothingEnabled = !isSharp || rectangle[2] < 2 * bitmap.width;
      context.drawImage(bitmap, ...rectangle);
    };
    context.save();
    if (this.detail) {
      const [u0, v0, u1, v1] = this.detail.window;
      const rectangle = [left + u0 * width, top + v0 * height, (u1 - u0) * width, (v1 - v0) * height];
      paint(this.detail.bitmap, rectangle);
      context.beginPath();
      context.rect(left, top, width, height);
      context.rect(...rectangle);
      context.clip("evenodd");
    }
    paint(this.bitmap, [left, top, width, height]);
    context.restore();
  }
}

class Picture {
  constructor(page, part) {
    Object.assign(this, { page, part, view: page.view, own: new View(), value: {} });
    this.pixels = new Layer(page, part, () => this.describe());
    this.overlay = new Layer(page, `${part} overlay`, () => this.draw());
    for (const layer of [this.pixels, this.overlay]) page.listeners[`detail ${layer.part}`] = reply => layer.receive(reply);
    page.listeners[`value ${part}`] = reply => {
      this.value = reply;
      this.isAsking = false;
      this.readOut();
    };
    this.canvas = element("canvas", { tabIndex: 0, role: "img", hidden: true });
    this.title = element("h2");
    this.other = box("other");
    this.legend = element("span", { className: "legend" });
    this.readout = element("output", { className: "readout", ariaLive: "off" });
    this.caption = element("figcaption");
    this.save = button("Save", () => page.send({ kind: "save", part }), "Save this picture at its full size");
    const line = box("line", this.legend, this.readout, this.save);
    this.root = element("figure", { className: part }, this.title, this.canvas, this.other, line, this.caption);
    for (const view of [page.view, this.own]) view.drawn.add(this);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    this.listen();
  }

  update() {
    for (const layer of [this.pixels, this.overlay]) {
      if (this.page.parts[layer.part]) layer.show(this.page.parts[layer.part]);
    }
    this.draw();
  }

  describe() {
    const { frame, bitmap } = this.pixels;
    this.view = frame.is_linked ? this.page.view : this.own;
    this.canvas.hidden = this.save.hidden = !bitmap;
    this.canvas.ariaLabel = frame.name ?? "refocused";
    if (bitmap) this.canvas.style.aspectRatio = `${frame.shape[1]} / ${frame.shape[0]}`;
    this.other.replaceChildren(...(frame.table ? [table(frame.table, true)] : message(frame)));
    this.title.textContent = this.title.title = frame.title ?? "";
    this.caption.textContent = this.caption.title = frame.caption ?? "";
    const { low, high, stops, is_clipped } = frame.scale ?? {};
    this.legend.replaceChildren(...(stops ? [
      (is_clipped ? "≤ " : "") + number(low),
      element("span", { className: "bar", style: `background: linear-gradient(to right, ${stops})` }),
      (is_clipped ? "≥ " : "") + number(high),
    ] : []));
    this.draw();
  }

  // Where the whole picture lies on the canvas, as [left, top, width, height].
  box() {
    const sides = [this.canvas.clientWidth, this.canvas.clientHeight], shape = [...this.pixels.frame.shape].reverse();
    const scale = this.view.zoom * Math.min(sides[0] / shape[0], sides[1] / shape[1]);
    const lengths = shape.map(side => side * scale);
    return [...sides.map((side, axis) => side / 2 - this.view.centre[axis] * lengths[axis]), ...lengths];
  }

  positionOf({ offsetX, offsetY }) {
    const [left, top, width, height] = this.box();
    return [(offsetX - left) / width, (offsetY - top) / height];
  }

  // The part of the picture that is on the canvas, as [left, top, right, bottom].
  window() {
    if (this.view.zoom === 1) return [0, 0, 1, 1];
    const corners = [{ offsetX: 0, offsetY: 0 }, { offsetX: this.canvas.clientWidth, offsetY: this.canvas.clientHeight }];
    return corners.flatMap(corner => this.positionOf(corner)).map(at => clamp(at, 0, 1));
  }

  draw() {
    const isCurrent = this.page.isCurrent(this.part, this.pixels.key);
    this.root.classList.toggle("stale", !isCurrent);
    this.save.disabled = !isCurrent;
    if (!this.pixels.bitmap || !this.canvas.clientHeight || !this.canvas.clientWidth) return void (this.readout.textContent = "");
    const [context] = cleared(this.canvas), box = this.box(), [left, top, width, height] = box;
    context.fillStyle = context.createPattern(CHECKS, "repeat");
    context.fillRect(left + 1, top + 1, width - 2, height - 2);
    context.imageSmoothingQuality = "high";
    this.pixels.askFor(this.window());
    this.pixels.draw(context, box, true);
    const isLinked = this.view === this.page.view, keys = this.page.answer.keys;
    // An outline is drawn only on the picture of the state that it was made for.
    if (isLinked && this.overlay.bitmap && this.overlay.key === keys[this.overlay.part]) {
      this.overlay.askFor(this.window());
      this.overlay.draw(context, box, false);
    }
    const mark = ([u, v], color, arms, near, far) => {
      const [x, y] = [left + u * width, top + v * height];
      stroke(context, color, arms.map(([a, b]) => [x + a * near, y + b * near, x + a * far, y + b * far]));
    };
    const minus = [[1, 0], [-1, 0]], plus = [...minus, [0, 1], [0, -1]];
    if (this.view.point) mark(this.view.point, "#fde047", plus, 5, 13);
    for (const [position, isAdded] of isLinked ? this.page.clicks() : []) {
      mark(position, isAdded ? "#4ade80" : "#f87171", isAdded ? plus : minus, 0, 7);
    }
    if (this.view.pointer && !this.canvas.matches(":hover")) mark(this.view.pointer, "#fff", plus, 3, 9);
    this.canvas.style.touchAction = this.view.zoom > 1 ? "none" : "pan-y";
    this.readOut();
  }

  // Values come from Python, which has the array itself. One question is open at a time.
  readOut() {
    const { key, frame: { shape } } = this.pixels, at = this.view.pointer ?? this.view.point;
    if (!shape) return;
    const isKnown = this.value.key === key;
    this.readout.textContent = at && isKnown ? this.value.text ?? "" : `${shape[1]} × ${shape[0]}`;
    const question = String([key, at]);
    if (!at || this.isAsking || question === this.question) return;
    Object.assign(this, { question, isAsking: true });
    this.page.send({ kind: "value", part: this.part, at });
  }

  // A drag pans a picture that is zoomed in, and otherwise moves the point of focus.
  listen() {
    const { canvas } = this, isInside = position => position.every(at => at >= 0 && at < 1);
    const canPick = position => this.view === this.page.view && isInside(position);
    const focusOn = position => canPick(position) && this.page.clickMode() === "refocus" && this.page.focusOn(position, "focus");
    const click = (event, isReversed) => canPick(this.positionOf(event)) && this.page.click(this.positionOf(event), isReversed);
    let drag = null;
    canvas.onpointerdown = event => {
      if (event.button) return;
      drag = { from: this.positionOf(event), x: event.clientX, y: event.clientY, hasMoved: false };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = event => {
      const position = this.positionOf(event);
      this.view.pointer = isInside(position) ? position : null;
      if (drag) drag.hasMoved ||= Math.hypot(event.clientX - drag.x, event.clientY - drag.y) > 4;
      if (!drag?.hasMoved) this.view.draw();
      else if (this.view.zoom === 1) focusOn(position);
      else this.view.moveTo(this.view.centre.map((at, axis) => at + drag.from[axis] - position[axis]));
    };
    canvas.onpointerup = event => {
      if (drag && !drag.hasMoved) click(event, event.shiftKey);
      drag = null;
    };
    canvas.oncontextmenu = event => {
      if (this.page.clickMode() === "refocus") return;
      event.preventDefault();
      click(event, true);
    };
    canvas.onpointerleave = canvas.onpointercancel = () => {
      drag = this.view.pointer = null;
      this.view.draw();
    };
    canvas.addEventListener("wheel", event => {
      if (this.view.zoom === 1 && event.deltaY >= 0) return; // the page scrolls on
      event.preventDefault();
      this.view.zoomBy(2 ** clamp(-event.deltaY / (event.deltaMode ? 6 : 240), -1, 1), this.positionOf(event));
    }, { passive: false });
    canvas.onkeydown = event => {
      const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      if (!step) return;
      event.preventDefault();
      event.stopPropagation();
      focusOn((this.view.point ?? this.view.centre).map((at, axis) => at + step[axis] / 50 / this.view.zoom));
    };
  }
}

// An epipolar image, or a cut through a focal stack. It follows the zoom along its own axis.
class Cut {
  constructor(view) {
    this.view = view;
    this.canvas = element("canvas", { role: "img" });
    this.caption = element("figcaption");
    this.root = element("figure", { className: "cut", hidden: true }, this.canvas, this.caption);
    view.drawn.add(this);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  async show(frame) {
    if (frame === this.latest) return;
    this.latest = frame;
    const bitmap = await bitmapOf(frame?.png);
    if (this.latest !== frame) return;
    Object.assign(this, { frame, bitmap });
    this.root.hidden = !bitmap;
    this.caption.textContent = this.caption.title = this.canvas.ariaLabel = frame?.caption ?? "";
    this.draw();
  }

  draw() {
    if (!this.bitmap) return;
    const [context, width, height] = cleared(this.canvas), length = width * this.view.zoom;
    const left = width / 2 - this.view.centre["xy".indexOf(this.frame.along)] * length;
    context.imageSmoothingEnabled = false;
    context.drawImage(this.bitmap, left, 0, length, height);
    const [top, bottom] = this.frame.ends.map(at => left + at * length);
    context.setLineDash([4, 6]);
    stroke(context, "#fde047", [[top, 0, bottom, height]], 1.2);
  }
}
