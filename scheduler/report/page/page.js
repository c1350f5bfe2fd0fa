// Brings the report's table to life, and lets each plot be saved. Texts from the log only ever become text nodes.
"use strict";

const ROWS_A_PAGE = 25;
const MOST_ROWS_PRINTED = 500;
const MOST_UPRIGHT_COLUMNS = 15;
const COMPARISONS = {
  "=": (order) => order === 0,
  "==": (order) => order === 0,
  "!=": (order) => order !== 0,
  "<": (order) => order < 0,
  "<=": (order) => order <= 0,
  ">": (order) => order > 0,
  ">=": (order) => order >= 0,
};

const numberOf = (text) => (text === "" ? NaN : Number(text.replace("inf", "Infinity")));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function offerDownload(figure) {
  // The page crops the image's own key, since the caption says the same.
  const whole = figure.querySelector("svg").cloneNode(true);
  whole.setAttribute("height", whole.dataset.height);
  whole.viewBox.baseVal.height = Number(whole.dataset.height);
  const image = new XMLSerializer().serializeToString(whole);
  const href = URL.createObjectURL(new Blob([image], { type: "image/svg+xml" }));
  figure.querySelector("figcaption").append(" ", element("a", { href, download: `${figure.id}.svg` }, "Save as SVG"));
}

// The rows in the order of a column. Empty cells come last in either direction, and ties keep the ranking's order.
function sorted(rows, column, direction) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const numbers = column.texts.map(numberOf);
  const order = column.numeric ? (a, b) => numbers[a] - numbers[b] || 0 : (a, b) => compare(column.texts[a], column.texts[b]);
  const empty = column.texts.indexOf("");
  return [...rows].sort((one, other) => {
    const [a, b] = [column.cells[one], column.cells[other]];
    return (a === empty) - (b === empty) || direction * order(a, b);
  });
}

// Numbers compare by their value, so 1e-2 is 0.01. A text equals its whole self, or its first words.
function compared(text, wanted) {
  const [own, other] = [numberOf(text), numberOf(wanted)];
  if (!Number.isNaN(own) && !Number.isNaN(other)) return own === other ? 0 : own - other;
  return `${text} `.startsWith(`${wanted} `) ? 0 : NaN;
}

// A query's terms: conditions on a column, as width = 8, runs>100 or fate="eliminated", and words of any cell.
function termsOf(query, columns) {
  const titles = columns.map(({ title }) => title.toLowerCase()).sort((one, other) => other.length - one.length);
  const names = titles.map((title) => title.replace(/[^\w ]/g, "\\$&").replaceAll(" ", "[ _]")).join("|");
  const term = new RegExp(`(${names})\\s*(==|!=|<=|>=|[=<>])\\s*("[^"]*"?|'[^']*'?|[^\\s,]*)|"([^"]*)"?|([^\\s,]+)`, "g");
  return [...query.toLowerCase().matchAll(term)].map(([, title, sign, value, phrase, word]) => {
    if (!sign) return { columns, holds: (text) => text.includes(phrase ?? word) };
    const wanted = value.replace(/^["']|["']$/g, "");
    const plain = (name) => name.toLowerCase().replaceAll("_", " ");
    return {
      columns: columns.filter((column) => plain(column.title) === plain(title)),
      holds: (text) => value === "" || COMPARISONS[sign](compared(text, wanted)),
    };
  });
}

// The rows that match every term.
function matching(rows, columns, query) {
  for (const term of termsOf(query, columns)) {
    const tests = term.columns.map(({ texts, cells }) => {
      const hits = texts.map((text) => term.holds(text.toLowerCase()));
      return (row) => hits[cells[row]];
    });
    rows = rows.filter((row) => tests.some((test) => test(row)));
  }
  return rows;
}

function animateTable(section) {
  const find = (selector) => section.querySelector(selector);
  const columns = JSON.parse(find("script").textContent);
  const ranking = [...columns[0].cells.keys()];
  const count = (number) => number.toLocaleString("en");
  const style = (column) => ({ className: column.numeric ? "numeric" : "" });
  let ordered = ranking;
  let found = ranking;
  let first = 0;

  function show(from, size = ROWS_A_PAGE) {
    first = from;
    const page = found.slice(first, first + size);
    const cell = (row, column) => {
      const text = column.texts[column.cells[row]];
      return element("td", style(column), column.numeric ? text.replace("inf", "∞") : text);
    };
    find("tbody").replaceChildren(...page.map((row) => element("tr", {}, ...columns.map((column) => cell(row, column)))));
    find("[role=status]").textContent = page.length
      ? `Candidates ${count(first + 1)}–${count(first + page.length)} of ${count(found.length)}`
      : "No candidate matches";
    find(".previous").disabled = first === 0;
    find(".next").disabled = first + ROWS_A_PAGE >= found.length;
  }

  function search() {
    found = matching(ordered, columns, find("input").value);
    show(0);
  }

  // A header's clicks go round: ascending, descending, and the ranking again.
  function sortBy(header, column) {
    const next = { null: "ascending", ascending: "descending" }[header.getAttribute("aria-sort")];
    for (const other of header.parentNode.children) other.removeAttribute("aria-sort");
    if (next) header.setAttribute("aria-sort", next);
    ordered = next ? sorted(ranking, column, next === "ascending" ? 1 : -1) : ranking;
    search();
  }

  const headers = columns.map((column) => {
    const button = element("button", { onclick: () => sortBy(button.parentNode, column) }, column.title);
    return element("th", { ...style(column), scope: "col" }, button);
  });
  find("thead").append(element("tr", {}, ...headers));
  find("input").oninput = search;
  find(".previous").onclick = () => show(first - ROWS_A_PAGE);
  find(".next").onclick = () => show(first + ROWS_A_PAGE);
  section.classList.toggle("wide", columns.length > MOST_UPRIGHT_COLUMNS);
  addEventListener("beforeprint", () => {
    for (const details of document.querySelectorAll("details")) details.open = true;
    show(0, MOST_ROWS_PRINTED);
    if (found.length > MOST_ROWS_PRINTED) find("[role=status]").append(". The rest are not printed; qrace report --csv has all.");
  });
  addEventListener("afterprint", () => show(0));
  search();
}

document.querySelectorAll("figure").forEach(offerDownload);
animateTable(document.getElementById("candidates"));
