// Weeks, and bars for them.

import { el } from "./parts.js";

const DAY = 86400e3;
const MAX_BARS = 520; // a wrong clock can date a record decades away

// Local days, counted as if in UTC, so that no change of the clocks makes a week short.
export const monday = (date) =>
  Date.UTC(date.getFullYear(), date.getMonth(), date.getDate()) - ((date.getDay() + 6) % 7) * DAY;
export const weekName = (week) => new Date(week).toLocaleDateString("en", { dateStyle: "medium", timeZone: "UTC" });

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Stacked bars, from the first week of a Map to its last. `partsOf` turns a week's items into {series: value}.
export function chart(weeks, partsOf, format, empty) {
  const dated = [...weeks.keys()].filter(Number.isFinite);
  const last = Math.max(0, ...dated);
  const length = Math.min(MAX_BARS, Math.max(8, (last - Math.min(last, ...dated)) / (7 * DAY) + 1));
  const bars = Array.from({ length }, (_, index) => last - (length - 1 - index) * 7 * DAY).map((week) => ({
    label: weekName(week),
    parts: partsOf(weeks.get(week) ?? []),
  }));
  const total = (bar) => Object.values(bar.parts).reduce((sum, value) => sum + value, 0);
  const highest = Math.max(0, ...bars.map(total));
  if (!highest) return el("p.empty", empty);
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
    if (index % Math.ceil(length / 4) === 0 && middle < width - 40) {
      svg.append(shape("text", { x: middle, y: height - 6, "text-anchor": "middle" }, bar.label));
    }
  });
  return svg;
}
