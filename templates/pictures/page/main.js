// main.js: what follows from typing a row, and from picking a rule or a leaf.

const RULES_TREE = DATA.opening.tree;
const rules = new Listing(byId("rules"), DATA.rules, pickRow);
DATA.segments.forEach((table, at) => table && new Listing(byId(`segments-${at}`), table, pickRow));
const ruleOfLeaf = new Map(DATA.rules.rows.flatMap((rule) => rule.nodes.map((node) => [ROOTS[RULES_TREE] + node, rule])));

let isGuided = DATA.isGuided;
// The typed row's `cells` once it is complete, and in guided mode the path and the cells so far.
let followed = { cells: null, partPath: [], partCells: null };

const treeIsInSight = () => !SCORING.isEnsemble || byId("trees").open;

/** Show all that follows from the answers. */
function follow() {
  const row = readRow(), { cells, problems } = row;
  const { field = null, path: partPath = [] } = isGuided ? nextQuestion(row) : {};
  const isComplete = isGuided ? field === null : (answers.size > 0 || !cells.length) && !problems.size;
  const result = isComplete ? predict(cells) : null;
  followed = { cells: isComplete && !result.guard ? cells : null, partPath, partCells: cells };

  byId("form").hidden = isGuided;
  byId("guide").hidden = !isGuided;
  byId("mode").textContent = isGuided ? "Show all fields" : "One question at a time";
  byId("typed").textContent = result ? typedText() : "";
  showForm(problems);
  if (result) showPrediction(result, cells);
  else showPrompt(promptFor(problems));
  if (isGuided) showGuide({ field, verdict: result && verdictText(result), note: shown.cards.get(partPath.at(-1))?.note }, onAnswer);
  showPath();
  // In guided mode, the fields that were never asked for are not known to be missing.
  const isPartial = isGuided && answers.size < cells.length;
  showContributions(isPartial ? null : result, cells);
}

/** The row in one line, which stands in for the form on paper. */
function typedText() {
  const given = [...answers.keys()].map(answerText), hasOthers = !isGuided && answers.size < DATA.fields.length;
  return [...given, ...(hasOthers ? ["the other values are missing"] : [])].join("; ");
}

function promptFor(problems) {
  if (isGuided) return "Answer the questions to reach a prediction.";
  if (!problems.size) return "Type a row to see its prediction. An empty field is a missing value.";
  const [[field, problem]] = problems;
  return make("span.problem", `${DATA.fields[field].label}: ${problem}`);
}

function onAnswer() {
  saveAnswers();
  follow();
}

/** The typed row's path in the tree on show: in words, in the drawing and among the rules. */
function showPath() {
  if (!treeIsInSight()) return;
  const { cells, partPath, partCells } = followed;
  byId("picked").hidden = true;
  byId("path-section").hidden = !cells;
  if (!cells) {
    rules.light(null);
    light(partPath.length > 1 ? partPath.slice(-1) : [], partCells);
    return;
  }
  const path = pathOf(shown.number, cells), end = path.at(-1), card = shown.cards.get(end), rule = ruleOfLeaf.get(end);
  const drawn = path.filter((node) => shown.cards.has(node)), nDeeper = path.length - drawn.length;
  fill(
    byId("path"),
    stepsOf(drawn, cells, nDeeper ? `${countText(nDeeper, "more condition")}, and then ${endingAt(end)}` : endingAt(end)),
    card?.note && make("p.note", card.note),
    missingOnPath(path, cells),
    rule && make("p.remark.rule", ruleRemark(rule)),
    N_TREES > 1 && make("p.remark", `That is the part of tree ${shown.number + 1} alone. The prediction combines all ${amountText(N_TREES)}.`),
  );
  const needsExactWords = path.some((node) => isSplit(node) && isSpecial(fieldAt(node), cells));
  const exactWords = rule && needsExactWords ? rule.path.map((step) => DATA.rules.exact[step]).join(" and ") : null;
  rules.light(rule ?? null, exactWords);
  light(drawn.slice(-1), cells);
}

function endingAt(node) {
  if (isSplit(node)) return "no branch";
  const card = shown.cards.get(node);
  if (card && (DATA.classes || SCORING.isEnsemble)) return card.name.trim().replaceAll("\n", ", ");
  const values = leafValues(shown.number, node);
  return Number.isNaN(values[0]) ? "no prediction" : values.map(numberText).join(", ");
}

function ruleRemark(rule) {
  const [number] = rule.cells, nOthers = rule.nodes.length - 1;
  if (!nOthers) return `This is rule ${number}.`;
  const joins = `Rule ${number} joins this leaf and ${amountText(nOthers)} more with the same outcome`;
  const figures = rules.summary(rule);
  return figures ? `${joins}, so its figures are for the ${amountText(nOthers + 1)} leaves together. ${figures}` : `${joins}.`;
}

/** Describe what was picked, above the tree. The typed row and its prediction stay as they are. */
function showPicked(...parts) {
  const back = makeButton(followed.cells ? "Back to the typed row" : "Close", () => {
    showPath();
    view.focus();
  });
  fill(byId("picked"), ...parts, back);
  byId("picked").hidden = false;
}

function pickRow(row, listing) {
  const [number, conditions] = row.cells, outcome = row.cells[listing.columns.findIndex(({ kind }) => kind === "class")];
  loadTree(RULES_TREE);
  showPath();
  showPicked(
    make("p", make("strong", `${listing.columns[0].title} ${number}: `), conditions, outcome && make("strong", ` → ${outcome}`)),
    make("p.remark", listing.summary(row)),
    row.note && make("p.note", row.note),
  );
  if (listing === rules) rules.light(row);
  light(row.nodes.map((node) => ROOTS[RULES_TREE] + node));
  byId("picked").focus({ preventScroll: true });
  byId("picked").scrollIntoView();
}

function pickCard(card) {
  const { node } = card, rule = ruleOfLeaf.get(node);
  showPicked(
    stepsOf(pathTo(node), null, isSplit(node) ? cardTitle(card) : endingAt(node)),
    card.detail && make("p", card.detail),
    rule && make("p.remark", ruleRemark(rule)),
    isSplit(node) && make("p.remark", `The page holds only the top of this tree. For all of it, render with --tree ${shown.number + 1}.`),
  );
  rules.light(rule ?? null);
  light([node]);
  view.querySelector(`[data-node="${node}"]`).focus({ preventScroll: true });
  byId("picked").scrollIntoView({ block: "nearest" });
}

function refit() {
  if (!treeIsInSight()) return;
  shown.levelsFit = null;
  shown.drawn = "";
  light(shown.ends.filter((node) => shown.cards.has(node)), shown.cells);
}

function watchSizes() {
  const bar = byId("prediction");
  new ResizeObserver(() => document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`)).observe(bar);
  // A phone's keyboard and address bar change the height alone, which is no reason to lose the view.
  let [width, height] = [innerWidth, innerHeight];
  addEventListener("resize", () => {
    if (innerWidth !== width || (innerHeight !== height && !matchMedia("(pointer: coarse)").matches)) refit();
    [width, height] = [innerWidth, innerHeight];
  });
  // Browsers leave an element where it is if any of it shows, even from under a sticky box.
  addEventListener("focusin", ({ target }) => {
    if (target.matches?.(":focus-visible") && !bar.contains(target)) target.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}

function watchControls() {
  byId("clear").addEventListener("click", () => {
    answers.clear();
    onAnswer();
  });
  byId("mode").addEventListener("click", () => {
    isGuided = !isGuided;
    follow();
  });
  addEventListener("hashchange", () => {
    loadAnswers();
    follow();
  });
  if (!SCORING.isEnsemble) return;
  byId("trees").addEventListener("toggle", showPath);
  byId("tree-number").addEventListener("input", ({ target }) => {
    if (target.value === "" || !target.checkValidity()) return;
    loadTree(target.valueAsNumber - 1);
    showPath();
  });
}

startForm(onAnswer);
startViewport();
startTree(pickCard);
watchSizes();
watchControls();
loadTree(RULES_TREE);
loadAnswers();
follow();
