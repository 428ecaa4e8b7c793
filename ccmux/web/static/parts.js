// Elements, lists and charts. Strings only ever become text nodes, so nothing from a transcript is read as markup.

export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export function link(href, ...children) {
  return Object.assign(el("a", ...children), { href });
}

export function fill(id, ...children) {
  document.getElementById(id).replaceChildren(...children.flat(Infinity));
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const badge = (severity, label = severity) => el(`span.badge.${severity}`, label);
export const day = (time) => (time ? new Date(time).toLocaleDateString("en", { dateStyle: "medium" }) : "");

// Rows that open. A head that starts with # is that of a column of numbers.
export function list(id, { heads, items, cells, inside, empty, first = 8 }) {
  if (!items.length) return fill(id, el("p.empty", empty));
  const row = (item) => {
    const details = el("details", el("summary", cells(item)));
    details.addEventListener("toggle", () => details.append(el("div.inside", inside(item))), { once: true });
    return details;
  };
  const titles = heads.map((head) => (head[0] === "#" ? el("span.number", head.slice(1)) : el("span", head)));
  fill(id, el("div.heads", titles), some(items, row, first));
}

// The first items, and a button for the next hundred.
export function some(items, render, first = 10) {
  const rest = items.slice(first);
  if (!rest.length) return items.map(render);
  const more = el("button.more", `Show more (${rest.length.toLocaleString("en")} left)`);
  more.addEventListener("click", () => more.replaceWith(...some(rest, render, 100)));
  return [...items.slice(0, first).map(render), more];
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Stacked bars. Each is {label, parts: {series: value}}.
export function chart(id, bars, format, empty) {
  const total = (bar) => Object.values(bar.parts).reduce((sum, value) => sum + value, 0);
  const highest = Math.max(0, ...bars.map(total));
  if (!highest) return fill(id, el("p.empty", empty));
  const [width, height, left, top, bottom] = [520, 190, 50, 8, 166];
  const magnitude = 10 ** Math.max(0, Math.floor(Math.log10(highest / 4)));
  const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude * 4 >= highest);
  const ticks = Math.ceil(highest / step);
  const y = (value) => bottom - ((bottom - top) * value) / (ticks * step);
  const svg = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" });
  svg.setAttribute("aria-label", bars.map((bar) => `${bar.label}: ${format(total(bar))}`).join(", "));
  for (let value = 0; value <= ticks * step; value += step) {
    svg.append(shape("line", { x1: left, x2: width, y1: y(value), y2: y(value) }));
    svg.append(shape("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, format(value)));
  }
  const slot = (width - left) / bars.length;
  bars.forEach((bar, index) => {
    const middle = left + slot * (index + 0.5);
    const parts = Object.entries(bar.parts).filter(([, value]) => value);
    const said = parts.map(([series, value]) => `${series} ${format(value)}`).join(", ");
    const group = shape("g", {}, shape("title", {}, `Week of ${bar.label}: ${said}`));
    let below = 0;
    for (const [series, value] of parts) {
      const box = { x: middle - slot * 0.34, width: slot * 0.68, y: y(below + value), height: y(0) - y(value) };
      group.append(shape("rect", { ...box, rx: 1.5, class: `bar-${series}` }));
      below += value;
    }
    svg.append(group);
    if (index % Math.ceil(bars.length / 7) === 0) {
      svg.append(shape("text", { x: middle, y: height - 6, "text-anchor": "middle" }, bar.label));
    }
  });
  fill(id, svg);
}
