// The list of conversations with its search, and what they cost.

import { changed, here } from "./address.js";
import { chart, monday, weekName } from "./chart.js";
import {
  SEVERITIES,
  audit,
  conversations,
  cost,
  day,
  findingsOf,
  get,
  money,
  nothingFound,
  number,
  price,
  reading,
  short,
  sum,
  titleOf,
} from "./data.js";
import { badge, checkbox, el, link, note, set, show, table, tally } from "./parts.js";

const PAUSE = 250;
const COST = { head: "Cost", kind: "number", cell: price, by: (it) => it.cost ?? 0 };

function columns(found = {}) {
  const hitsOf = (it) =>
    (found[it.path] ?? []).map((hit) => {
      const href = reading(it, hit.file, { at: hit.offset, mark: hit.match });
      return set(el("a.hit", el("span.note", `${hit.role}: `), hit.before, el("mark", hit.match), hit.after), { href });
    });
  const title = (it) => {
    const hits = hitsOf(it);
    return [
      link(hits[0]?.href ?? reading(it), el("span.clip", it.running && [badge("good", "running"), " "], titleOf(it))),
      hits,
    ];
  };
  const findings = (it) => findingsOf.get(it) ?? [];
  const badges = (it) => {
    const counts = Map.groupBy(findings(it), (finding) => finding.severity);
    return SEVERITIES.map((level) => counts.has(level) && badge(level, `${counts.get(level).length} ${level}`));
  };
  return [
    { head: "Title", kind: "wide", cell: title, by: titleOf },
    { head: "Folder", cell: (it) => el("span.note", short(it.directory)), by: (it) => it.directory },
    { head: "Findings", kind: "number", cell: badges, by: (it) => findings(it).length },
    { head: "Active", kind: "number", cell: (it) => day(it.active), by: (it) => it.active ?? "" },
    cost.enabled && COST,
  ];
}

async function results(signal) {
  const { q = "", tools, all } = here().given;
  if (q.length > audit.max_search) {
    throw new Error(`a search takes at most ${audit.max_search} characters\ngive a few words of it`);
  }
  const answer = q.trim() && (await get("search", { q, tools }, signal));
  const isShown = (it) => (answer ? Object.hasOwn(answer, it.path) : all || !it.hidden || findingsOf.has(it));
  const shown = conversations.filter(isShown);
  const left = conversations.length - shown.length;
  const hint = tools ? "" : " Tool calls and their output were not searched.";
  const others = link(changed({ all: 1 }), `Show the ${number(left)} with no prompt, or continued in another`);
  const empty = answer ? `No conversation matches.${hint}` : "None has a prompt.";
  return [
    note(tally(shown.length, conversations.length, "conversation"), !answer && left > 0 && [". ", others]),
    table(shown, columns(answer), empty, { order: "-active" }),
    shown.some((it) => it.partial) && unpriced(),
  ];
}

export function list(given, left) {
  if (!conversations.length) return [el("h1", "Conversations"), el("p.card.empty", nothingFound())];
  const found = el("div.results");
  const placeholder = 'Search titles, folders and all that was said. "Quotes" make a phrase';
  const input = set(el("input"), { id: "search", type: "search", value: given.q ?? "", placeholder });
  set(input, { ariaLabel: "Search conversations", autocomplete: "off", spellcheck: false });
  const search = (pause) =>
    show(
      found,
      async (signal) => {
        await new Promise((resolve) => setTimeout(resolve, pause));
        return signal.aborted || results(AbortSignal.any([signal, left]));
      },
      "Searching…",
    );
  input.oninput = () => {
    history.replaceState(null, "", changed({ q: input.value.slice(0, audit.max_search + 1), show: "" }));
    search(PAUSE);
  };
  found.filled = search(0);
  return [el("h1", "Conversations"), el("div.controls", input, checkbox("tools", "Tool calls and output too")), found];
}

const unpriced = () =>
  cost.enabled &&
  cost.unpriced.length > 0 &&
  note(`No price is known for ${cost.unpriced.join(", ")}, so + marks a sum that is too low.`);
const weeks = () => Map.groupBy(cost.days, (it) => monday(new Date(`${it.day}T12:00`)));

export function costChart(heading) {
  const spent = (days) => ({ cost: (sum(days).cost ?? 0) * cost.rate });
  const bars = chart(weeks(), spent, (value) => money(value, Number.isInteger(value) ? 0 : 2), "Nothing with a price.");
  return el("section.card.chart", el("h3", heading, el("span.legend", "API list prices")), bars);
}

export function costs() {
  if (!cost.enabled)
    return [el("h1", "Cost"), el("p.card.empty", el("code", "cost.enabled"), " is off in the config.")];
  if (!cost.days.length)
    return [el("h1", "Cost"), el("p.card.empty", conversations.length ? "Nothing was spent." : nothingFound())];
  const rows = [...weeks()].map(([week, days]) => ({ week, ...sum(days) }));
  const week = { head: "Week of", cell: (it) => (it.week ? weekName(it.week) : "Undated"), by: (it) => it.week || 0 };
  const spenders = conversations.filter((it) => it.cost || it.partial);
  const gone = sum(cost.days).cost - sum(conversations).cost;
  return [
    el("h1", "Cost"),
    note(
      `${price(sum(cost.days))} in all`,
      gone >= 0.005 && `, of which ${price({ cost: gone })} in conversations that are gone`,
      ".",
    ),
    unpriced(),
    el(
      "div.pair",
      costChart("Cost a week"),
      el("div.weeks", table(rows, [week, COST], "", { name: "week", order: "-week" })),
    ),
    el("h2", "The dearest conversations"),
    table(spenders, columns(), "None is left.", { order: "-cost" }),
  ];
}
