// Range inputs that report while they are dragged. One move is in flight at a time, so reruns never pile up,
// unless it is slow: then the next overtakes it. The page is marked stale until it has been drawn for the last one.
const PATIENCE_MS = 500;
const live = (window.riskcore ??= { sent: null, waiting: {}, moved: {}, send: null });
const LOST_AFTER_MS = 2000;
const MOST_RETRIES = 3;

// A move that crosses a change of page can be lost. It is sent again once the server has sat idle without drawing it.
function retryIfLost() {
  const idle = document.querySelector('[data-test-script-state="notRunning"]') !== null;
  const unanswered = idle ? live.sent : null;
  if (live.sent === null) live.retries = 0;
  if (unanswered !== null && unanswered === live.unanswered && live.retries++ < MOST_RETRIES) live.send();
  live.unanswered = unanswered;
}
live.retries ??= 0;
live.watch ??= setInterval(retryIfLost, LOST_AFTER_MS);

const SIGNS = { pass: "●", fail: "×", inconclusive: "?", unknown: "·" };
const TICKS = { pass: "✓", fail: "✗", inconclusive: "?" };
// Risk is drawn on a scale of ratios, from an eighth of the budget to eight times it.
const riskHeight = (risk) => 15 - 5 * Math.max(-3, Math.min(3, Math.log2(risk || 1e-9)));
const valueOf = (row) => row.slider.stops[row.querySelector("input").value];

// A track's marks hold only while every other slider is where it was when they were computed.
function marksOf(row) {
  const rows = [...live.root.children];
  const marks = live.known?.tracks[row.slider.name];
  const holds = rows.every((other) => other === row || live.known?.values[other.slider.name] === valueOf(other));
  return marks?.length === row.slider.stops.length && holds ? marks : row.slider.stops.map(() => null);
}

function curve(marks, height) {
  const points = marks.flatMap((mark, at) => (mark ? [`${(200 * at) / (marks.length - 1)} ${height(mark)}`] : []));
  return points.length > 1 ? `M${points.join("L")}` : "";
}

function drawTrack(row) {
  const marks = marksOf(row);
  const known = live.known;
  const isIdle = Boolean(known && row.slider.name in known.values && !(row.slider.name in known.tracks));
  row.classList.toggle("idle", isIdle || !known);
  if (row.marks !== marks) {
    row.marks = marks;
    row.querySelector("path.budget").setAttribute("d", "M0 15H200");
    row.querySelector("path.risk").setAttribute("d", curve(marks, (mark) => riskHeight(mark.risk)));
    row.querySelector("path.use").setAttribute("d", curve(marks, (mark) => 30 * (1 - mark.usefulness)));
    row.querySelector(".marks").replaceChildren(...marks.map((mark) => {
      const className = mark?.verdict ?? "unknown";
      return Object.assign(document.createElement("b"), { className, textContent: SIGNS[className] });
    }));
  }
  const mark = marks[row.querySelector("input").value];
  let words = known ? "Not yet known" : "";
  if (isIdle) words = known.idle;
  else if (mark) words = `${TICKS[mark.verdict]} ${mark.useful} useful · ${mark.figure}`;
  Object.assign(row.querySelector("small"), { className: mark?.verdict ?? "unknown", textContent: words, title: words });
}

function drawTracks() {
  const rows = [...(live.root?.children ?? [])];
  if (!rows.every((row) => row.slider)) return;
  rows.forEach(drawTrack);
  live.root?.nextElementSibling.toggleAttribute("hidden", !live.known);
}

export default function ({ data, parentElement, setStateValue }) {
  if ("tracks" in data) {
    live.known = data.tracks && data;
    return drawTracks();
  }
  if ("drawn" in data) {
    if (live.sent !== null && data.drawn !== live.sent) return;
    live.sent = null;
    if (Object.keys(live.waiting).length) return live.send();
    live.settle?.();
    requestAnimationFrame(() => requestAnimationFrame(() => {
      if (live.sent === null) delete document.body.dataset.stale;
    }));
    return;
  }

  const root = parentElement.querySelector(".sliders");
  const arrived = live.root !== root || live.page !== data.page;
  Object.assign(live, { root, page: data.page });
  live.send = () => {
    live.moved = { ...(live.sent === null ? {} : live.moved), ...live.waiting };
    live.waiting = {};
    live.sent = `${Date.now()}-${Math.random()}`;
    live.overdue = false;
    clearTimeout(live.timer);
    live.timer = setTimeout(() => {
      live.overdue = true;
      if (Object.keys(live.waiting).length) live.send();
    }, PATIENCE_MS);
    setStateValue("move", { id: live.sent, values: live.moved, gesture: live.gesture });
  };
  // A change of page can overtake a move, so whatever has not been drawn yet is sent again.
  if (arrived && live.sent !== null) live.send();
  const show = (row) => {
    const input = row.querySelector("input");
    row.querySelector("output").textContent = row.slider.texts[input.value];
    input.setAttribute("aria-valuetext", row.slider.texts[input.value]);
  };

  const names = data.sliders.map((slider) => slider.name).join();
  if (root.dataset.names !== names) {
    root.dataset.names = names;
    root.replaceChildren(...data.sliders.map(() => {
      const row = parentElement.querySelector("template").content.firstElementChild.cloneNode(true);
      const input = row.querySelector("input");
      input.oninput = () => {
        show(row);
        drawTracks();
        if (!row.held) live.gesture = String(Math.random());
        document.body.dataset.stale = "true";
        live.waiting[row.slider.name] = row.slider.stops[input.value];
        if (live.sent === null || live.overdue) live.send();
      };
      input.onpointerdown = () => {
        row.held = true;
        live.gesture = String(Math.random());
      };
      input.onpointerup = input.onpointercancel = () => {
        row.held = false;
        if (Object.keys(live.waiting).length) live.send();
      };
      return row;
    }));
  }
  // The server's values win, as when a recommendation is accepted, but never under the user's hand.
  const settle = (slider, at) => {
    const row = root.children[at];
    if (row.slider && (row.held || live.sent !== null)) return;
    row.slider = slider;
    row.title = slider.help;
    row.querySelector("span").textContent = slider.label;
    Object.assign(row.querySelector("input"), { max: slider.stops.length - 1, value: slider.at, ariaLabel: slider.label });
    show(row);
  };
  live.settle = () => {
    data.sliders.forEach(settle);
    drawTracks();
  };
  live.settle();
}
