// The table of scenes. A row has a cell for each variant: the right side's (B) after its reference (A).
const ROWS_A_PAGE = 100, MOST_CHANGED = 3;
const FILTERS = [
  ["", "all scenes"], ["warned", "with warnings"], ["failed", "that failed"],
  ["score", "scored worse than"], ["confidence", "confidence below"],
];

class TablePanel {
  rows = new Map(); labels = []; revision = 0;

  constructor(page) {
    this.page = page;
    const typed = (key, properties) => element("input", { ...properties, oninput: event => page.change({ [key]: event.target.value, rows: null }, key) });
    this.score = menu("Score", score => page.change({ score }));
    this.only = menu("Show only", only => page.change({ only, rows: null }));
    this.limit = typed("limit", { type: "number", min: 0, max: 1, step: 0.05, ariaLabel: "Limit", placeholder: "0.5" });
    this.find = typed("find", { type: "search", ariaLabel: "Find a scene", placeholder: "Find a scene" });
    this.bar = element("progress");
    this.count = element("span", { className: "hint" });
    for (const part of ["summary", "list"]) this[part] = box(part);
    this.root = box("scenes", box("tools", this.bar, this.count), this.summary, box("tools", this.score, this.only, this.limit, this.find), this.list);
  }

  receive({ key, labels, rows = {}, done, summary }) {
    if (key !== this.key) this.rows = new Map();
    Object.assign(this, { key, labels, done, totals: summary, revision: this.revision + 1 });
    for (const [name, cells] of Object.entries(rows)) this.rows.set(name, cells);
  }

  // Each scene's values in the table. Missing ones are undefined.
  entries(index) {
    const isOwn = this.key === this.page.answer.keys.table;
    return this.page.source.names.map((name, order) => {
      const cells = (isOwn && this.rows.get(name)) || [], [a, b] = cells.length > 1 ? cells : [null, cells[0]];
      const [before, score] = [a, b].map(cell => cell?.scores?.[index]);
      const [errors, warnings] = [cells.flatMap(cell => cell?.error || []), cells.flatMap(cell => cell?.warnings ?? [])];
      const change = before === undefined || score === undefined ? undefined : score - before;
      return { name, order, before, score, change, confidence: b?.confidence ?? undefined, errors, warnings };
    });
  }

  update() {
    const { page } = this, { state, source: { scores, names } } = page;
    const index = Math.max(0, scores.findIndex(({ key }) => key === state.score)), score = scores[index];
    const isOwn = this.key === page.answer.keys.table, isFilling = !isOwn || !this.totals;
    offer(this.score, [["", scores.map(({ key, heading }) => [key, heading])]], score.key);
    offer(this.only, [["", FILTERS]], state.only ?? "");
    this.limit.hidden = !["score", "confidence"].includes(state.only);
    for (const key of ["limit", "find"]) if (this[key].value !== (state[key] ?? "")) this[key].value = state[key] ?? "";
    this.root.ariaBusy = isFilling;
    this.root.classList.toggle("stale", !page.isAnswered);
    this.bar.parentNode.hidden = !isFilling;
    Object.assign(this.bar, { max: names.length, value: isOwn ? this.done ?? 0 : 0 });
    this.count.textContent = `${this.bar.value.toLocaleString("en")} of ${names.length.toLocaleString("en")} scenes`;
    const shown = [isOwn, this.revision, index];
    fill(this.summary, shown, () => isOwn ? this.summaryOf(score, this.entries(index)) : []);
    const chosen = ["sort", "order", "only", "limit", "find", "rows", "scene"].map(key => state[key]);
    fill(this.list, [shown, chosen], () => this.listOf(score, this.entries(index), isOwn && this.labels.length > 1));
  }

  // The rows move while the table fills, so a scene is chosen as soon as the button goes down.
  link(name) {
    const choose = () => this.page.showScene(name);
    return element("button", { className: "link", title: name, onpointerdown: choose, onclick: event => event.detail || choose() }, name);
  }

  summaryOf({ heading, sign }, entries) {
    const { labels, totals = {} } = this, letters = labels.length > 1 ? ["A", "B"] : [""];
    const parts = labels.map((label, at) => element("p", {}, element("strong", {}, letters[at]), ` ${label}`));
    if (!totals.lines) return [...parts, ...message(totals.scenes === 0 ? { text: "No scene has a true mask and a map." } : totals)];
    const isPaired = labels.length > 1, head = [`${totals.scenes.toLocaleString("en")} scenes`, ...letters, ...(isPaired ? ["B − A", "95% interval"] : [])];
    const rows = totals.lines.map(line => [line.heading, ...line.values, ...(isPaired ? [line.change, line.interval] : [])]);
    parts.push(table([head, ...rows], true));
    if (!isPaired) return parts;
    parts.push(element("p", { className: "verdict" }, `By ${heading}, ${totals.lines.find(line => line.heading === heading).verdict}.`));
    for (const [className, direction] of [["gain", sign], ["loss", -sign]]) {
      const own = entries.filter(({ change }) => direction * change > 0).sort((a, b) => direction * (b.change - a.change));
      const most = own.slice(0, MOST_CHANGED).flatMap(({ name, change }, at) => [at ? ", " : ", most on ", this.link(name), ` ${signed(change)}`]);
      parts.push(element("p", { className }, `B ${className === "gain" ? "gains" : "loses"} on ${own.length}`, ...most));
    }
    return parts;
  }

  listOf({ heading, sign }, entries, isPaired) {
    const { page } = this, { state } = page, limit = Number(state.limit || 0.5), wanted = (state.find ?? "").toLowerCase();
    // Each column's heading, its cell, and a sort key that is lowest for the worst scene.
    const score = key => [row => row[key]?.toFixed(3) ?? "", row => sign * row[key]];
    const columns = {
      name: ["scene", row => this.link(row.name), row => row.order],
      ...(isPaired ? { before: ["A", ...score("before")] } : {}),
      score: [isPaired ? "B" : heading, ...score("score")],
      ...(isPaired ? { change: ["B − A", row => row.change === undefined ? "" : signed(row.change), row => sign * row.change] } : {}),
      confidence: ["conf.", row => row.confidence?.toFixed(2) ?? "", row => row.confidence ?? NaN],
      remarks: ["remarks", remarksOf, row => -1000 * row.errors.length - row.warnings.length],
    };
    const usual = !entries.some(row => row.score !== undefined) ? "confidence" : isPaired ? "change" : "score";
    const sort = Object.hasOwn(columns, state.sort ?? "") ? state.sort : usual, keyOf = columns[sort][2];
    const passes = {
      warned: row => row.warnings.length, failed: row => row.errors.length,
      score: row => sign * row.score < sign * limit, confidence: row => row.confidence < limit,
    }[state.only] ?? (() => true);
    const direction = state.order ? -1 : 1, rows = entries.filter(row => passes(row) && row.name.toLowerCase().includes(wanted));
    rows.sort((a, b) => isNaN(keyOf(a)) - isNaN(keyOf(b)) || direction * (keyOf(a) - keyOf(b)) || a.order - b.order);

    const head = Object.entries(columns).map(([key, [text]]) => {
      const onclick = () => page.change({ sort: key, order: key === sort && !state.order ? "reversed" : null });
      const title = key === "name" ? "Sort by name" : "Sort, worst first; again for best first";
      return element("button", { className: "link", onclick, title }, text, key !== sort ? "" : state.order ? " ▴" : " ▾");
    });
    const count = Number(state.rows) || ROWS_A_PAGE, shown = rows.slice(0, count);
    const made = table([head, ...shown.map(row => Object.values(columns).map(([, cell]) => cell(row)))], true);
    shown.forEach((row, at) => made.rows[at + 1].classList.toggle("chosen", row.name === state.scene));
    const more = button(`Show more of the ${rows.length.toLocaleString("en")}`, () => page.change({ rows: String(2 * count) }, "rows"));
    return [made, ...(rows.length > count ? [more] : message({ text: rows.length ? "" : "No scene passes this filter." }))];
  }
}

function remarksOf({ errors, warnings }) {
  const title = [...new Set([...errors, ...warnings])].join("\n");
  if (errors.length) return element("span", { className: "error", title }, errors[0].match(/^(pending|outdated|removed) /)?.[1] ?? "failed");
  return element("span", { className: "warning", title }, warnings.length ? "warning" : "");
}
