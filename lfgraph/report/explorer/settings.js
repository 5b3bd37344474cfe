// The fields of a side's parameters. Each shows the state's value, and takes the text of `--set`.
class SettingsPanel {
  constructor(page) {
    this.page = page;
    this.side = menu("Side to edit", side => page.change({ edit: side }));
    this.node = menu("Parameters of", node => page.change({ node }));
    this.scoreAll = button("Score all scenes", () => page.change({ tab: "scenes", sort: null, order: null }), "Compare with the method on the left, or else with the graph before your edits");
    this.reset = button("Reset all", () => page.change(without(variantKeys(page.state, this.edited, "set|size"))));
    this.copies = ["Python", "options"].map(kind => this.copier(kind));
    for (const part of ["fields", "size", "text"]) this[part] = box(part);
    this.label = element("h2");
    this.copied = box("copied", this.label, ...this.copies.map(({ code }) => code));
    this.editor = box("", element("label", { className: "row" }, "Parameters of", this.node), this.fields, this.size);
    const actions = box("tools", ...this.copies.map(({ action }) => action), this.reset, this.scoreAll);
    this.root = box("settings", actions, this.side, this.text, this.editor, this.copied);
  }

  get edited() { return this.page.state.left && this.page.state.edit === "left" ? "left" : "right"; }

  // A field that was just typed in has changed the state, so the copy waits for Python's answer.
  copier(kind) {
    const code = element("code", { className: kind.toLowerCase() }), text = `Copy as ${kind}`;
    const action = button(text, async () => {
      const { copied } = await this.page.answered();
      if (!navigator.clipboard) return getSelection().selectAllChildren(code); // without HTTPS
      await navigator.clipboard.writeText(copied[kind]);
      action.classList.add("done");
    });
    action.onblur = () => action.classList.remove("done");
    return { kind, code, action };
  }

  update() {
    const { page, edited } = this, { state, answer } = page, frame = page.frame("fields");
    this.side.hidden = !state.left;
    offer(this.side, [["", [["", "Settings of the right side"], ["left", "Settings of the left side"]]]], edited === "left" ? "left" : "");
    this.reset.disabled = !variantKeys(state, edited, "set|size").length;
    this.scoreAll.hidden = page.source.names.length < 2;
    this.label.textContent = answer.edited ?? "";
    this.copied.classList.toggle("stale", !page.isAnswered);
    for (const { kind, code, action } of this.copies) {
      code.textContent = answer.copied?.[kind] ?? "";
      code.hidden = !code.textContent;
      action.disabled = !code.textContent && page.isAnswered;
    }
    fill(this.text, [frame.text, frame.error], () => message({ text: frame.text ?? frame.error }));
    this.editor.hidden = !frame.nodes;
    if (!frame.nodes) return;
    const node = Object.hasOwn(frame.nodes, state.node ?? "") ? state.node : frame.first;
    offer(this.node, Object.entries(frame.stages).map(([stage, names]) => [stage, names.map(name => [name, name])]), node);
    const size = { name: "size", default: String(frame.size), is_number: true, is_whole: true, help: "The long side of the working size, in pixels." };
    this.show(this.fields, (frame.nodes[node] ?? []).map(field => ({ ...field, key: `${edited}.set.${node}.${field.name}` })));
    this.show(this.size, [{ ...size, key: `${edited}.size` }]);
  }

  show(parent, fields) {
    const { page } = this, weights = page.isCurrent("weights") ? page.frame("weights").defaults ?? {} : {};
    fill(parent, fields, () => fields.map(field => this.field(field)));
    fields.forEach(({ key, default: plain }, at) => {
      const row = parent.children[at], input = row.querySelector("input, select"), value = page.state[key] ?? plain;
      if (input.shown !== value) input.value = input.shown = value; // what is being typed stays
      input.implied = weights[key.replace(/^\w+\.set\./, "")] ?? (page.isAnswered ? undefined : input.implied);
      input.placeholder = input.implied ? `default: ${input.implied}` : "default";
      row.classList.toggle("changed", key in page.state);
      row.querySelector(".error").textContent = page.refusal?.key === key ? page.refusal.error : "";
    });
  }

  field({ key, name, default: plain, help, choices, is_number, is_whole }) {
    const commit = (text, group) => {
      if (text === input.shown) return;
      input.shown = null;
      this.page.change({ [key]: [plain, ""].includes(text.trim()) ? null : text.trim() }, group);
    };
    const step = sign => {
      const text = input.value || input.implied, value = Number(text);
      if (!text || !Number.isFinite(value)) return;
      const scale = Math.abs(Number(plain || input.implied) || value);
      const length = scale ? 10 ** Math.floor(Math.log10(scale / 2)) : 0.1;
      commit(String(Number((value + sign * (is_whole ? Math.max(1, length) : length)).toPrecision(10))), key);
    };
    const input = choices ? menu(name, commit) : element("input", { type: "text", ariaLabel: name, spellcheck: false });
    const parts = [element("span", {}, name), input];
    if (choices) offer(input, [["", [...new Set([plain, ...choices])].map(value => [value, value || "default"])]], plain);
    else {
      input.onchange = () => commit(input.value);
      input.onkeydown = event => {
        const act = { Enter: input.onchange, ArrowUp: () => step(1), ArrowDown: () => step(-1) }[event.key];
        if (act) { event.preventDefault(); act(); }
      };
      if (is_number) parts.push(button("−", () => step(-1), `Less ${name}`), button("+", () => step(1), `More ${name}`));
    }
    return box("field", box("row", ...parts), element("p", { className: "error", role: "alert" }), element("p", { className: "hint" }, help));
  }
}
