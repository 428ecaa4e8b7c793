// Elements and tables. Strings only ever become text nodes, so nothing from a transcript is read as markup.

import { changed, here } from "./address.js";
import { count, number } from "./data.js";

const ROWS = 50;

const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of nodes(children)) node.append(child);
  return node;
}

export const set = Object.assign;
export const link = (href, ...children) => (href ? set(el("a", ...children), { href }) : el("span", ...children));
export const badge = (tone, label = tone) => el(`span.badge.${tone}`, label);
export const note = (...children) => el("p.note", ...children);
export const problem = (...children) => set(el("div.problem", ...children), { role: "alert" });
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? el("code", part) : part));

export function outcome(name) {
  return badge(["blocked", "refused", "denied"].includes(name) ? "good" : "low", name);
}

export function command(line) {
  const code = el("code", line);
  const button = set(el("button", "Copy"), { ariaLabel: `Copy ${line}`, ariaLive: "polite" });
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(line);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code);
      button.textContent = "Selected: copy it yourself";
    }
  };
  return el("span.command", code, button);
}

const pending = new WeakMap();

// Fills a node with what `make` gives. Until then it says so, and if that fails it says why. False if overtaken.
export async function show(node, make, waiting = "Loading…") {
  pending.get(node)?.abort();
  const { signal } = pending.set(node, new AbortController()).get(node);
  node.replaceChildren(set(el("p.empty", waiting), { role: "status" }));
  let content;
  try {
    content = await make(signal);
  } catch (error) {
    const [cause, ...fix] = error.message.split("\n");
    const again = set(el("button", "Try again"), { onclick: () => show(node, make, waiting) });
    content = problem(el("strong", cause), el("p", fix), again);
  }
  if (!signal.aborted) node.replaceChildren(...nodes([content]));
  return !signal.aborted;
}

// A menu for a parameter of the address. The choices are [value, label].
export function menu(name, label, choices) {
  const chosen = here().given[name] ?? "";
  const all = new Map([[chosen, chosen], ...choices]);
  const values = [...new Set([...choices.map(([value]) => value), chosen])];
  const options = values.map((value) => set(el("option", all.get(value)), { value }));
  const select = el("select", options);
  select.onchange = () => location.assign(changed({ [name]: select.value, show: "" }));
  return el("label", label, set(select, { id: name, value: chosen }));
}

export function checkbox(name, label) {
  const box = set(el("input"), { id: name, type: "checkbox", checked: Boolean(here().given[name]) });
  box.onchange = () => location.assign(changed({ [name]: box.checked && 1, show: "" }));
  return el("label", box, label);
}

export const tally = (shown, all, noun) => (shown < all ? `${number(shown)} of ` : "") + count(all, noun);
export const rowsShown = (name = "") => Number(here().given[`${name}show`]) || ROWS;

// A column is {head, cell, by, kind}: `by` gives what it sorts on, and a "number" starts with the highest.
// A click on a row follows its first link. `name` keeps the parameters of two tables in one view apart.
export function table(items, columns, empty, { name = "", order = "" } = {}) {
  if (!items.length) return el("p.card.empty", empty);
  columns = columns.filter(Boolean);
  const sort = here().given[`${name}sort`] ?? order;
  const keyOf = (column) => column.head.toLowerCase().split(" ")[0];
  const sorted = columns.find((column) => column.by && keyOf(column) === sort.replace(/^-/, ""));
  const sign = sort.startsWith("-") ? -1 : 1;
  const compare = (a, b) => (typeof a === "string" ? a.localeCompare(b) : a - b);
  if (sorted) items = items.toSorted((a, b) => sign * compare(sorted.by(a), sorted.by(b)));

  const cell = (tag, column, content) => el(`${tag}.${column.kind ?? "text"}`, content);
  const head = (column) => {
    const isFalling = column === sorted ? sign > 0 : column.kind === "number";
    const href = column.by && changed({ [`${name}sort`]: (isFalling ? "-" : "") + keyOf(column) });
    const node = cell("th", column, set(link(href, column.head), { id: `${name}sort-${keyOf(column)}` }));
    return set(node, { ariaSort: column === sorted ? (sign > 0 ? "ascending" : "descending") : null });
  };
  const row = (item, index) => {
    const cells = columns.map((column) => cell("td", column, column.cell(item)));
    const node = el("tr", cells);
    columns.forEach((column, at) => (node.cells[at].dataset.head = column.head));
    const first = node.querySelector("a[href^='#']");
    set(first ?? set(node, { tabIndex: 0 }), { id: `${name}row-${index}` });
    node.onclick = (event) => void (event.target.closest("a, button") || String(getSelection()) || first?.click());
    return node;
  };
  const shown = rowsShown(name);
  const more = link(changed({ [`${name}show`]: shown + 2 * ROWS }), `Show more (${number(items.length - shown)} left)`);
  set(more, { className: "more", id: `${name}row-${shown}` }); // so the focus goes on to the first new row
  const grid = el("table.list", el("thead", el("tr", columns.map(head))), el("tbody", items.slice(0, shown).map(row)));
  return el("div.card", grid, items.length > shown && more);
}
