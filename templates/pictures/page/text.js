// text.js: elements and numbers. Users' text only ever becomes text nodes, never markup.

const byId = (id) => document.getElementById(id);

/** A new element, named as "tag" or "tag.class.class". Children that are false or empty are left out. */
function make(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  fill(element, ...children);
  return element;
}

function fill(element, ...children) {
  element.replaceChildren(...children.filter(Boolean));
}

function makeButton(label, action) {
  const button = make("button", label);
  button.addEventListener("click", action);
  return button;
}

/** `shade` is how much of the colour is mixed into the page's ground. */
function swatch(colour, shade = 1) {
  const element = make("i.swatch");
  element.style.background = `color-mix(in srgb, ${colour} ${100 * shade}%, var(--ground))`;
  return element;
}

/** A number as people read it, with its exact value for programs. */
function exactly(value, text) {
  return Object.assign(make("data", text), { value });
}

const amountText = (amount) => amount.toLocaleString("en");
const countText = (amount, one, many = `${one}s`) => `${amountText(amount)} ${amount === 1 ? one : many}`;

/** Six digits, or all of a whole part that is longer. */
function numberText(number) {
  const isLarge = Math.abs(number) >= 1e6 && Math.abs(number) < 1e15;
  return String(isLarge ? Math.round(number) : Number(number.toPrecision(6)));
}

/** As Python's percent_text: only all is 100 per cent, and only none is 0. */
function percentText(fraction) {
  const percent = 100 * fraction;
  if (percent > 0 && percent < 0.1) return "<0.1%";
  if (percent > 99.9 && fraction < 1) return ">99.9%";
  // Python rounds an exact tie to the even digit, and toFixed rounds it up.
  const isTie = percent % 1 === 0.25;
  return `${Number((isTie ? percent - 0.05 : percent).toFixed(1))}%`;
}
