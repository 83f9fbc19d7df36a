// model.js: sends a row down the trees. Nodes are numbered through all the trees, in pre-order.
// A row's `cells` has, for each field, a number, a category's code, or NaN if it is missing.

function unpack(Type, text) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Type(bytes.buffer);
}

const SCORING = DATA.scoring, ROOTS = SCORING.roots, N_TREES = ROOTS.length - 1;
// By condition: it takes a FIELD's cells from LOW to HIGH that are in its CODE_SET, if it has one.
const FIELD = unpack(Int32Array, SCORING.field), CODE_SET = unpack(Int32Array, SCORING.codeSet);
const LOW = unpack(Float64Array, SCORING.low), HIGH = unpack(Float64Array, SCORING.high);
const TAKES_MISSING = unpack(Uint8Array, SCORING.takesMissing);
// By node:
const STOP = unpack(Int32Array, SCORING.stop); // The node after each node's subtree.
const CONDITION = unpack(Int32Array, SCORING.condition); // That of the branch into each node.
const LEAF = unpack(Int32Array, SCORING.leaf); // Each node's line of LEAF_VALUES.
const LEAF_VALUES = unpack(Float64Array, SCORING.values); // NaN where there is no prediction.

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

/** Whether the cell is missing or unlisted. Only a condition's exact words are sure to fit those. */
function isSpecial(field, cells) {
  const { choices, listed } = DATA.fields[field];
  return Number.isNaN(cells[field]) || (choices !== null && cells[field] === listed);
}

/** The nodes that the row passes in a tree. It stops at a leaf, or at a split with no branch for it. */
function pathOf(tree, cells) {
  const path = [ROOTS[tree]];
  for (let node = path[0], child = node + 1; child < STOP[node]; ) {
    if (takes(CONDITION[child], cells)) {
      path.push(child);
      node = child++;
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
