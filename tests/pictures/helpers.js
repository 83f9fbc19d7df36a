// What the browser tests do to a page, and see in it.
const all = (selector) => [...document.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);
const text = (selector) => one(selector).innerText.replace(/\s+/g, " ").trim();
const texts = (selector) => all(selector).map((element) => element.innerText.replace(/\s+/g, " ").trim());
const box = (selector) => one(selector).getBoundingClientRect();
const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
const nodes = (selector) => all(selector).map((card) => Number(card.dataset.node));
const lit = () => nodes(".card.lit");
const column = (table, at) => texts(`${table} tbody tr:first-child > :nth-child(${at})`);

function enter(element, value) {
  element.value = value;
  element.dispatchEvent(new Event("input", { bubbles: true }));
}

function type(values) {
  for (const [name, value] of Object.entries(values)) {
    enter(all(".field label").find((label) => label.textContent === name).control, value);
  }
}

async function settled() {
  while (one("[aria-busy=true]")) await frame();
}

function reach(selector) {
  one(selector).scrollIntoView({ block: "center", inline: "center" });
  const { left, top, width, height } = box(selector);
  return [left + width / 2, top + height / 2];
}

/** Whether the element's middle is on the screen, with nothing over it. */
function isInSight(element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return element.contains(document.elementFromPoint(left + width / 2, top + height / 2));
}

function* textNodes() {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.data.trim() && node.parentElement.checkVisibility() && !node.parentElement.closest("select")) yield node;
  }
}

/** The size on screen of the page's smallest text. */
function smallestText() {
  const treeScale = box("#tree").width / one("#tree").offsetWidth;
  const scaleOf = (element) => (element.closest("#tree") ? treeScale : (element.getScreenCTM?.().a ?? 1));
  const sizes = [...textNodes()].map(({ parentElement: it }) => parseFloat(getComputedStyle(it).fontSize) * scaleOf(it));
  return Math.min(...sizes);
}

/** The words of up to twelve letters that lie on two lines. */
function brokenWords() {
  const broken = [], range = document.createRange();
  for (const node of textNodes()) {
    for (const word of node.data.matchAll(/\b\w{2,12}\b/g)) {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const tops = [...range.getClientRects()].filter(({ width }) => width).map(({ top }) => top);
      if (Math.max(...tops) - Math.min(...tops) > 3) broken.push(word[0]);
    }
  }
  return broken;
}

function overlaps() {
  const boxes = all(".card, .answer").map((element) => element.getBoundingClientRect());
  const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
  return boxes.filter((a, at) => boxes.slice(0, at).some((b) => meet(a, b))).length;
}
