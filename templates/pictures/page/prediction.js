// prediction.js: a row's prediction, and its path in words.

const outcomeText = (outcome) => (DATA.classes ? DATA.classes[outcome] : numberText(outcome));
const verdictText = ({ outcome }) => (outcome === null ? "No prediction" : `${DATA.target} = ${outcomeText(outcome)}`);

function showPrompt(text) {
  byId("verdict").className = byId("verdict").title = "";
  fill(byId("verdict"), text);
  fill(byId("probabilities"));
}

function showPrediction(result, cells) {
  const { outcome, probabilities, leaf = 0 } = result, verdict = byId("verdict");
  verdict.className = "decided";
  verdict.title = verdictText(result);
  if (outcome === null) {
    fill(verdict, "No prediction");
    fill(byId("probabilities"), make("span", whyNoPrediction(result, cells)));
    return;
  }
  fill(verdict, make("span", DATA.target), make("span", " = "), exactly(outcome, outcomeText(outcome)));
  const caption = DATA.captions[leaf];
  if (!probabilities || caption === null) return fill(byId("probabilities"));
  const codes = [...probabilities.keys()];
  if (codes.length > 3) codes.sort((a, b) => probabilities[b] - probabilities[a]);
  const shares = codes.map((code) => {
    const share = exactly(probabilities[code], percentText(probabilities[code]));
    share.dataset.code = code;
    return make("span", swatch(DATA.colours[code]), `${DATA.classes[code]}: `, share);
  });
  fill(byId("probabilities"), ...shares, caption && make("small", caption));
}

function whyNoPrediction({ guard, tree }, cells) {
  if (guard) return `The model needs ${guard.exactPhrase}, but ${answerText(guard.field)}.`;
  const end = pathOf(tree, cells).at(-1), where = N_TREES > 1 ? ` in tree ${tree + 1}` : "";
  return isSplit(end) ? `No branch${where} takes a row where ${answerText(fieldAt(end))}.` : `The row’s leaf${where} gives none.`;
}

/** The conditions along a path, and then `ending`. Given `cells`, the words are true of that row. */
function stepsOf(path, cells, ending) {
  const steps = path.slice(1).map((node) => {
    const { field, phrase, exactPhrase } = conditionInto(node);
    return make("li", cells && isSpecial(field, cells) ? exactPhrase : phrase);
  });
  return make("ol.steps", ...steps, ending && make("li", ending));
}

/** A sentence that names the fields which the path tests, but the row lacks; or nothing. */
function missingOnPath(path, cells) {
  const fields = new Set(path.filter(isSplit).map(fieldAt).filter((field) => Number.isNaN(cells[field])));
  const names = [...fields].map((field) => DATA.fields[field].label);
  return names.length > 0 && make("p.remark.missing", `Missing on this path: ${names.join(", ")}.`);
}
