// viewport.js: moving and zooming the tree. It scrolls like any box, so keys and fingers move it.

// At this scale the tree's smallest text, of 12px, is still over 10px.
const LEGIBLE_SCALE = 0.85;
const SMALLEST_SCALE = 0.01, LARGEST_SCALE = 3, ZOOM_STEP = 1.3, DRAG_SLACK = 4;
// The room for the tree on an A4 page, in CSS pixels.
const PRINTED_WIDTH = 680, PRINTED_HEIGHT = 800;

const view = byId("view"), sheet = byId("sheet");
let scale = 1, treeSize = { width: 1, height: 1 };

function setTreeSize(size) {
  treeSize = size;
  sheet.style.setProperty("--width", `${size.width}px`);
  sheet.style.setProperty("--height", `${size.height}px`);
  sheet.style.setProperty("--print-scale", Math.min(1, PRINTED_WIDTH / size.width, PRINTED_HEIGHT / size.height));
}

function setScale(wanted) {
  scale = Math.min(LARGEST_SCALE, Math.max(SMALLEST_SCALE, wanted));
  sheet.style.setProperty("--scale", scale);
}

/** The scale, up to 1, at which all of a tree of that size is in sight. */
function fittingScale({ width, height }) {
  const frame = 4;
  return Math.min(1, (view.offsetWidth - frame) / width, (parseFloat(getComputedStyle(view).maxHeight) - frame) / height);
}

/** Show as much of the tree as stays legible, with `element` in the middle if it can be. */
function fitAround(element) {
  setScale(Math.max(LEGIBLE_SCALE, fittingScale(treeSize)));
  const [x, y] = middleOf(element), [viewX, viewY] = middleOf(view);
  view.scrollBy(x - viewX, y - viewY);
}

function middleOf(element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return [left + width / 2, top + height / 2];
}

/** The spot of the tree at (x, y) on the screen stays there. */
function zoom(factor, [x, y] = middleOf(view)) {
  const before = sheet.getBoundingClientRect(), oldScale = scale;
  setScale(scale * factor);
  const after = sheet.getBoundingClientRect(), growth = scale / oldScale;
  view.scrollBy(after.left + (x - before.left) * growth - x, after.top + (y - before.top) * growth - y);
}

function startViewport() {
  const actions = { "+": () => zoom(ZOOM_STEP), "-": () => zoom(1 / ZOOM_STEP), 0: () => setScale(fittingScale(treeSize)) };
  actions["="] = actions["+"];
  byId("zoom-in").addEventListener("click", actions["+"]);
  byId("zoom-out").addEventListener("click", actions["-"]);
  byId("fit").addEventListener("click", actions[0]);
  view.addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey) actions[event.key]?.();
  });
  // A pinch on a touchpad comes as a wheel with Ctrl.
  const onWheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(ZOOM_STEP ** Math.max(-1, Math.min(1, -event.deltaY / 30)), [event.clientX, event.clientY]);
  };
  view.addEventListener("wheel", onWheel, { passive: false });
  startDragging();
  startPinching();
}

function startDragging() {
  let last = null, dragged = 0;
  view.addEventListener("pointerdown", (event) => {
    dragged = 0;
    const isOnScrollbar = event.target === view && (event.offsetX >= view.clientWidth || event.offsetY >= view.clientHeight);
    last = event.pointerType === "mouse" && event.button === 0 && !isOnScrollbar ? event : null;
  });
  addEventListener("pointerup", () => (last = null));
  addEventListener("pointermove", (event) => {
    if (!last) return;
    const dx = last.clientX - event.clientX, dy = last.clientY - event.clientY;
    dragged += Math.hypot(dx, dy);
    last = event;
    view.scrollBy(dx, dy);
  });
  // The end of a drag is no click on a card. A click by keyboard has no detail.
  view.addEventListener("click", (event) => event.detail && dragged > DRAG_SLACK && event.stopPropagation(), true);
}

function startPinching() {
  let lastSpan = 0;
  const onTouch = (event) => {
    if (event.touches.length !== 2) return;
    const [a, b] = event.touches, span = Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    if (event.cancelable) event.preventDefault();
    if (event.type === "touchmove" && lastSpan) zoom(span / lastSpan, [(a.clientX + b.clientX) / 2, (a.clientY + b.clientY) / 2]);
    lastSpan = span;
  };
  for (const type of ["touchstart", "touchmove"]) view.addEventListener(type, onTouch, { passive: false });
}
