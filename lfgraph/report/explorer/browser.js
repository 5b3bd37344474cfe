// The page in a tab of its own. The state is in the address, after the "#".
const given = new URLSearchParams(location.search).get("token");
// A report's link has no token, so the tab takes that of the last address that had one. Any site
// could write such a link, so it may choose what is shown, but no setting.
const token = given ?? localStorage.getItem("token") ?? "";
const LINKED = ["scene", "left", "right", "left.output", "right.output", "overlays"];
const addressNow = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const urlOf = address => `?${new URLSearchParams({ token })}#${new URLSearchParams(address)}`;
if (!given) {
  history.replaceState(null, "", urlOf(Object.entries(addressNow()).filter(([key]) => LINKED.includes(key))));
}

const socket = new WebSocket(new URL(`socket?${new URLSearchParams({ token })}`, location.href.replace(/^http/, "ws")));
let unstored = null;

// Browsers limit how often the address may change, and a slider changes it at every step.
function store() {
  if (unstored) history.replaceState(null, "", urlOf(unstored));
  unstored = null;
}

const page = new Page(document.body.appendChild(element("div")), {
  send: message => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message)),
  store(address, isStep) {
    if (isStep) {
      store();
      history.pushState(null, "", urlOf(address));
    } else {
      if (!unstored) setTimeout(store, 300);
      unstored = address;
    }
  },
});
page.root.classList.add("whole");
socket.onopen = () => {
  localStorage.setItem("token", token);
  page.go(addressNow());
};
socket.onmessage = event => page.receive(JSON.parse(event.data));
socket.onclose = () => page.lose(page.source
  ? "The explorer has stopped. Run the command again, and open the address that it prints."
  : "Open the address that the command printed, which holds its token.");
addEventListener("popstate", () => {
  unstored = null;
  page.go(addressNow());
});
