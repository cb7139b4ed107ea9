// Asks for one part of the page to be drawn again. A request that follows a click too closely would still name the
// old page, and derail the new one. So it waits until the app is idle, and the user has done nothing for a moment.
const QUIET_MS = 700;
const RETRY_MS = 100;
const APART_MS = 200;
const SETTLED_TURNS = 3;  // one run can end just before the next begins

if (!window.riskcoreQuiet) {
  window.riskcoreQuiet = { from: 0 };
  const wait = () => (window.riskcoreQuiet.from = Date.now() + QUIET_MS);
  for (const event of ["click", "keydown", "popstate", "change", "drop"]) window.addEventListener(event, wait, true);
}

export default function ({ data, setTriggerValue }) {
  let timer;
  let idleTurns = 0;
  const ask = () => {
    const isIdle = document.querySelector('[data-test-script-state="notRunning"]') && !document.body.dataset.stale;
    idleTurns = isIdle ? idleTurns + 1 : 0;
    if (idleTurns >= SETTLED_TURNS && !document.hidden && Date.now() > window.riskcoreQuiet.from) {
      window.riskcoreQuiet.from = Date.now() + APART_MS;
      setTriggerValue("again", Date.now());
    } else {
      timer = setTimeout(ask, RETRY_MS);
    }
  };
  if (data.more) timer = setTimeout(ask, data.every_ms);
  return () => clearTimeout(timer);
}
