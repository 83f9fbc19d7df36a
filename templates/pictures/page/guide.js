// guide.js: a single tree, asked one question at a time.

/** The `field` to ask for next, or null at the end, and the `path` as far as the answers lead. */
function nextQuestion({ cells, problems }) {
  const isOpen = (field) => !answers.has(field) || problems.has(field);
  for (const guard of SCORING.guards) {
    if (isOpen(FIELD[guard])) return { field: FIELD[guard], path: [] };
    if (!takes(guard, cells)) return { field: null, path: [] };
  }
  const path = pathOf(0, cells);
  const step = path.findIndex((node) => isSplit(node) && isOpen(fieldAt(node)));
  return step < 0 ? { field: null, path } : { field: fieldAt(path[step]), path: path.slice(0, step + 1) };
}

/** Ask for `field`, or if that is null, end with the `verdict` and the leaf's `note`. */
function showGuide({ field, verdict, note }, onChange) {
  const guide = byId("guide"), hadFocus = guide.contains(document.activeElement);
  const answer = (text) => {
    answers.delete(field); // The answers are in the order in which they were given.
    answers.set(field, text);
    onChange();
  };
  const back = makeButton("Back", () => {
    answers.delete([...answers.keys()].at(-1));
    onChange();
  });
  back.className = "back";
  const heading = make("h3", field === null ? verdict : `${DATA.fields[field].label}?`);
  heading.tabIndex = -1;
  fill(
    guide,
    answers.size > 0 && make("ol", ...[...answers.keys()].map((known) => make("li", answerText(known)))),
    heading,
    ...(field === null ? [note && make("p.note", note)] : question(field, answer)),
    answers.size > 0 && back,
  );
  if (hadFocus) (guide.querySelector("input") ?? heading).focus();
}

function question(field, answer) {
  const { label, note, choices } = DATA.fields[field];
  const controls = choices ? choices.map(([key, name]) => makeButton(name, () => answer(key))) : numberQuestion(field, label, answer);
  return [note && make("small.feature-note", note), make("div.choices", ...controls, makeButton("Not known", () => answer("")))];
}

function numberQuestion(field, label, answer) {
  const input = make("input"), hint = make("small.problem");
  input.inputMode = keypadFor(field);
  input.setAttribute("aria-label", label);
  hint.setAttribute("role", "alert");
  const submit = () => {
    const problem = input.value.trim() ? readNumber(input.value).problem : "Type a number, or choose Not known.";
    if (!problem) return answer(input.value);
    hint.textContent = problem;
    input.setAttribute("aria-invalid", true);
  };
  input.addEventListener("keydown", (event) => event.key === "Enter" && submit());
  return [input, hint, makeButton("Next", submit)];
}
