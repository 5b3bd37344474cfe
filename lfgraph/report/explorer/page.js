// The page. Its state is the address, a flat object of texts, and all that it shows follows from that.
// `link` sends a message to Python, and stores an address as a new step or in place of the last.
const OVERLAYS = ["map", "true mask", "regions"];
const CLICK_MODES = [["refocus", "Clicks refocus"], ["add", "Clicks add"], ["remove", "Clicks remove"]];
const CLICKS = { add: "right.set.choice.points", remove: "right.set.choice.exclude" };
const CUT_OUTS = ["cutout", "mask", "alpha"];

class Page {
  address = {}; accepted = {}; number = 0;
  source = null; answer = { keys: {} }; parts = {}; listeners = {}; waiting = [];
  view = new View();

  constructor(host, link) {
    this.link = link;
    this.sides = { left: new Side(this, "left"), right: new Side(this, "right") };
    this.difference = new Picture(this, "difference");
    this.panels = { settings: new SettingsPanel(this), scenes: new TablePanel(this), point: new PointPanel(this) };
    this.tabs = Object.entries({ settings: "Settings", scenes: "Scenes", point: "Refocus" }).map(
      ([tab, text]) => element("button", { role: "tab", value: tab, onclick: () => this.change({ tab }) }, text));
    this.bar = element("progress", { max: 1 });
    this.status = element("span", { role: "status" });
    this.pictures = element("main", {}, this.sides.left.root, this.sides.right.root, this.difference.root);
    const aside = element("aside", {}, element("nav", { role: "tablist" }, ...this.tabs), ...Object.values(this.panels).map(({ root }) => root));
    this.body = box("body", this.pictures, aside);
    this.root = box("explorer", this.header(), box("status", this.bar, this.status), this.body);
    host.attachShadow({ mode: "open" }).append(element("style", {}, STYLES), this.root);
    this.update();
  }

  header() {
    const step = by => this.showScene(this.source.names[this.source.names.indexOf(this.state.scene) + by] ?? this.state.scene);
    const tick = (text, onchange) => element("label", {}, element("input", { type: "checkbox", onchange }), text);
    this.scene = menu("Scene", name => this.showScene(name));
    this.overlays = OVERLAYS.map(kind => tick(kind, () => {
      this.change({ overlays: OVERLAYS.filter((_, at) => this.overlays[at].control.checked).join() });
    }));
    this.showsDifference = tick("difference", event => this.change({ difference: event.target.checked ? "on" : "" }));
    this.mode = menu("What a click does", click => this.change({ click }));
    this.clear = button("Clear clicks", () => this.change(without(Object.values(CLICKS))));
    const zooms = [["+", 2, "Zoom in"], ["−", 1 / 2, "Zoom out"], ["Fit", 0, "Show the whole picture"]];
    this.top = element(
      "header", {},
      box("tools", button("‹", () => step(-1), "Previous scene"), this.scene, button("›", () => step(1), "Next scene")),
      box("tools", "Outline", ...this.overlays), this.showsDifference,
      box("tools", ...zooms.map(([text, factor, title]) => button(text, () => this.view.zoomBy(factor), title))),
      box("tools", this.mode, this.clear),
      button("Reload", () => this.send({ kind: "reload" }), "Read the graph, the runs and the scenes again"));
    return this.top;
  }

  get state() { return { ...this.source?.defaults, ...this.address }; }

  get isAnswered() { return this.answer.number === this.number && !this.loss; }

  frame(part) { return this.parts[part]?.frame ?? {}; }

  isCurrent(part, key = this.parts[part]?.key) { return this.isAnswered && key === this.answer.keys[part]; }

  answered() { return new Promise(resolve => this.isAnswered ? resolve(this.answer) : this.waiting.push(resolve)); }

  send(message) { this.link.send(message); }

  // Null removes a key. Changes of one `group` that follow each other are one step of the history.
  change(changes, group = null) {
    const isOwn = ([key, value]) => value !== null && value !== (this.source.defaults[key] ?? "");
    const address = Object.fromEntries(Object.entries({ ...this.address, ...changes }).filter(isOwn));
    if (JSON.stringify(address) === JSON.stringify(this.address)) return this.update();
    this.link.store(address, group === null || group !== this.group);
    this.go(address);
    this.group = group;
  }

  go(address, refusal = null) {
    Object.assign(this, { address, refusal, group: null, progress: null, number: this.number + 1 });
    this.send({ kind: "state", number: this.number, address, is_first: !this.source });
    this.update();
  }

  // Clicks and the point of focus belong to the scene that was clicked.
  showScene(scene) {
    if (scene === this.state.scene) return;
    const clicked = Object.keys(this.state).filter(key => key.includes(".set.choice."));
    this.change({ ...without(clicked), point: null, scene });
  }

  clickMode() { return this.state.click || (CUT_OUTS.includes(this.state["right.output"]) ? "add" : "refocus"); }

  focusOn(position, group) { this.change({ point: position.map(at => at.toFixed(5)).join(), tab: "point" }, group); }

  click(position, isReversed) {
    const mode = this.clickMode(), { scene, input_shape: shape } = this.frame("right menu");
    if (mode === "refocus") return this.focusOn(position);
    if (!shape || scene !== this.state.scene) return;
    const kind = (mode === "add") !== isReversed ? "add" : "remove";
    const pixel = position.map((at, axis) => Math.floor(at * shape[1 - axis]));
    this.change({ [CLICKS[kind]]: JSON.stringify([...this.pixelsOf(kind), pixel]) });
  }

  pixelsOf(kind) { return [...(this.state[CLICKS[kind]] ?? "").matchAll(/\[([\d.]+), ?([\d.]+)\]/g)].map(found => found.slice(1).map(Number)); }

  // Each click's position, and whether it adds.
  clicks() {
    const shape = this.frame("right menu").input_shape;
    const own = kind => this.pixelsOf(kind).map(pixel => [pixel.map((at, axis) => (at + 0.5) / shape[1 - axis]), kind === "add"]);
    return shape ? [...own("add"), ...own("remove")] : [];
  }

  receive(reply) {
    const { kind } = reply;
    if (kind === "detail" || kind === "value") return this.listeners[`${kind} ${reply.part}`](reply);
    if (kind === "progress") {
      this.progress = reply;
      return this.showStatus();
    }
    if (kind === "source") this.introduce(reply);
    if (kind === "part") this.parts[reply.part] = reply;
    if (kind === "rows") this.panels.scenes.receive(reply);
    if (kind === "file") this.download(reply);
    if (kind === "refused" && reply.number === this.number) return this.takeBack(reply);
    if (kind === "keys") this.answer = reply;
    if (kind === "keys" && this.isAnswered) {
      this.accepted = this.address;
      this.waiting.splice(0).forEach(resolve => resolve(reply));
    }
    this.update();
  }

  introduce(source) {
    this.source = { ...source, methods: new Map(source.methods) };
    offer(this.scene, [["", source.names.map(name => [name, name])]], "");
  }

  // A refused value gives way to the last that was accepted, or else to the default.
  takeBack(refusal) {
    const { key } = refusal, { [key]: refused, ...address } = this.address;
    if (refused === undefined) return this.lose(refusal.error);
    if (key in this.accepted && this.accepted[key] !== refused) address[key] = this.accepted[key];
    this.link.store(address, false);
    this.go(address, refusal);
  }

  download({ name, data, error }) {
    if (error) return void (this.refusal = { error: `Nothing was saved: ${error}` });
    const href = URL.createObjectURL(new Blob([bytesOf(data)], { type: "image/png" }));
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  // Python can no longer be reached, so nothing on the page is known to be current.
  lose(why) {
    this.loss = why;
    this.update();
  }

  showStatus() {
    const lacking = Object.keys(this.answer.keys).filter(part => part !== "table" && !this.isCurrent(part));
    const isBusy = !this.isAnswered || lacking.length > 0, progress = this.isAnswered && isBusy && this.progress;
    const trouble = this.loss ?? this.refusal?.error, { ran = "", all_ran = "" } = this.frame("remarks");
    this.root.ariaBusy = isBusy;
    this.bar.hidden = !progress;
    this.bar.value = progress?.share ?? 0;
    this.status.textContent = trouble ?? (progress ? progress.text : isBusy ? "Waiting for Python…" : ran);
    this.status.title = trouble ?? (isBusy ? "" : all_ran);
    this.status.className = trouble ? "error" : isBusy && !progress ? "late" : "";
  }

  update() {
    this.showStatus();
    this.top.hidden = this.body.hidden = !this.source;
    if (!this.source) return;
    const { state } = this, tab = Object.hasOwn(this.panels, state.tab ?? "") ? state.tab : "settings";
    if (this.scene.value !== state.scene) this.scene.value = state.scene;
    OVERLAYS.forEach((kind, at) => { this.overlays[at].control.checked = (state.overlays ?? "").split(",").includes(kind); });
    this.showsDifference.control.checked = Boolean(state.difference);
    this.difference.root.hidden = !state.difference;
    offer(this.mode, [["", CLICK_MODES]], this.clickMode());
    this.clear.hidden = !Object.values(CLICKS).some(key => key in state);
    this.view.point = state.point ? state.point.split(",").map(Number) : null;
    for (const own of this.tabs) own.ariaSelected = own.value === tab;
    for (const [name, panel] of Object.entries(this.panels)) panel.root.hidden = name !== tab;
    for (const own of [...Object.values(this.sides), this.difference, this.panels[tab]]) own.update();
  }
}
