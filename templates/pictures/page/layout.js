// layout.js: where the nodes in sight go. Levels follow one another *along* the tree, and a level's
// nodes stand side by side *across* it, as in the SVG picture.

const MARGIN = 12, NODE_SPACING = 10, LABEL_TO_CARD = 6, THICKEST_EDGE = 22;
const SHORTEST_CURVE = 22, LONGEST_CURVE = 90, CURVE_SLOPE = 0.1;

/**
 * Lays out `boxes`, which are in pre-order, and gives the tree's `width` and `height`.
 * A box has a `parent`, `children`, a `depth`, a `weight`, and the sizes of its `card` and `label`.
 * It gets their corners, `cardAt` and `labelAt`, and the outline of its `edge`.
 * A parent is centred on its children, or else stands over the one that is `straight` on.
 */
function layOut(boxes, isSideways) {
  const [ACROSS, ALONG] = isSideways ? ["height", "width"] : ["width", "height"];
  const point = (across, along) => (isSideways ? [along, across] : [across, along]);
  const breadth = spreadAcross(boxes, (box) => Math.max(box.card[ACROSS], box.label[ACROSS]) + NODE_SPACING);

  const levels = [];
  for (const { depth, card, label, across, parent } of boxes) {
    const level = (levels[depth] ??= { card: 0, label: 0, reach: 0, start: MARGIN });
    level.card = Math.max(level.card, card[ALONG]);
    level.label = Math.max(level.label, label[ALONG]);
    level.reach = Math.max(level.reach, parent ? Math.abs(across - parent.across) : 0);
  }
  for (let depth = 1; depth < levels.length; depth++) {
    const level = levels[depth], above = levels[depth - 1];
    level.bend = above.start + above.card;
    level.straight = level.bend + Math.min(LONGEST_CURVE, SHORTEST_CURVE + CURVE_SLOPE * level.reach);
    level.start = level.straight + level.label + LABEL_TO_CARD;
  }

  for (const box of boxes) {
    const { start } = levels[box.depth];
    box.cardAt = point(box.across - box.card[ACROSS] / 2, start);
    box.labelAt = point(box.across - box.label[ACROSS] / 2, start - LABEL_TO_CARD - box.label[ALONG]);
    // Edges leave their parent side by side, so that their widths add up to its own.
    let side = box.across - (THICKEST_EDGE * box.weight) / 2;
    for (const child of box.children) {
      const { bend, straight, start: end } = levels[child.depth], middle = (bend + straight) / 2;
      const from = side + (THICKEST_EDGE * child.weight) / 2, to = child.across;
      side += THICKEST_EDGE * child.weight;
      const curve = `${point(from, middle)} ${point(to, middle)} ${point(to, straight)}`;
      child.edge = `M${point(from, start + box.card[ALONG])}L${point(from, bend)}C${curve}L${point(to, end)}`;
    }
  }
  const [width, height] = point(breadth, levels.at(-1).start + levels.at(-1).card + MARGIN);
  return { width, height };
}

/** Sets each box's `across`, by packing subtree against subtree, and gives the breadth of them all. */
function spreadAcross(boxes, breadthOf) {
  for (const box of [...boxes].reverse()) {
    // For each level below the box, the near and the far side of its subtree.
    const outline = [];
    for (const child of box.children) {
      const shared = child.outline.slice(0, outline.length);
      child.shift = Math.max(0, ...shared.map(([near], level) => outline[level][1] - near));
      child.outline.forEach(([near, far], level) => {
        outline[level] = [outline[level]?.[0] ?? near + child.shift, far + child.shift];
      });
    }
    const middle = box.straight?.shift ?? (box.children.at(-1)?.shift ?? 0) / 2;
    for (const child of box.children) child.shift -= middle;
    const half = breadthOf(box) / 2;
    box.outline = [[-half, half], ...outline.map(([near, far]) => [near - middle, far - middle])];
  }
  const sides = boxes[0].outline.flat(), near = Math.min(...sides);
  for (const box of boxes) box.across = box.parent ? box.parent.across + box.shift : MARGIN - near;
  return Math.max(...sides) - near + 2 * MARGIN;
}
