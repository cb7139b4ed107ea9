// Every step arrives at once, so stepping waits for no server. The step is kept while the sliders move.
const reached = (window.riskcoreSteps ??= {});
const OWN_ARROWS = "input, textarea, select, canvas, [role=slider], [role=tab], [role=radio], [role=grid], [role=listbox]";
const [EXAMPLE, SECOND, MARK] = [3, 4, 5];

const disc = (r) => `M${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const square = (r) => `M${-r} ${-r}h${2 * r}v${2 * r}h${-2 * r}z`;
const CROSS = "M-2-8h4v6h6v4h-6v6h-4v-6h-6v-4h6z";
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

function drawDots(group, dots) {
  const count = dots.length / 3, r = Math.min(6, Math.max(2.2, 55 / Math.sqrt(count)));
  while (group.children.length > count) group.firstChild.remove();
  while (group.children.length < count) group.prepend(document.createElementNS(group.namespaceURI, "path"));
  [...group.children].reverse().forEach((dot, at) => {  // the first dot lies on top
    const [x, y, tone] = dots.slice(3 * at, 3 * at + 3);
    dot.setAttribute("class", `tone${tone}`);
    dot.setAttribute("d", { [EXAMPLE]: disc(r + 2.5), [SECOND]: square(0.9 * r), [MARK]: CROSS }[tone] ?? disc(r));
    dot.style.transform = `translate(${x}px, ${y}px)`;
  });
}

export default function ({ data, parentElement, setTriggerValue }) {
  const part = (selector) => parentElement.querySelector(selector), last = data.steps.length - 1;
  const now = () => Math.min(reached[data.key] ?? 0, last);

  function show() {
    const step = data.steps[now()];
    part(".words").textContent = step.words;
    part("aside b").textContent = step.figure;
    part("aside span").textContent = step.unit;
    part("dl").replaceChildren(...step.card.flatMap(([name, value]) => [element("dt", name), element("dd", value)]));
    part("svg").dataset.frame = step.frame;
    part("figcaption").textContent = step.caption;
    drawDots(part("g"), step.dots);
    part("output").textContent = `${now() + 1} of ${last + 1}`;
    part(".back").disabled = now() === 0;
    part(".next").disabled = now() === last;
  }
  function move(by) {
    const to = Math.max(0, now() + by);
    reached[data.key] = to >= last ? Infinity : to;  // the last step stays the last, however many there are
    show();
  }
  part(".back").onclick = () => move(-1);
  part(".next").onclick = () => move(1);
  part(".fill").onclick = () => (document.fullscreenElement ? document.exitFullscreen() : part(".walk").requestFullscreen());
  part(".walk").onfullscreenchange = () => (part(".fill").textContent = document.fullscreenElement ? "Back to the page" : "Fill the screen");
  Object.assign(part(".another"), { textContent: data.another, hidden: !data.another });
  part(".another").onclick = () => setTriggerValue("another", Date.now());

  document.removeEventListener("keydown", window.riskcoreArrows);
  const arrows = (window.riskcoreArrows = (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const taken = event.altKey || event.ctrlKey || event.metaKey || event.composedPath()[0].closest?.(OWN_ARROWS);
    if (by && !taken) move(by);
  });
  document.addEventListener("keydown", arrows);
  show();
  return () => document.removeEventListener("keydown", arrows);
}
