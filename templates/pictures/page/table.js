// table.js: rules or segments that sort, filter and search, a page of them at a time.
// treespec/pictures/page/tables.py says what their data is.

const PAGE_ROWS = 25, MOST_PRINTED_ROWS = 1000;
// With more columns, or on a narrow screen, each row's conditions go on a line of their own.
const MOST_COLUMNS_BESIDE_TEXT = 7;
const NARROW = matchMedia("screen and (max-width: 640px)");
const CONDITIONS_COLUMN = 1;

class Listing {
  constructor(element, { columns, rows }, onPick) {
    Object.assign(this, { columns, rows, onPick, kept: rows, start: 0, order: null, lit: null, litText: null });
    this.part = (selector) => element.querySelector(selector);
    this.sizeColumn = columns.findIndex(({ title }) => title === "Rows");
    const codes = new Set(rows.map(({ code }) => code));
    DATA.classes?.forEach((name, code) => codes.has(code) && this.part(".class-filter").add(new Option(name, code)));
    this.part(".class-filter").hidden = this.part(".class-filter").length < 3;
    this.part(".size-filter").hidden = this.sizeColumn < 0;
    this.part(".tools").addEventListener("input", () => this.select());
    this.part(".earlier").addEventListener("click", () => this.turnTo(this.start - PAGE_ROWS));
    this.part(".later").addEventListener("click", () => this.turnTo(this.start + PAGE_ROWS));
    NARROW.addEventListener("change", () => this.draw());
    addEventListener("beforeprint", () => this.draw({ isPrinting: true }));
    addEventListener("afterprint", () => this.draw({ isPrinting: false }));
    this.draw();
  }

  /** Apply the filters and the order. */
  select() {
    const code = this.part(".class-filter").value, least = Number(this.part(".size-filter input").value);
    const kept = this.search().filter((row) => {
      return (code === "" || row.code === Number(code)) && (!least || row.keys[this.sizeColumn] >= least);
    });
    if (this.order) {
      const { column, sign } = this.order, key = (row) => row.keys[column];
      // Empty cells come last either way.
      kept.sort((a, b) => (key(a) === null) - (key(b) === null) || sign * (key(a) - key(b)));
    }
    this.kept = kept;
    this.turnTo(0);
  }

  /** The rows that hold the search as it is typed or, if none does, each of its words. */
  search() {
    const query = this.part(".search").value.trim().toLowerCase();
    if (!query) return this.rows;
    const textOf = (row) => {
      row.text ??= [...row.cells.filter((_, at) => this.columns[at].kind !== "number"), row.note].join("\n").toLowerCase();
      return row.text;
    };
    const found = this.rows.filter((row) => textOf(row).includes(query)), words = query.split(/\s+/);
    return found.length ? found : this.rows.filter((row) => words.every((word) => textOf(row).includes(word)));
  }

  sortBy(column) {
    const firstSign = column === 0 ? 1 : -1;
    this.order = { column, sign: this.order?.column === column ? -this.order.sign : firstSign };
    this.select();
    this.part("[aria-sort] button").focus({ preventScroll: true });
  }

  turnTo(start) {
    this.start = start;
    this.draw();
    this.part(".scroller").scrollTop = 0;
  }

  /** Light a row and turn to it. `text` stands in for its conditions while it is lit. */
  light(row, text = null) {
    if (row === this.lit && text === this.litText) return;
    const position = this.kept.indexOf(row);
    Object.assign(this, { lit: row, litText: text });
    if (position >= 0) this.start = position - (position % PAGE_ROWS);
    this.draw();
    if (position < 0) return;
    const scroller = this.part(".scroller"), frame = scroller.getBoundingClientRect();
    const { top, bottom } = this.part("tbody.lit").getBoundingClientRect();
    const below = frame.top + this.part("thead").offsetHeight;
    if (top < below || bottom > frame.bottom) scroller.scrollTop += top - below;
  }

  draw({ isPrinting = this.isPrinting } = {}) {
    this.isPrinting = isPrinting;
    const start = isPrinting ? 0 : this.start, table = this.part("table");
    const page = this.kept.slice(start, start + (isPrinting ? MOST_PRINTED_ROWS : PAGE_ROWS));
    const isStacked = (NARROW.matches && !isPrinting) || this.columns.length > MOST_COLUMNS_BESIDE_TEXT;
    const inLine = [...this.columns.keys()].filter((column) => !isStacked || column !== CONDITIONS_COLUMN);
    table.classList.toggle("stacked", isStacked);
    const header = make("thead", make("tr", ...inLine.map((column) => this.heading(column))));
    fill(table, header, ...page.map((row) => this.body(row, inLine)));

    const nKept = this.kept.length, isPaged = page.length < nKept;
    const range = isPaged ? `${amountText(start + 1)} to ${amountText(start + page.length)} of ` : "";
    const total = countText(this.rows.length, this.columns[0].title.toLowerCase());
    this.part(".count").textContent = range + (nKept < this.rows.length ? `${amountText(nKept)} found among ${total}` : total);
    this.part(".pager").classList.toggle("complete", page.length === this.rows.length);
    Object.assign(this.part(".earlier"), { hidden: !isPaged, disabled: start === 0 });
    Object.assign(this.part(".later"), { hidden: !isPaged, disabled: start + page.length >= nKept });
  }

  heading(column) {
    const { title, kind } = this.columns[column];
    const cell = make(`th.${kind}`, kind === "text" ? title : makeButton(title, () => this.sortBy(column)));
    if (this.order?.column === column) cell.setAttribute("aria-sort", this.order.sign > 0 ? "ascending" : "descending");
    return cell;
  }

  body(row, inLine) {
    const body = make("tbody", make("tr", ...inLine.map((column) => this.cell(row, column))));
    if (inLine.length < this.columns.length) {
      body.append(make("tr", Object.assign(this.cell(row, CONDITIONS_COLUMN), { colSpan: inLine.length })));
    }
    body.classList.toggle("lit", row === this.lit);
    if (row.code !== null) body.style.setProperty("--colour", DATA.colours[row.code]);
    body.addEventListener("click", () => {
      const isSelectingText = getSelection().type === "Range" && body.contains(getSelection().anchorNode);
      if (!isSelectingText) this.onPick(row, this);
    });
    return body;
  }

  cell(row, column) {
    const { title, kind } = this.columns[column], text = row.cells[column];
    if (column === 0) {
      const button = make("button", text);
      button.setAttribute("aria-label", `Show ${title.toLowerCase()} ${text} in the tree`);
      return make("td.number", button);
    }
    if (kind === "class") return make("td.class", make("div", row.code !== null && swatch(DATA.colours[row.code]), text));
    if (kind === "number") return make("td.number", text);
    const joined = row.nodes.length > 1 && make("small", `Figures are for ${countText(row.nodes.length, "leaf", "leaves")} together.`);
    return make("td.text", make("div", (row === this.lit && this.litText) || text, row.note && make("small", row.note), joined));
  }

  /** A row's figures in one line, each after its column's title. */
  summary(row) {
    const figures = this.columns.map(({ title, kind }, at) => at > 0 && kind === "number" && row.cells[at] && `${title}: ${row.cells[at]}.`);
    return figures.filter(Boolean).join(" ");
  }
}
