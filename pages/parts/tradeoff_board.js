// Users' words arrive as data, and are only ever set as text.
const TICKS = { pass: "✓", fail: "✗", inconclusive: "?" };
const SIGNS = { pass: "●", fail: "×", inconclusive: "▲" };
const HINT = "Point at a setting to read it, and click to go there.";
const TURNS = "The black line is where the verdict turns.";
const NEVER_TURNS = "No setting in this grid passes: it takes another control, or another form.";
const [LEFT, RIGHT, TOP, BOTTOM] = [62, 468, 14, 258];
const [LEAST, MOST] = [1 / 12, 16];  // risk, as a multiple of the budget

function make(tag, attributes = {}, ...children) {
  const isDrawn = ["text", "line", "rect", "circle", "polyline"].includes(tag);
  const node = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value !== false) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const inWords = (one) => (one.verdict ? `${TICKS[one.verdict]} ${one.figure}, ${one.useful} useful. ${one.settings}.` : "Not yet known.");
const about = (one) => ({ "data-id": one.id, "data-words": inWords(one) });

function shade({ verdict, risk }) {
  if (!verdict) return "";
  if (verdict === "pass") return `background: hsl(145 45% ${82 + 12 * Math.min(risk, 1)}%)`;
  if (verdict === "inconclusive") return "background: #ffedc2";
  const over = Math.min(Math.log2(Math.max(risk, 1)) / 3, 1);
  return `background: hsl(4 72% ${90 - 48 * over}%); color: ${over > 0.65 ? "white" : "inherit"}`;
}

function grid({ across, down, columns, rows, cells }, now) {
  const turns = (one, other) => one.verdict && other?.verdict && (one.verdict === "pass") !== (other.verdict === "pass");
  const cell = (row) => (one, column) => {
    const edges = [turns(one, cells[row][column - 1]) && "left", turns(one, cells[row - 1]?.[column]) && "top"];
    const words = one.verdict ? `${TICKS[one.verdict]}\n${Math.round(100 * one.usefulness)} %` : "·";
    const name = `${across} ${columns[column]}, ${down} ${rows[row]}`;
    const button = make("button", { ...about(one), class: one.id === now && "now", "aria-label": name }, words);
    return make("td", { class: edges.filter(Boolean).join(" "), style: shade(one) }, button);
  };
  return [
    make("tr", {}, make("th", { rowspan: 2 }, down), make("th", { colspan: columns.length }, across)),
    make("tr", {}, ...columns.map((text) => make("th", { scope: "col" }, text))),
    ...rows.map((text, row) => make("tr", {}, make("th", { scope: "row" }, text), ...cells[row].map(cell(row)))),
  ];
}

const xOf = (usefulness) => LEFT + (RIGHT - LEFT) * usefulness;
const yOf = (risk) => BOTTOM - ((BOTTOM - TOP) * Math.log(Math.min(Math.max(risk, LEAST), MOST) / LEAST)) / Math.log(MOST / LEAST);

function axes() {
  const risks = { "0": 0, "⅓ of it": 1 / 3, budget: 1, "3 ×": 3, "10 ×": 10 };
  return [
    make("rect", { class: "within", x: LEFT, y: yOf(1), width: RIGHT - LEFT, height: BOTTOM - yOf(1) }),
    ...Object.entries(risks).flatMap(([text, risk]) => [
      make("line", { class: risk === 1 ? "budget" : "rule", x1: LEFT, x2: RIGHT, y1: yOf(risk), y2: yOf(risk) }),
      make("text", { x: LEFT - 10, y: yOf(risk) + 4, "text-anchor": "end" }, text),
    ]),
    ...[0, 25, 50, 75, 100].map((share) => make("text", { x: xOf(share / 100) - 4, y: BOTTOM + 22, "text-anchor": "middle" }, `${share} %`)),
    make("text", { x: (LEFT + RIGHT) / 2, y: BOTTOM + 39, "text-anchor": "middle" }, "Usefulness"),
  ];
}

// Each name goes on the side with more room, and below any that it would cover.
function flags(flagged) {
  const taken = [];
  return flagged.flatMap((one) => {
    const [x, y] = [xOf(one.usefulness), yOf(one.risk)];
    let line = y > BOTTOM - 20 ? y - 14 : y + 24;
    while (taken.some((other) => Math.abs(other.line - line) < 16 && Math.abs(other.x - x) < 120)) line += y > BOTTOM - 70 ? -16 : 16;
    taken.push({ x, line });
    return [
      make("circle", { ...about(one), class: one.name === "Now" ? "ring" : "ring other", cx: x, cy: y, r: one.name === "Now" ? 11 : 8 }),
      make("text", { class: "flag", x, y: line, "text-anchor": x > RIGHT - 70 ? "end" : "middle", "pointer-events": "none" }, one.name),
    ];
  });
}

function chart({ points, frontier, flags: flagged }) {
  const placeOf = Object.fromEntries(points.map((one) => [one.id, `${xOf(one.usefulness)},${yOf(one.risk)}`]));
  const passesLast = points.toSorted((one, other) => (one.verdict === "pass") - (other.verdict === "pass"));
  return [
    ...axes(),
    make("polyline", { class: "frontier", points: frontier.map((id) => placeOf[id]).join(" ") }),
    ...passesLast.map((one) => make("text", { ...about(one), class: `point ${one.verdict}`, x: xOf(one.usefulness), y: yOf(one.risk) }, SIGNS[one.verdict])),
    ...flags(flagged),
  ];
}

function forms({ columns, rows }, now) {
  const row = (heading, cell) => make("tr", {}, make("th", { scope: "row" }, heading), ...columns.map(cell));
  const answer = (one) => (one ? make("td", { class: !one.useful && "poor", title: one.tip }, `${one.useful ? "✓ " : ""}${one.brief}`) : make("td", {}, "–"));
  const use = (one) => make("button", { ...about(one), title: one.settings, disabled: one.id === now && "" }, one.id === now ? "In use" : "Use this");
  return [
    row("", (one) => make("th", { scope: "col", title: one.settings }, one.name)),
    row("Verdict", (one) => make("td", { class: one.verdict }, `${TICKS[one.verdict]} ${one.verdict}`)),
    row("Usefulness", (one) => make("td", {}, make("b", {}, one.useful))),
    ...rows.map(({ question, cells }) => row(question, (_, column) => answer(cells[column]))),
    row("", (one) => make("td", {}, use(one))),
  ];
}

export default function ({ data, parentElement, setStateValue }) {
  const part = (selector) => parentElement.querySelector(selector);
  const board = part(".board");
  const draw = () => {
    const sent = JSON.stringify(data);
    if (board.isPressed || board.drawn === sent) return;  // a click is lost if what it began on is replaced
    board.drawn = sent;
    part(".plane").style.visibility = data.grid ? "" : "hidden";
    part(".grid").replaceChildren(...(data.grid ? grid(data.grid, data.now) : []));
    const neverPasses = data.grid?.cells.flat().every((one) => one.verdict && one.verdict !== "pass");
    part(".turn").textContent = neverPasses ? NEVER_TURNS : TURNS;
    part("svg").replaceChildren(...chart(data));
    part(".forms").replaceChildren(...forms(data.forms, data.now));
  };
  const pointed = (event) => (part(".pointed").textContent = event?.target.closest("[data-words]")?.dataset.words ?? HINT);
  board.onpointerover = pointed;
  board.onpointerdown = () => (board.isPressed = true);
  board.onpointerleave = board.onclick = (event) => {
    const id = event.type === "click" && event.target.closest("[data-id]")?.dataset.id;
    if (id && id !== data.now) setStateValue("go", { id, at: Date.now() });
    board.isPressed = false;
    draw();
  };
  if (!part(".pointed").textContent) pointed();
  draw();
}
