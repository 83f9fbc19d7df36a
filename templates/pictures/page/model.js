// model.js: sends a row down the trees. Nodes are numbered through all the trees, in pre-order.
// A row's `cells` has, for each field, a number, a category's code, or NaN if it is missing.

function decodeBase64(Type, text) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Type(bytes.buffer);
}

/** The array that treespec/pictures/page/packing.py has packed. */
function unpack(packed) {
  const Type = packed.isFloat ? Float64Array : Int32Array, codes = decodeBase64(Uint8Array, packed.codes);
  const common = decodeBase64(Type, packed.common), others = decodeBase64(Type, packed.others);
  const numbers = new Type(codes.length);
  for (let at = 0, next = 0; at < codes.length; at++) numbers[at] = codes[at] < common.length ? common[codes[at]] : others[next++];
  return numbers;
}

/** For each node, the one after its subtree: the next that is no deeper than itself. */
function subtreeStops(depths) {
  const stops = new Int32Array(depths.length);
  for (let node = depths.length - 1; node >= 0; node--) {
    let stop = node + 1;
    while (stop < depths.length && depths[stop] > depths[node]) stop = stops[stop];
    stops[node] = stop;
  }
  return stops;
}

/** For each node, its number among the leaves. A split gets the number after the last leaf's. */
function leafNumbers(stops) {
  const numbers = new Int32Array(stops.length);
  let nLeaves = 0;
  for (let node = 0; node < stops.length; node++) if (stops[node] === node + 1) numbers[node] = nLeaves++;
  for (let node = 0; node < stops.length; node++) if (stops[node] > node + 1) numbers[node] = nLeaves;
  return numbers;
}

const SCORING = DATA.scoring, ROOTS = SCORING.roots, N_TREES = ROOTS.length - 1;
// By condition: it takes a FIELD's cells from LOW to HIGH that are in its CODE_SET, if it has one.
const FIELD = unpack(SCORING.field), LOW = unpack(SCORING.low), HIGH = unpack(SCORING.high);
const CODE_SET = unpack(SCORING.codeSet), TAKES_MISSING = unpack(SCORING.takesMissing);
// By node:
const DEPTH = unpack(SCORING.depth), STOP = subtreeStops(DEPTH), LEAF = leafNumbers(STOP);
const CONDITION = unpack(SCORING.condition); // That of the branch into each node.
// By leaf, SCORING.nColumns numbers each, and then NaN for a split. NaN is no prediction.
const LEAF_VALUES = unpack(SCORING.values);

const isSplit = (node) => STOP[node] > node + 1;
const fieldAt = (split) => FIELD[CONDITION[split + 1]];
const conditionInto = (node) => wordsOf(CONDITION[node]);

/** Only the guards, and the conditions into nodes that have cards, have words. */
function wordsOf(condition) {
  const [phrase, label, exactPhrase = phrase, exactLabel = label] = SCORING.words[condition];
  return { field: FIELD[condition], phrase, label, exactPhrase, exactLabel };
}

function countLeaves(top) {
  let count = 0;
  for (let node = top; node < STOP[top]; node++) if (!isSplit(node)) count++;
  return count;
}

function takes(condition, cells) {
  const cell = cells[FIELD[condition]], set = CODE_SET[condition];
  if (Number.isNaN(cell)) return TAKES_MISSING[condition] === 1;
  return LOW[condition] <= cell && cell <= HIGH[condition] && (set === 0 || SCORING.codeSets[set].includes(cell));
}

/** Whether the cell is missing or unlisted. The short wording of a condition may not cover those. */
function isSpecial(field, cells) {
  const { choices, listed } = DATA.fields[field];
  return Number.isNaN(cells[field]) || (choices !== null && cells[field] === listed);
}

/** The nodes that the row passes in a tree. It stops at a leaf, or at a split with no branch for it. */
function pathOf(tree, cells) {
  const path = [ROOTS[tree]];
  let child = path[0] + 1;
  while (child < STOP[path.at(-1)]) {
    if (takes(CONDITION[child], cells)) {
      path.push(child);
      child += 1;
    } else {
      child = STOP[child];
    }
  }
  return path;
}

function leafValues(tree, node) {
  const start = LEAF[node] * SCORING.nColumns;
  return [...LEAF_VALUES.subarray(start, start + SCORING.widths[tree])];
}

/**
 * The row's `outcome`, which is a class's code or a number, and its `probabilities`.
 * With no prediction the outcome is null, because of a `guard` or of where the row stops in a `tree`.
 */
function predict(cells) {
  const guard = SCORING.guards.find((condition) => !takes(condition, cells));
  if (guard !== undefined) return { outcome: null, guard: wordsOf(guard) };
  const totals = [...SCORING.base];
  for (let tree = 0; tree < N_TREES; tree++) {
    const end = pathOf(tree, cells).at(-1), values = leafValues(tree, end);
    if (Number.isNaN(values[0])) return { outcome: null, tree };
    if (!SCORING.isEnsemble) {
      const leaf = LEAF[end];
      return SCORING.labels ? { outcome: SCORING.labels[leaf], probabilities: values, leaf } : { outcome: values[0] };
    }
    values.forEach((value, column) => {
      const output = SCORING.firstOutputs[tree] + column;
      // Where the earliest vote breaks ties, a class's first vote counts a fraction more.
      const bonus = value && !totals[output] ? (SCORING.bonuses[tree] ?? 0) : 0;
      totals[output] += value + bonus;
    });
  }
  const raw = totals.map((total, output) => total / SCORING.divisors[output]);
  return { outcome: decide(raw), probabilities: probabilitiesOf(raw) };
}
