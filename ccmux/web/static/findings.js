// The lists of secrets, risky actions and settings.

import { address } from "./address.js";
import {
  SEVERITIES,
  audit,
  bestOf,
  conversations,
  count,
  day,
  get,
  nothingFound,
  ownerOf,
  placeOf,
  posture,
  short,
  titleOf,
} from "./data.js";
import { badge, command, el, link, menu, note, outcome, prose, rowsShown, set, table, tally } from "./parts.js";

const FIXED_BY_COMMAND = ["runs anything", "remote shell", "bypass mode", "no deny rules"];
const rank = (finding) => SEVERITIES.indexOf(finding.severity);
const exposure = (it) => (it.reached_model ? "Reached the model" : "Only on disk");

// For each list and each of its filters: the values that keep a finding.
const kind = (it) => [it.category];
const FILTERS = {
  secrets: { kind, exposure: (it) => [exposure(it)] },
  actions: {
    kind,
    outcome: (it) => [it.outcome, ...(["ran", "interrupted", "unknown"].includes(it.outcome) ? ["may have run"] : [])],
  },
  posture: { kind, fix: (it) => [FIXED_BY_COMMAND.includes(it.category) ? "by command" : "by hand"] },
};
const everything = (view) => (view === "posture" ? posture.findings : audit[view]);

export function filtered(view, given) {
  const tests = Object.entries(FILTERS[view]).filter(([name]) => given[name]);
  const floor = SEVERITIES.indexOf(given.severity || "low");
  return everything(view).filter(
    (it) => rank(it) <= floor && tests.every(([name, values]) => values(it).includes(given[name])),
  );
}

function listing(view, given, noun, columns, empty) {
  const [all, shown] = [everything(view), filtered(view, given)];
  const menus = Object.entries(FILTERS[view]).map(([name, values]) => {
    const choices = [...new Set(all.flatMap(values))].sort().map((value) => [value, value]);
    return menu(name, name[0].toUpperCase() + name.slice(1), [["", "any"], ...choices]);
  });
  const severities = menu("severity", "Severity", [
    ["", "any"],
    ["medium", "medium and high"],
    ["high", "high"],
  ]);
  const severity = { head: "Severity", kind: "tight", cell: (it) => badge(it.severity), by: rank };
  if (view !== "posture" && !conversations.length) empty = nothingFound();
  if (all.length) empty = ["None fits these filters. ", link(`#${view}`, "Show all")];
  return [
    all.length > 0 &&
      el("div.controls", severities, menus, el("span.note", tally(shown.length, all.length, noun))),
    table(shown, [severity, ...columns], empty),
  ];
}

const whose = (place) => (ownerOf(place) ? titleOf(ownerOf(place)) : short(place.path ?? place.file));
const exposed = (it) => el(it.reached_model ? "span.high" : "span.note", exposure(it));
export const details = (secret) => address("secret", { id: secret.fingerprint });

function rotation({ rotate }) {
  if (!rotate.startsWith("https://")) return rotate;
  return set(link(rotate, new URL(rotate).host), { target: "_blank", rel: "noreferrer", title: rotate });
}

export function secrets(given) {
  const first = (it) => link(placeOf(bestOf(it.places), it.masked) || details(it), el("code", it.masked));
  const columns = [
    { head: "Secret", kind: "tight", cell: first },
    { head: "Kind", cell: (it) => it.name ?? it.category, by: (it) => it.category },
    { head: "Exposure", kind: "tight", cell: exposed, by: exposure },
    { head: "Found in", cell: (it) => el("span.clip", whose(bestOf(it.places))) },
    { head: "Where to rotate it", kind: "roomy", cell: rotation },
    {
      head: "Places",
      kind: "number",
      cell: (it) => link(details(it), count(it.places.length, "place")),
      by: (it) => it.places.length,
    },
  ];
  return [
    el("h1", "Secrets"),
    note("Redacting removes the copies on this machine. Only rotating makes a secret harmless."),
    listing("secrets", given, "secret", columns, "No secret was found."),
  ];
}

export async function secret(given, signal) {
  const { secret: it, contexts } = await get("secret", { id: given.id, show: rowsShown() }, signal);
  const context = (place) => contexts[it.places.indexOf(place)];
  return [
    el("h1", `${it.name ?? it.category} `, el("code", it.masked)),
    note(badge(it.severity), " ", exposed(it), ". Where to rotate it: ", rotation(it)),
    el("div.controls", command(`ccmux redact ${it.fingerprint}`), command(`ccmux audit dismiss ${it.fingerprint}`)),
    table(it.places, [
      { head: "Found in", cell: (place) => link(placeOf(place, it.masked), el("span.clip", whose(place))) },
      { head: "As", kind: "tight", cell: (place) => place.where },
      {
        head: "Context",
        cell: (place) => (context(place) ? el("code", context(place)) : el("span.note", "The file has changed since.")),
      },
      { head: "File", cell: (place) => el("code.note", `${short(place.file)}:${place.line}`) },
    ]),
  ];
}

export function actions(given) {
  const columns = [
    { head: "What", kind: "wide", cell: (it) => link(placeOf(it), el("code", it.detail)), by: (it) => it.detail },
    { head: "Kind", kind: "tight", cell: (it) => it.category, by: (it) => it.category },
    { head: "Outcome", kind: "tight", cell: (it) => outcome(it.outcome), by: (it) => it.outcome },
    { head: "Conversation", cell: (it) => el("span.clip", whose(it)), by: whose },
    { head: "When", kind: "number", cell: (it) => day(it.time), by: (it) => it.time ?? "" },
  ];
  return [
    el("h1", "Risky actions"),
    note("An action may have run if it ran, was interrupted, or has no recorded result."),
    listing("actions", given, "action", columns, "No risky action was found."),
  ];
}

export function settings(given) {
  const columns = [
    { head: "Kind", kind: "tight", cell: (it) => it.category, by: (it) => it.category },
    { head: "What", cell: (it) => [el("code", it.detail), el("div.note", short(it.file))], by: (it) => it.file },
    { head: "Advice", kind: "wide", cell: (it) => prose(it.advice) },
  ];
  return [
    el("h1", "Posture"),
    note(count(posture.files.length, "settings file"), prose(" checked. `ccmux posture --fix` mends the worst.")),
    listing("posture", given, "finding", columns, "The settings are in order."),
  ];
}
