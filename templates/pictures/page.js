const SPACING = 6, PADDING = 16, ZOOM_STEP = 1.3, DRAG_SLACK = 4;
const byId = (id) => document.getElementById(id);
const view = byId("view"), form = byId("row"), verdict = byId("verdict"), levels = byId("levels");
const fields = [...form.querySelectorAll("input, select")];
const ruleRows = [...byId("rules").rows];
const groups = [...view.querySelector(".nodes").children];
const edges = [null, ...view.querySelector(".edges").children];

const nodes = [];
for (const [index, [parent, breadth, along, offset, start, bend, straight]] of GEOMETRY.entries()) {
  const node = { breadth, along, offset, start, bend, straight, children: [], isFolded: false };
  Object.assign(node, { parent: nodes[parent], tested: TESTED[index], group: groups[index], edge: edges[index] });
  node.depth = node.parent ? node.parent.depth + 1 : 0;
  node.parent?.children.push(node);
  nodes.push(node);
}

// Folding frees room, so the nodes in sight are packed again, subtree against subtree.
function arrange() {
  for (const node of nodes) node.isShown = !node.parent || (node.parent.isShown && !node.parent.isFolded);
  const shown = nodes.filter((node) => node.isShown);
  for (const node of [...shown].reverse()) {
    const children = node.isFolded ? [] : node.children, outline = [];
    for (const child of children) {
      const shared = child.outline.slice(0, outline.length);
      child.shift = Math.max(0, ...shared.map(([near], level) => outline[level][1] - near + (level && SPACING)));
      child.outline.forEach(([near, far], level) => {
        outline[level] = [outline[level]?.[0] ?? near + child.shift, far + child.shift];
      });
    }
    const middle = (children.at(-1)?.shift ?? 0) / 2;
    for (const child of children) child.shift -= middle;
    node.outline = [[-node.breadth / 2, node.breadth / 2], ...outline.map((sides) => sides.map((side) => side - middle))];
  }
  for (const node of nodes) {
    node.group.style.display = node.isShown ? "" : "none";
    if (node.edge) node.edge.style.display = node.group.style.display;
  }
  shown.forEach(position);
}

function position(node) {
  const point = (across, along) => (IS_SIDEWAYS ? `${along} ${across}` : `${across} ${along}`);
  node.across = node.parent ? node.parent.across + node.shift : 0;
  node.group.setAttribute("transform", `translate(${point(node.across, node.along)})`);
  if (node.children.length) node.group.setAttribute("aria-expanded", !node.isFolded);
  if (!node.edge) return;
  const from = node.parent.across + node.offset, to = node.across, middle = (node.bend + node.straight) / 2;
  const curve = `${point(from, middle)} ${point(to, middle)} ${point(to, node.straight)}`;
  node.edge.setAttribute("d", `M${point(from, node.start)}L${point(from, node.bend)}C${curve}L${point(to, node.along)}`);
}

const camera = { x: 0, y: 0, scale: 1 };

function move(dx, dy) {
  camera.x += dx;
  camera.y += dy;
  byId("tree").setAttribute("transform", `translate(${camera.x} ${camera.y}) scale(${camera.scale})`);
}

function zoom(factor, x = view.clientWidth / 2, y = view.clientHeight / 2) {
  camera.scale *= factor;
  move((camera.x - x) * (factor - 1), (camera.y - y) * (factor - 1));
}

function fit(wanted = nodes.filter((node) => node.isShown)) {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const { group, across, along } of wanted) {
    const box = group.getBBox(), [x, y] = IS_SIDEWAYS ? [along, across] : [across, along];
    [left, right] = [Math.min(left, x + box.x), Math.max(right, x + box.x + box.width)];
    [top, bottom] = [Math.min(top, y + box.y), Math.max(bottom, y + box.y + box.height)];
  }
  const { clientWidth: width, clientHeight: height } = view;
  camera.scale = Math.min(ZOOM_STEP, width / (right - left + 2 * PADDING), height / (bottom - top + 2 * PADDING));
  camera.x = camera.y = 0;
  move((width - (left + right) * camera.scale) / 2, (height - (top + bottom) * camera.scale) / 2);
}

function showLevels() {
  for (const node of nodes) node.isFolded = node.depth >= levels.valueAsNumber;
  arrange();
  fit();
}

function fold(node) {
  const before = node.across;
  node.isFolded = !node.isFolded;
  arrange();
  // The node stays under the pointer.
  const slid = (before - node.across) * camera.scale;
  move(IS_SIDEWAYS ? 0 : slid, IS_SIDEWAYS ? slid : 0);
}

function light(reached) {
  const lit = new Set();
  for (const index of reached) for (let node = nodes[index]; node; node = node.parent) lit.add(node);
  for (const node of nodes) {
    for (const element of [node.group, node.edge]) element?.classList.toggle("lit", lit.has(node));
  }
  for (const row of ruleRows) row.classList.toggle("lit", JSON.parse(row.dataset.leaves).includes(reached[0]));
  for (const { parent } of lit) if (parent) parent.isFolded = false;
  arrange();
  const frame = view.getBoundingClientRect();
  const isOutOfSight = ({ group }) => {
    const box = group.getBoundingClientRect();
    return box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom;
  };
  if ([...lit].some(isOutOfSight)) fit(lit);
}

function valueOf(field, values) {
  if (field instanceof HTMLSelectElement) {
    if (!field.selectedIndex) return null;
    let unlisted = { string: "?", number: 0.5, boolean: !values[0] }[typeof values[0]];
    while (field.selectedIndex > values.length && values.includes(unlisted)) unlisted += 1;
    return values[field.selectedIndex - 1] ?? unlisted;
  }
  const text = field.value.trim().replace(/inf$/, "Infinity");
  const number = text ? Number(text) : null;
  field.setCustomValidity(Number.isNaN(number) ? verdict.dataset.invalid : "");
  return number;
}

function tell(text, row = null) {
  const reached = row ? [end_nodes(row)[0]] : [], missing = [];
  for (let node = nodes[reached[0]]; node; node = node.parent) {
    if (node.children.length && row[node.tested] === null) missing.unshift(node.tested);
  }
  verdict.value = text;
  verdict.classList.toggle("decided", row !== null);
  byId("missing").textContent = [...new Set(missing)].join(", ");
  light(reached);
}

// Only all is 100%, and only none is 0%.
function percent(probability) {
  if (probability > 0 && probability < 0.001) return "<0.1%";
  return probability > 0.999 && probability < 1 ? ">99.9%" : `${+(100 * probability).toFixed(1)}%`;
}

function follow() {
  const row = Object.fromEntries(FEATURES.map(([name, values], at) => [name, valueOf(fields[at], values)]));
  if (!form.checkValidity()) return tell(verdict.dataset.invalid);
  const outcome = predict(row);
  if (outcome === null) return tell(verdict.dataset.none, row);
  const isMeasured = !UNMEASURED.includes(end_nodes(row)[0]);
  const probability = isMeasured ? chance(row, outcome) : null;
  const sureness = probability === null ? "" : ` (${percent(probability)}${WEIGHTED ? " weighted" : ""})`;
  tell(`${verdict.dataset.target} = ${outcome}${sureness}`, row);
}

function onActivate(element, action) {
  element.addEventListener("click", () => dragged > DRAG_SLACK || action());
  element.addEventListener("keydown", (event) => event.key === "Enter" && action());
}

let dragged = 0, pointer = null;
addEventListener("pointerdown", (event) => {
  dragged = 0;
  pointer = view.contains(event.target) ? event : null;
});
addEventListener("pointerup", () => (pointer = null));
addEventListener("pointermove", (event) => {
  if (!pointer) return;
  const [dx, dy] = [event.clientX - pointer.clientX, event.clientY - pointer.clientY];
  dragged += Math.hypot(dx, dy);
  pointer = event;
  move(dx, dy);
});
view.addEventListener("wheel", (event) => {
  event.preventDefault();
  const frame = view.getBoundingClientRect();
  zoom(ZOOM_STEP ** (-event.deltaY / 200), event.clientX - frame.left, event.clientY - frame.top);
}, { passive: false });
byId("zoom-in").addEventListener("click", () => zoom(ZOOM_STEP));
byId("zoom-out").addEventListener("click", () => zoom(1 / ZOOM_STEP));
byId("fit").addEventListener("click", () => fit());
levels.addEventListener("input", showLevels);
for (const node of nodes.filter(({ children }) => children.length)) {
  node.group.setAttribute("role", "button");
  node.group.setAttribute("tabindex", 0);
  onActivate(node.group, () => fold(node));
}
for (const row of ruleRows) {
  onActivate(row, () => {
    tell(verdict.defaultValue);
    light(JSON.parse(row.dataset.leaves));
    view.scrollIntoView({ block: "nearest" });
  });
}
form.addEventListener("input", follow);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", (event) => {
  event.preventDefault();
  for (const field of fields) {
    Object.assign(field, field instanceof HTMLSelectElement ? { selectedIndex: 0 } : { value: "" });
    field.setCustomValidity("");
  }
  tell(verdict.defaultValue);
});

showLevels();
if (IS_FILLED_IN) follow();
