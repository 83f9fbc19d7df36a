// shap.js: one row's TreeSHAP contributions. treespec/explanations/tree_shap.py explains the
// method and the names, and a test holds the two equal.

const SHAP = DATA.shap && { ...DATA.shap, earlier: unpack(DATA.shap.earlier), ...weighNodes(unpack(DATA.shap.leafWeights)) };
// How the row stands with the feature of a branch, after all of the path's tests of that feature.
const FAILED_ABOVE = 0, FAILS_HERE = 1, PASSES = 2;

/** `fraction` and `values`, as in weighted_nodes.py. Stored, they would double the page's size. */
function weighNodes(leafWeights) {
  const nNodes = STOP.length, { nColumns } = SCORING;
  const weights = new Float64Array(nNodes), predicts = new Uint8Array(nNodes);
  const fraction = new Float64Array(nNodes), values = new Float64Array(nColumns * nNodes);
  // Backwards, every node comes before its parent.
  for (let node = nNodes - 1; node >= 0; node--) {
    const start = LEAF[node] * nColumns;
    if (!Number.isNaN(LEAF_VALUES[start])) {
      predicts[node] = 1;
      weights[node] = leafWeights[LEAF[node]];
      for (let column = 0; column < nColumns; column++) values[column * nNodes + node] = LEAF_VALUES[start + column];
      continue;
    }
    const children = [];
    for (let child = node + 1; child < STOP[node]; child = STOP[child]) if (predicts[child]) children.push(child);
    predicts[node] = children.length > 0;
    for (const child of children) weights[node] += weights[child];
    for (const child of children) fraction[child] = weights[node] > 0 ? weights[child] / weights[node] : 1 / children.length;
    for (let offset = 0; offset < values.length; offset += nNodes) {
      for (const child of children) values[offset + node] += fraction[child] * values[offset + child];
      for (const child of children) values[offset + child] -= values[offset + node];
    }
  }
  return { fraction, values };
}

/** Pauses after each tree, and in the end returns each field's contribution to the class `code`. */
function* contributionsTo(code, cells) {
  const output = SHAP.isBinaryScore ? 0 : code, levels = SHAP.nLevels;
  const work = {
    cells,
    found: new Float64Array(cells.length),
    // These have an entry for each level of the current path, and the last two for each point.
    path: new Int32Array(levels),
    shares: new Float64Array(levels).fill(1),
    states: new Uint8Array(levels).fill(PASSES),
    reach: new Float64Array(levels * levels).fill(1),
    below: new Float64Array(levels * levels),
  };
  for (let tree = 0; tree < N_TREES; tree++) {
    const column = output - SCORING.firstOutputs[tree];
    if (column < 0 || column >= SCORING.widths[tree] || !SHAP.nPoints[tree]) continue;
    addTree(tree, SHAP.values.subarray(column * STOP.length), work);
    yield;
  }
  const sign = SHAP.isBinaryScore && code === 0 ? -1 : 1;
  return [...work.found].map((total) => (sign * total) / SHAP.divisors[output]);
}

function addTree(tree, values, { cells, found, path, shares, states, reach, below }) {
  const { earlier, fraction, nLevels } = SHAP;
  const [points, weights] = SHAP.rules[SHAP.nPoints[tree]];
  for (let node = ROOTS[tree] + 1; node < ROOTS[tree + 1]; node++) {
    const level = DEPTH[node], before = shares[earlier[node]], share = before * fraction[node];
    let state = FAILED_ABOVE;
    if (states[earlier[node]] === PASSES) state = takes(CONDITION[node], cells) ? PASSES : FAILS_HERE;
    path[level] = node;
    shares[level] = share;
    states[level] = state;
    for (let point = 0, at = level * nLevels; point < points.length; point++, at++) {
      const t = points[point], passed = state === PASSES ? t : 0;
      const factor = state === FAILED_ABOVE ? fraction[node] : (share * (1 - t) + passed) / (before * (1 - t) + t);
      reach[at] = reach[at - nLevels] * factor;
      below[at] = reach[at] * values[node];
    }
    // Leave each node whose subtree ends here, and credit the feature of its branch.
    const nextLevel = node + 1 < ROOTS[tree + 1] ? DEPTH[node + 1] : 1;
    for (let left = level; left >= nextLevel; left--) {
      const ownShare = shares[left], ownBefore = shares[earlier[path[left]]];
      let credit = 0;
      for (let point = 0, at = left * nLevels; point < points.length; point++, at++) {
        below[at - nLevels] += below[at];
        if (states[left] === FAILED_ABOVE) continue;
        const t = points[point];
        const part = states[left] === PASSES ? (1 - ownShare) / (ownShare * (1 - t) + t) : -1 / (1 - t);
        credit += below[at] * weights[point] * (part - (1 - ownBefore) / (ownBefore * (1 - t) + t));
      }
      found[FIELD[CONDITION[path[left]]]] += credit;
    }
  }
}
