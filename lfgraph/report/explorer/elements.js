// Small builders of the page. All that Python sends is set as text, and never as HTML.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function box(className, ...children) { return element("div", { className }, ...children); }

function button(text, onclick, title = "") { return element("button", { onclick, title, type: "button" }, text); }

function menu(ariaLabel, choose) { return element("select", { ariaLabel, onchange: event => choose(event.target.value) }); }

function clamp(value, low, high) { return Math.min(high, Math.max(low, value)); }

function number(value) { return Number.isInteger(value) ? String(value) : String(Number(value.toPrecision(4))); }

function signed(value) { return `${value < 0 ? "-" : "+"}${Math.abs(value).toFixed(3)}`; }

function bytesOf(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

// Rebuild an element only when what it shows has changed, so that it keeps the focus and any drag.
function fill(parent, shown, children) {
  const signature = JSON.stringify(shown ?? null);
  if (parent.signature !== signature) parent.replaceChildren(...children());
  parent.signature = signature;
}

// `groups` are [label, [[value, text], ...]]. The options of an empty label stand by themselves.
function offer(select, groups, value) {
  const options = own => own.map(([value, text]) => element("option", { value }, text));
  fill(select, groups, () => groups.flatMap(([label, own]) => label ? [element("optgroup", { label }, ...options(own))] : options(own)));
  select.value = value;
}

function table(rows, hasHead) {
  const row = (cells, at) => element("tr", {}, ...cells.map(cell => element(hasHead && !at ? "th" : "td", {}, cell)));
  return element("table", {}, ...rows.map(row));
}

function message({ error, line, details, text }) {
  if (!error) return text ? [element("p", { className: "hint" }, text)] : [];
  return [
    element("p", { className: "error", role: "alert" }, error),
    ...(line ? [element("pre", { className: "code" }, line)] : []),
    ...(details ? [element("details", {}, element("summary", {}, "Traceback"), element("pre", {}, details))] : []),
  ];
}

// Show sliders, each given as { dim, length, position, label }.
function showSliders(parent, sliders, move) {
  fill(parent, sliders.map(({ dim, length }) => [dim, length]), () => sliders.map(({ dim, length }) => {
    const oninput = event => move(dim, event.target.value);
    return box("slider", element("span"), element("input", { type: "range", min: 0, max: length - 1, ariaLabel: dim, oninput }));
  }));
  sliders.forEach(({ dim, position, label }, at) => {
    const [text, input] = parent.children[at].children;
    text.textContent = text.title = `${dim}: ${label}`;
    input.value = position;
  });
}
