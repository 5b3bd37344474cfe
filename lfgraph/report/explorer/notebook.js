// The page as a notebook's widget. Each view of it has a session of its own in Python.
export default {
  render({ model, el }) {
    const view = Math.random().toString(36), send = message => model.send({ view, message });
    const host = el.appendChild(element("div"));
    host.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take the keys
    const page = new Page(host, { send, store() {} });
    const receive = content => {
      if (content.view !== view) return;
      const reply = JSON.parse(content.text);
      if (reply.kind === "address") page.go(reply.address);
      else page.receive(reply);
    };
    const close = () => send({ kind: "close" });
    model.on("msg:custom", receive);
    addEventListener("pagehide", close);
    send({ kind: "open" });
    return () => {
      model.off("msg:custom", receive);
      removeEventListener("pagehide", close);
      close();
    };
  },
};
