// Brings the report's table to life, and lets each plot be saved. Texts from the log only ever become text nodes.
"use strict";

const ROWS_A_PAGE = 25;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function offerDownload(figure) {
  const image = new XMLSerializer().serializeToString(figure.querySelector("svg"));
  const href = URL.createObjectURL(new Blob([image], { type: "image/svg+xml" }));
  figure.querySelector("figcaption").append(" ", element("a", { href, download: `${figure.id}.svg` }, "Save as SVG"));
}

// The rows in the order of a column. Empty cells come last in either direction, and ties keep the ranking's order.
function sorted(rows, column, direction) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const numbers = column.texts.map((text) => Number(text.replace("inf", "Infinity")));
  const order = column.numeric ? (a, b) => numbers[a] - numbers[b] || 0 : (a, b) => compare(column.texts[a], column.texts[b]);
  const empty = column.texts.indexOf("");
  return [...rows].sort((one, other) => {
    const [a, b] = [column.cells[one], column.cells[other]];
    return (a === empty) - (b === empty) || direction * order(a, b);
  });
}

// The rows that match every word: "adamw" as a part of any cell, or "width=8" as the whole of that column's.
function matching(rows, columns, query) {
  for (const word of query.toLowerCase().split(/\s+/).filter(Boolean)) {
    const tests = columns.map(({ title, texts, cells }) => {
      const hits = texts.map((text) => text.toLowerCase().includes(word) || `${title}=${text}`.toLowerCase() === word);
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

  function show(from) {
    first = from;
    const page = found.slice(first, first + ROWS_A_PAGE);
    const cell = (row, column) => {
      const text = column.texts[column.cells[row]];
      return element("td", style(column), column.numeric ? text.replace("inf", "∞") : text);
    };
    find("tbody").replaceChildren(...page.map((row) => element("tr", {}, ...columns.map((column) => cell(row, column)))));
    find("[role=status]").textContent = page.length
      ? `${count(first + 1)}–${count(first + page.length)} of ${count(found.length)}`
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
  search();
}

document.querySelectorAll("figure").forEach(offerDownload);
animateTable(document.getElementById("candidates"));
