// tree.js: the tree on show. Only the nodes in sight have elements, so its size does not matter.

// The slider stops before a level that would bring this many nodes into sight.
const MOST_NODES_SHOWN = 3000;
// A lit subtree with more nodes than this stays folded.
const MOST_LIT_WHOLE = 15;
// A label gets more room if it is this long, or has a number that would otherwise break in two.
const LONG_TEXT = 120, LONG_NUMBER = /\d{14}e/;
const SVG = "http://www.w3.org/2000/svg";

const levels = byId("levels");
const shown = {
  number: -1, // Counted from 0.
  cards: new Map(), // By node, in pre-order.
  open: new Set(), // The splits that are unfolded.
  lit: new Set(),
  ends: [], // The lit nodes that the others lead to.
  cells: null, // The row whose path is lit, if it is one's.
  isSideways: false,
  isFoldedToPath: false,
  levelsFit: false, // Whether all the levels that the slider asks for are legible at once.
  drawn: "", // What was last lit, to spare drawing it again.
};

/** Makes tree `number` the one on show. The caller then lights it. */
function loadTree(number) {
  if (number === shown.number) return;
  const { title, legend, cards } = JSON.parse(document.querySelectorAll("script.cards")[number].textContent);
  Object.assign(shown, { number, cards: new Map(), levelsFit: null, drawn: "" });
  const above = [], sizes = [];
  for (const [index, name, detail, colour, shade, bar, weight, note] of cards) {
    const node = ROOTS[number] + index;
    while (above.length && STOP[above.at(-1).node] <= node) above.pop();
    const card = { node, name, detail, colour, shade, bar, weight, note, parent: above.at(-1), children: [], depth: above.length };
    card.parent?.children.push(card);
    above.push(card);
    shown.cards.set(node, card);
    sizes[card.depth] = (sizes[card.depth] ?? 0) + 1;
  }
  let total = 0;
  const nLevels = sizes.filter((size) => (total += size) <= MOST_NODES_SHOWN).length;
  levels.max = Math.min(sizes.length - 1, Math.max(1, nLevels - 1, DATA.opening.depth));
  levels.value = DATA.opening.depth;
  if (SCORING.isEnsemble) {
    byId("tree-title").textContent = title;
    byId("tree-number").value = number + 1;
  }
  fill(byId("legend"), ...legend.map(([name, colour, shade]) => make("span", swatch(colour, shade), name)));
}

function pathTo(node) {
  const path = [];
  for (let card = shown.cards.get(node); card; card = card.parent) path.unshift(card.node);
  return path;
}

/** Lights the paths to `ends`. Unless those are already legible, all the rest is folded away. */
function light(ends, cells = null) {
  const lit = new Set(ends.flatMap(pathTo));
  const exact = cells ? [...lit].slice(1).map((node) => isSpecial(conditionInto(node).field, cells)) : [];
  const drawn = `${ends} ${exact} ${view.offsetWidth} ${innerHeight}`;
  if (drawn === shown.drawn) return;
  Object.assign(shown, { lit, ends, cells, drawn });
  const isWithinLevels = ends.every((node) => shown.cards.get(node).depth <= levels.valueAsNumber);
  if (!ends.length || (isWithinLevels && shown.levelsFit !== false)) {
    showLevels();
    if (!ends.length || shown.levelsFit) return;
  }
  const splits = [...lit].filter((node) => !ends.includes(node) && !isLitWhole(node));
  Object.assign(shown, { open: new Set(splits), isFoldedToPath: true, isSideways: DATA.opening.direction === "right" });
  draw();
  byId("levels-shown").value = "path only";
  fitAround([...view.querySelectorAll(".card.lit")].at(-1));
}

function isLitWhole(top) {
  if (STOP[top] - top <= MOST_LIT_WHOLE) return false;
  for (let node = top; node < STOP[top]; node++) if (!shown.lit.has(node)) return false;
  return true;
}

function showLevels() {
  const depth = levels.valueAsNumber, cards = [...shown.cards.values()];
  shown.open = new Set(cards.filter((card) => card.depth < depth).map(({ node }) => node));
  shown.isFoldedToPath = false;
  draw({ choosesDirection: true });
  byId("levels-shown").value = `${depth} of ${cards.reduce((most, card) => Math.max(most, card.depth), 0)}`;
  shown.levelsFit = fittingScale(treeSize) >= LEGIBLE_SCALE;
  fitAround(view.querySelector(".card"));
}

function fold(node) {
  const find = () => view.querySelector(`[data-node="${node}"]`), [x, y] = middleOf(find());
  if (!shown.open.delete(node)) shown.open.add(node);
  shown.drawn = "";
  draw();
  // The card stays under the pointer, and keeps the focus.
  const [newX, newY] = middleOf(find());
  view.scrollBy(newX - x, newY - y);
  find().focus({ preventScroll: true });
}

function draw({ choosesDirection = false } = {}) {
  const boxes = [], pending = [[shown.cards.get(ROOTS[shown.number]), null]];
  while (pending.length) {
    const [card, parent] = pending.pop(), isLit = shown.lit.has(card.node);
    const box = { source: card, parent, children: [], depth: card.depth, weight: card.weight ?? 0, isLit };
    box.cardElement = cardElement(card, isLit);
    box.labelElement = parent && labelElement(card.node, isLit);
    parent?.children.push(box);
    if (parent && isLit && shown.isFoldedToPath && shown.ends.length === 1) parent.straight = box;
    boxes.push(box);
    if (shown.open.has(card.node)) for (const child of [...card.children].reverse()) pending.push([child, box]);
  }
  const edges = document.createElementNS(SVG, "svg");
  fill(byId("tree"), edges, ...boxes.flatMap((box) => [box.labelElement, box.cardElement]));
  const sizeOf = (element) => ({ width: element?.offsetWidth ?? 0, height: element?.offsetHeight ?? 0 });
  for (const box of boxes) Object.assign(box, { card: sizeOf(box.cardElement), label: sizeOf(box.labelElement) });
  if (choosesDirection) shown.isSideways = goesSideways(boxes);

  const size = layOut(boxes, shown.isSideways);
  setTreeSize(size);
  edges.setAttribute("width", size.width);
  edges.setAttribute("height", size.height);
  const move = (element, [x, y]) => Object.assign(element.style, { left: `${x}px`, top: `${y}px` });
  for (const box of boxes) {
    move(box.cardElement, box.cardAt);
    if (!box.parent) continue;
    move(box.labelElement, box.labelAt);
    edges.append(edgeElement(box));
  }
}

/** Unless the user has said, a tree that is too broad for the view goes right, if that is narrower. */
function goesSideways(boxes) {
  if (DATA.opening.direction) return DATA.opening.direction === "right";
  const { width } = layOut(boxes, false);
  return width * LEGIBLE_SCALE > view.offsetWidth && layOut(boxes, true).width < width;
}

const cardTitle = ({ node, name }) => (isSplit(node) ? DATA.fields[fieldAt(node)].label : name);

function cardElement(card, isLit) {
  const { node, detail, colour, shade, bar, children } = card, title = cardTitle(card);
  const isFolded = isSplit(node) && !(shown.open.has(node) && children.length);
  const parts = bar.filter(([, part]) => part !== DATA.track).map(([length, part]) => {
    const element = make("i");
    Object.assign(element.style, { width: `${100 * length}%`, background: part });
    return element;
  });
  const element = make(
    "button.card",
    make("strong", title),
    detail && make("span", detail),
    isFolded && children.length > 0 && make("span", countText(countLeaves(node), "more leaf", "more leaves")),
    bar.length > 0 && make("span.bar", ...parts),
  );
  const classes = { split: isSplit(node), folded: isFolded, lit: isLit, long: (title + detail).length > LONG_TEXT };
  for (const [name, isOn] of Object.entries(classes)) element.classList.toggle(name, isOn);
  if (children.length) element.setAttribute("aria-expanded", !isFolded);
  element.dataset.node = node;
  element.style.setProperty("--colour", colour);
  element.style.setProperty("--shade", `${100 * shade}%`);
  if (card.parent) element.title = conditionInto(node).exactPhrase;
  return element;
}

function labelElement(node, isLit) {
  const { field, label, exactLabel } = conditionInto(node);
  const text = isLit && shown.cells && isSpecial(field, shown.cells) ? exactLabel : label;
  const element = make("span.answer", text);
  element.classList.toggle("lit", isLit);
  element.classList.toggle("long", text.length > LONG_TEXT || LONG_NUMBER.test(text));
  return element;
}

function edgeElement({ edge, source, isLit }) {
  const element = document.createElementNS(SVG, "path");
  const width = source.weight === null ? 3 : Math.max(2, THICKEST_EDGE * source.weight);
  element.setAttribute("d", edge);
  element.setAttribute("stroke", source.colour);
  element.setAttribute("stroke-width", isLit ? Math.max(4, width) : width);
  element.classList.toggle("lit", isLit);
  return element;
}

/** `onPick` is called for a node that cannot be unfolded. */
function startTree(onPick) {
  levels.addEventListener("input", () => {
    shown.drawn = "";
    showLevels();
  });
  view.addEventListener("click", (event) => {
    const card = shown.cards.get(Number(event.target.closest(".card")?.dataset.node));
    if (card?.children.length) fold(card.node);
    else if (card) onPick(card);
  });
}
