// Canvases that share one zoom. A position is a share of the picture's width and height, so that
// outputs of different sizes line up.
const MOST_ZOOM = 64;

// What lies behind transparent pixels.
const CHECKS = new OffscreenCanvas(16, 16);
for (const [color, ...square] of [["#fff", 0, 0, 16, 16], ["#cbd5e1", 0, 0, 8, 8], ["#cbd5e1", 8, 8, 8, 8]]) {
  Object.assign(CHECKS.getContext("2d"), { fillStyle: color }).fillRect(...square);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function clamp(value, low, high) { return Math.min(high, Math.max(low, value)); }

function number(value) { return Number.isInteger(value) ? String(value) : String(Number(value.toPrecision(4))); }

function bitmapOf(png) { return png ? createImageBitmap(new Blob([png])) : null; }

function table(rows, hasHead) {
  const row = (cells, at) => element("tr", {}, ...cells.map(cell => element(hasHead && !at ? "th" : "td", {}, cell)));
  return element("table", {}, ...rows.map(row));
}

function message({ error, details, text }) {
  const more = details ? [element("details", {}, element("summary", {}, "Traceback"), element("pre", {}, details))] : [];
  return error ? [element("p", { className: "error", role: "alert" }, error), ...more] : text ? [element("p", { className: "hint" }, text)] : [];
}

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
  zoom = 1; centre = [0.5, 0.5]; pointer = null; point = null; layers = []; drawn = new Set();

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

class Picture {
  frame = {};

  constructor(name, shared, onPoint) {
    Object.assign(this, { name, shared, onPoint, view: shared, own: new View() });
    this.canvas = element("canvas", { tabIndex: 0, role: "img", hidden: true });
    this.other = element("div", { className: "other" });
    this.legend = element("span", { className: "legend" });
    this.readout = element("output", { className: "readout", ariaLive: "off" });
    this.caption = element("figcaption");
    const line = element("div", { className: "line" }, this.legend, this.readout);
    this.root = element("figure", { className: name }, this.canvas, this.other, line, this.caption);
    for (const view of [shared, this.own]) view.drawn.add(this);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    this.listen();
  }

  async show(frame) {
    this.latest = frame;
    const bitmap = await bitmapOf(frame.png);
    const values = frame.values && new Float32Array(await new Blob([frame.values]).arrayBuffer());
    if (this.latest !== frame) return;
    this.bitmap?.close();
    Object.assign(this, { frame, bitmap, values, view: frame.is_linked ? this.shared : this.own });
    this.canvas.hidden = !bitmap;
    this.canvas.ariaLabel = frame.name ?? "refocused";
    if (bitmap) this.canvas.style.aspectRatio = `${frame.shape[1]} / ${frame.shape[0]}`;
    this.other.replaceChildren(...(frame.table ? [table(frame.table, true)] : message(frame)));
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
    const sides = [this.canvas.clientWidth, this.canvas.clientHeight], shape = [...this.frame.shape].reverse();
    const scale = this.view.zoom * Math.min(sides[0] / shape[0], sides[1] / shape[1]);
    const lengths = shape.map(side => side * scale);
    return [...sides.map((side, axis) => side / 2 - this.view.centre[axis] * lengths[axis]), ...lengths];
  }

  positionOf(event) {
    const [left, top, width, height] = this.box();
    return [(event.offsetX - left) / width, (event.offsetY - top) / height];
  }

  draw() {
    if (!this.bitmap || !this.canvas.clientHeight || !this.canvas.clientWidth) return void (this.readout.textContent = "");
    const [context] = cleared(this.canvas), box = this.box(), [left, top, width, height] = box;
    context.fillStyle = context.createPattern(CHECKS, "repeat");
    context.fillRect(left + 1, top + 1, width - 2, height - 2);
    context.imageSmoothingQuality = "high";
    context.imageSmoothingEnabled = width < 3 * this.bitmap.width;
    context.drawImage(this.bitmap, ...box);
    context.imageSmoothingEnabled = true;
    const layers = this.name === "focus" ? [] : this.view.layers;
    for (const { left } of layers) if (left && this.name === "left") context.drawImage(left, ...box);
    for (const { both } of layers) if (both) context.drawImage(both, ...box);
    const cross = ([u, v], color, near, far) => {
      const [x, y] = [left + u * width, top + v * height];
      stroke(context, color, [[1, 0], [-1, 0], [0, 1], [0, -1]].map(([a, b]) => [x + a * near, y + b * near, x + a * far, y + b * far]));
    };
    if (this.view.point) cross(this.view.point, "#fde047", 5, 13);
    if (this.view.pointer && !this.canvas.matches(":hover")) cross(this.view.pointer, "#fff", 3, 9);
    this.canvas.style.touchAction = this.view.zoom > 1 ? "none" : "pan-y";
    this.readout.textContent = this.valueAt(this.view.pointer ?? this.view.point);
  }

  valueAt(position) {
    const { shape: [rows, columns], dims } = this.frame, { width, height } = this.bitmap;
    if (!position) return `${columns} × ${rows}`;
    const [u, v] = position, x = Math.floor(u * width), y = Math.floor(v * height);
    let found;
    if (this.values) {
      const count = this.values.length / (width * height);
      found = this.values.subarray(count * (y * width + x), count * (y * width + x + 1));
    } else {
      const context = new OffscreenCanvas(1, 1).getContext("2d");
      context.drawImage(this.bitmap, -x, -y);
      const pixel = context.getImageData(0, 0, 1, 1).data;
      found = pixel[3] < 255 ? pixel : pixel.subarray(0, 3);
    }
    const [down, across] = this.frame.is_linked ? ["y", "x"] : dims;
    return `${across} ${Math.floor(u * columns)}, ${down} ${Math.floor(v * rows)}: ${[...found].map(number).join(", ")}`;
  }

  // A drag pans a picture that is zoomed in, and otherwise moves the point.
  listen() {
    const { canvas } = this, isInside = position => position.every(at => at >= 0 && at < 1);
    const pick = position => this.view === this.shared && isInside(position) && this.onPoint(position);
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
      else if (this.view.zoom === 1) pick(position);
      else this.view.moveTo(this.view.centre.map((at, axis) => at + drag.from[axis] - position[axis]));
    };
    canvas.onpointerup = event => {
      if (drag && !drag.hasMoved) pick(this.positionOf(event));
      drag = null;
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
      pick((this.view.point ?? this.view.centre).map((at, axis) => at + step[axis] / 50 / this.view.zoom));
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
    this.latest = frame;
    const bitmap = await bitmapOf(frame?.png);
    if (this.latest !== frame) return;
    Object.assign(this, { frame, bitmap });
    this.root.hidden = !bitmap;
    this.caption.textContent = this.canvas.ariaLabel = frame?.caption ?? "";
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
