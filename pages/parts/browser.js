// The meeting's secret is in sessionStorage, which belongs to one tab and one port. A cookie would be sent to every
// other server on this machine.
const done = (window.riskcoreDone ??= new Set());

// The address follows every slider. If each were a step of the history, Back would seem to do nothing.
if (!window.riskcorePush) {
  window.riskcorePush = history.pushState.bind(history);
  history.pushState = (state, title, url) => {
    const isSamePage = new URL(url ?? "", location.href).pathname === location.pathname;
    return isSamePage ? history.replaceState(state, title, url) : window.riskcorePush(state, title, url);
  };
}

export default function ({ data, setStateValue }) {
  if (data.ask) setStateValue("answer", { to: data.ask, secret: sessionStorage.getItem("meeting") });
  if (data.secret) sessionStorage.setItem("meeting", data.secret);
  if (data.file) {
    if (!done.has(data.file.id)) {
      done.add(data.file.id);
      const href = URL.createObjectURL(new Blob([data.file.text], { type: "application/octet-stream" }));
      Object.assign(document.createElement("a"), { href, download: data.file.name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    }
    setStateValue("saved", data.file.id);
  }
}
