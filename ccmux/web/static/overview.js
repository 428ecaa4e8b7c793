// The first screen. Each figure links to the list that it counts.

import { address } from "./address.js";
import { chart, monday } from "./chart.js";
import {
  SEVERITIES,
  audit,
  conversations,
  cost,
  count,
  moment,
  nothingFound,
  number,
  posture,
  price,
  short,
  sum,
} from "./data.js";
import { filtered } from "./findings.js";
import { costChart } from "./history.js";
import { command, el, link, note, problem, prose, set } from "./parts.js";

const URGENT = { severity: "high", outcome: "may have run" };
const EXPOSED = { exposure: "Reached the model" };

const ofSeverity = (findings, severity) => findings.filter((each) => each.severity === severity);
const worst = (findings) => SEVERITIES.find((severity) => ofSeverity(findings, severity).length);

export function overview() {
  const unreadable = audit.unreadable.map((path) => problem(`Could not scan ${short(path)}`));
  if (!conversations.length) {
    const advice = "If Claude Code keeps them elsewhere, set `CLAUDE_CONFIG_DIR` and start `ccmux ui` again.";
    return [el("h1", nothingFound()), note(prose(advice)), unreadable, el("h2", "Fix first"), steps()];
  }
  return [
    el("h1", headline()),
    note(
      link(address("conversations", { all: 1 }), count(conversations.length, "conversation")),
      ` and their files, as of ${moment(audit.taken * 1000)}. Reload the page for newer ones.`,
      audit.dismissed > 0 && ` Left out: ${count(audit.dismissed, "dismissed finding")}.`,
    ),
    unreadable,
    tiles(),
    el("h2", "Fix first"),
    steps(),
    el("div.pair", actionChart(), cost.enabled && costChart(link("#cost", "Cost a week"))),
  ];
}

function headline() {
  const exposed = filtered("secrets", EXPOSED).length;
  const urgent = ["secrets", "actions", "posture"].flatMap((view) => filtered(view, URGENT)).length;
  if (exposed) return link(address("secrets", EXPOSED), `${count(exposed, "secret")} reached the model`);
  if (urgent) return `${count(urgent, "finding")} of high severity`;
  return audit.unreadable.length ? `${count(audit.unreadable.length, "file")} could not be scanned` : "Nothing urgent";
}

function actionChart() {
  const weeks = Map.groupBy(audit.actions, (each) => monday(new Date(each.time ?? NaN)));
  const bySeverity = (its) => Object.fromEntries(SEVERITIES.map((level) => [level, ofSeverity(its, level).length]));
  const keys = SEVERITIES.map((severity) => el(`span.key.bar-${severity}`, severity));
  const heading = el("h3", link("#actions", "Risky actions a week"), el("span.legend", keys));
  return el("section.card.chart", heading, chart(weeks, bySeverity, String, "None."));
}

function tiles() {
  const tile = (href, name, value, tone, detail) =>
    set(el("a.card.tile", el("span.note", name), el(`strong.${tone}`, value), el("span.note", detail)), {
      href,
      id: name,
    });
  const findings = (view, name, given = {}) => {
    const its = filtered(view, given);
    const counts = SEVERITIES.map((severity) => [ofSeverity(its, severity).length, severity]).filter(([n]) => n);
    const detail = counts.map(([n, severity]) => `${number(n)} ${severity}`).join(" · ") || "None found";
    return tile(address(view, given), name, number(its.length), worst(its) ?? "good", detail);
  };
  return el(
    "div.tiles",
    findings("secrets", "Secrets"),
    findings("actions", "Risky actions that may have run", { outcome: "may have run" }),
    findings("posture", "Posture findings"),
    cost.enabled && tile("#cost", "Cost", price(sum(cost.days)) || "None", "plain", "In all, at API list prices"),
  );
}

// Each step is a list with its filters, the words for so many of them, and the command that deals with them.
function steps() {
  const secrets = filtered("secrets", { severity: "medium" });
  const redact = `ccmux redact ${secrets.length > 2 ? "--all" : secrets.map((each) => each.fingerprint).join(" ")}`;
  const settings = (fix) => ({ severity: "medium", fix });
  const all = [
    ["secrets", { severity: "medium" }, (n) => `Rotate ${count(n, "secret")}, then remove the copies`, redact],
    ["posture", settings("by command"), (n) => `Tighten ${count(n, "permission setting")}`, "ccmux posture --fix"],
    ["actions", URGENT, (n) => `Check what came of ${count(n, "dangerous action")}`, "ccmux audit -i"],
    ["posture", settings("by hand"), (n) => `Review ${count(n, "setting")}`, "ccmux posture --explain"],
  ];
  const ordered = SEVERITIES.flatMap((level) => all.filter(([view, given]) => worst(filtered(view, given)) === level));
  const checked = `${count(audit.scanned.files, "file")} and ${count(posture.files.length, "settings file")}`;
  const none = el("li.empty", `Nothing pressing was found in ${checked}.`);
  return el("ol.card.steps", ordered.length ? ordered.map(step) : none);
}

function step([view, given, what, line]) {
  const its = filtered(view, given);
  const groups = [...Map.groupBy(its, (each) => each.category)].sort((a, b) => b[1].length - a[1].length);
  const named = groups.slice(0, 4).map(([name, same]) => (same.length > 1 ? `${name} ×${same.length}` : name));
  const kinds = named.join(", ") + (groups.length > 4 ? ` and ${count(groups.length - 4, "other kind")}` : "");
  const words = set(link(address(view, given), el("strong", what(its.length)), el("div.note", kinds)), { id: line });
  return el(`li.step.${worst(its)}`, words, command(line));
}
