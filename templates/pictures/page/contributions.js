// contributions.js: what drove a row's prediction, as bars.

const MOST_BARS = 15;
// Contributions are worked out for this many milliseconds at a time, so that typing goes on.
const TIME_SLICE = 40;
const RAISES = "#0072b2", LOWERS = "#e69f00";
// A contribution this small beside the others and the base is an error of rounding.
const ROUNDING = 1e-12;

let contributionsTimer;

/** As in `explain`, they are for the positive class, the second of two, or the predicted one. */
function showContributions(result, cells) {
  if (!SHAP) return;
  clearTimeout(contributionsTimer);
  const section = byId("contributions-section");
  section.hidden = !result || result.outcome === null;
  section.setAttribute("aria-busy", !section.hidden);
  if (section.hidden) return;
  const code = DATA.positive ?? (SHAP.bases.length <= 2 ? SHAP.bases.length - 1 : result.outcome);
  const job = contributionsTo(code, cells);
  (function work() {
    const deadline = performance.now() + TIME_SLICE;
    let step;
    do step = job.next();
    while (!step.done && performance.now() < deadline);
    if (step.done) drawContributions(step.value, code);
    else contributionsTimer = setTimeout(work);
    section.setAttribute("aria-busy", !step.done);
  })();
}

function drawContributions(amounts, code) {
  const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
  const base = SHAP.bases[code], least = ROUNDING * (sum(amounts.map(Math.abs)) + Math.abs(base));
  const ranked = amounts
    .map((amount, field) => ({ amount, field, label: answerText(field) }))
    .filter(({ amount }) => Math.abs(amount) > least)
    .sort((a, b) => Math.abs(b.amount) - Math.abs(a.amount));
  const bars = ranked.slice(0, MOST_BARS), others = ranked.slice(MOST_BARS).map(({ amount }) => amount);
  if (others.length) bars.push({ amount: sum(others), label: countText(others.length, "other feature") });

  const low = Math.min(0, ...bars.map(({ amount }) => amount)), high = Math.max(0, ...bars.map(({ amount }) => amount));
  const spell = formatterFor(Math.max(-low, high) || Math.abs(base));
  const across = (amount) => `${(100 * amount) / (high - low)}%`;
  const [raises, lowers] = DATA.classes?.length === 2 ? [DATA.colours[code], DATA.colours[1 - code]] : [RAISES, LOWERS];
  const lines = bars.map(({ amount, field = "", label }) => {
    const bar = make("i"), axis = make("i.axis");
    bar.style.left = across(Math.min(0, amount) - low);
    bar.style.width = across(Math.abs(amount));
    bar.style.background = amount > 0 ? raises : lowers;
    axis.style.left = across(-low);
    const line = make("div", make("span", label), make("span.track", bar, axis), exactly(amount, (amount > 0 ? "+" : "") + spell(amount)));
    line.dataset.field = field;
    return line;
  });
  const score = base + sum(amounts);
  const remark = make(
    "p.remark",
    `What each value adds to ${SHAP.subjects[code]}, which goes from `,
    exactly(base, spell(base)),
    `, the ${SHAP.mean}, to `,
    exactly(score, spell(Math.abs(score) > least ? score : 0)),
    ".",
  );
  fill(byId("contributions"), remark, make("div.bars", ...lines));
  byId("contributions").dataset.code = code;
}

/** Spells numbers with as many decimals as give three digits of `size`, so that they line up. */
function formatterFor(size) {
  if (size <= 1e-6 || size >= 1e12) return (number) => String(Number(number.toPrecision(4)));
  const decimals = Math.max(0, 2 - Math.floor(Math.log10(size)));
  return (number) => (Math.abs(number) < 1e15 ? number.toFixed(decimals) : numberText(number));
}
