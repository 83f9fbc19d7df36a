// shap.js: one row's TreeSHAP contributions. treespec/explanations/tree_shap.py explains the
// method and the names, and a test holds the two equal.

const SHAP = DATA.shap && {
  ...DATA.shap,
  depth: unpack(Uint16Array, DATA.shap.depth),
  earlier: unpack(Uint16Array, DATA.shap.earlier),
  fraction: unpack(Float64Array, DATA.shap.fraction),
  values: unpack(Float64Array, DATA.shap.values),
};
// How the row stands with the feature of a branch, after all of the path's tests of that feature.
const FAILED_ABOVE = 0, FAILS_HERE = 1, PASSES = 2;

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
  const { depth, earlier, fraction, nLevels } = SHAP;
  const [points, weights] = SHAP.rules[SHAP.nPoints[tree]];
  for (let node = ROOTS[tree] + 1; node < ROOTS[tree + 1]; node++) {
    const level = depth[node], before = shares[earlier[node]], share = before * fraction[node];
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
    for (let left = level; left > 0 && left >= depth[node + 1]; left--) {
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
