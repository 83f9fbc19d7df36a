// form.js: every field at once.

const inputs = DATA.fields.map((_, field) => byId(`field-${field}`));
const SIGNED_FIELDS = new Set(FIELD.filter((_, condition) => Number.isFinite(HIGH[condition]) && HIGH[condition] <= 0));

/** A phone's keypad for decimals has no minus, so it is not for a field that is split at or below zero. */
const keypadFor = (field) => (SIGNED_FIELDS.has(field) ? "text" : "decimal");

function startForm(onChange) {
  inputs.forEach((input, field) => {
    if (!DATA.fields[field].choices) input.inputMode = keypadFor(field);
    input.addEventListener("input", () => {
      answers.set(field, input.value);
      onChange();
    });
  });
  byId("form").addEventListener("change", saveAnswers);
  byId("form").addEventListener("submit", (event) => event.preventDefault());
}

function showForm(problems) {
  inputs.forEach((input, field) => {
    const text = answers.get(field) ?? "";
    if (input.value !== text) input.value = text;
    if (DATA.fields[field].choices) return;
    input.setAttribute("aria-invalid", problems.has(field));
    byId(`problem-${field}`).textContent = problems.get(field) ?? "";
  });
}
