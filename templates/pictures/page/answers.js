// answers.js: what the user has typed, which lives in the address's fragment as #age=30&sex=male.

/** The text of each field that has been answered, by its position. An empty text is a missing value. */
const answers = new Map();

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i, INFINITY = /^[-+]?inf(inity)?$/i;
// A comma before just three digits could as well separate thousands.
const DECIMAL_COMMA = /^[-+]?\d*,(?!\d{3}$)\d+$|^[-+]?0,\d+$/;

/** The typed `number`, or else the `problem` with the text. */
function readNumber(typed) {
  let text = typed.normalize("NFKC").trim().replace("−", "-");
  if (text === "") return { number: NaN };
  if (INFINITY.test(text)) return { number: text.startsWith("-") ? -Infinity : Infinity };
  if (DECIMAL_COMMA.test(text)) text = text.replace(",", ".");
  if (NUMBER.test(text)) {
    return Number.isFinite(Number(text)) ? { number: Number(text) } : { problem: "That number is too large." };
  }
  if (/^[-+]?\d[\d.,' ]*$/.test(text)) {
    return { problem: "Leave out thousands separators, and use a point for decimals, as in 1234.5." };
  }
  return { problem: "Type a number with no unit, such as 42 or -0.5, or leave it empty." };
}

/** The row's `cells`, as model.js takes them, and its `problems` by field. */
function readRow() {
  const problems = new Map();
  const cells = DATA.fields.map(({ choices, missingSpan }, field) => {
    const text = answers.get(field) ?? "";
    if (text === "") return NaN;
    if (choices) return choices.findIndex(([key]) => key === text);
    const { number = NaN, problem } = readNumber(text);
    if (problem) problems.set(field, problem);
    const countsAsMissing = missingSpan && Number(missingSpan[0]) <= number && number <= Number(missingSpan[1]);
    return countsAsMissing ? NaN : number;
  });
  return { cells, problems };
}

/** Such as "age = 30" or "age is missing". */
function answerText(field) {
  const { spelled, choices, listed } = DATA.fields[field], text = (answers.get(field) ?? "").trim();
  if (text === "") return `${spelled} is missing`;
  return choices?.[listed]?.[0] === text ? `${spelled} has another value` : `${spelled} = ${text}`;
}

/** Take the answers from the fragment or, if it has none, from the row that the page was made with. */
function loadAnswers() {
  const positions = new Map(DATA.fields.map(({ name }, field) => [name, field]));
  const linked = [...new URLSearchParams(location.hash.slice(1))].filter(([name]) => positions.has(name));
  answers.clear();
  for (const [name, text] of linked.length ? linked : DATA.given) {
    const field = positions.get(name), { choices, listed } = DATA.fields[field];
    if (!choices || text === "") {
      answers.set(field, text);
      continue;
    }
    const choice = choices.find(([key]) => key === text) ?? choices.find(([, label]) => label === text) ?? choices[listed];
    if (choice) answers.set(field, choice[0]);
  }
}

function saveAnswers() {
  const pairs = [...answers].map(([field, text]) => [DATA.fields[field].name, text]);
  const address = location.href.split("#")[0] + (pairs.length ? `#${new URLSearchParams(pairs)}` : "");
  try {
    if (address !== location.href) history.replaceState(null, "", address);
  } catch {
    // A notebook's frame has no address of its own, and browsers limit how often one may change.
  }
}
