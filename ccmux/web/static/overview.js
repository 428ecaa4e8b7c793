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
import { command, el, link, note, set } from "./parts.js";

const ofSeverity = (findings, severity) => findings.filter((each) => each.severity === severity);
const worst = (findings) => SEVERITIES.find((severity) => ofSeverity(findings, severity).length);

export function overview() {
  const urgent = ["secrets", "actions", "posture"].flatMap((view) =>
    filtered(view, { severity: "high", outcome: "may have run" }),
  );
  const exposed = filtered("secrets", { exposure: "Reached the model" });
  let headline = audit.unreadable.length
    ? `${count(audit.unreadable.length, "file")} could not be scanned`
    : "Nothing urgent";
  if (!conversations.length) headline = nothingFound();
  else if (exposed.length)
    headline = link(
      address("secrets", { exposure: "Reached the model" }),
      `${count(exposed.length, "secret")} reached the model`,
    );
  else if (urgent.length) headline = `${count(urgent.length, "finding")} of high severity`;
  const all = link(address("conversations", { all: 1 }), count(conversations.length, "conversation"));
  const weeks = Map.groupBy(audit.actions, (each) => monday(new Date(each.time ?? NaN)));
  const bySeverity = (actions) =>
    Object.fromEntries(SEVERITIES.map((level) => [level, ofSeverity(actions, level).length]));
  const legend = el(
    "span.legend",
    SEVERITIES.map((severity) => el(`span.key.bar-${severity}`, severity)),
  );
  return [
    el("h1", headline),
    conversations.length
      ? note(
          all,
          ` and their files, as of ${moment(audit.taken * 1000)}.`,
          audit.dismissed > 0 && ` Left out: ${count(audit.dismissed, "dismissed finding")}.`,
        )
      : note(
          "If Claude Code keeps them elsewhere, set ",
          el("code", "CLAUDE_CONFIG_DIR"),
          " and start ",
          el("code", "ccmux ui"),
          " again.",
        ),
    audit.unreadable.map((path) => set(el("p.problem", `Could not scan ${short(path)}`), { role: "alert" })),
    conversations.length > 0 && tiles(),
    el("h2", "Fix first"),
    steps(),
    conversations.length > 0 &&
      el(
        "div.pair",
        el(
          "section.card.chart",
          el("h3", link("#actions", "Risky actions a week"), legend),
          chart(weeks, bySeverity, String, "None."),
        ),
        cost.enabled && costChart(link("#cost", "Cost a week")),
      ),
  ];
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

function steps() {
  const step = (view, given, what, line) => {
    const its = filtered(view, given);
    const groups = [...Map.groupBy(its, (each) => each.category)].sort((a, b) => b[1].length - a[1].length);
    const named = groups.slice(0, 4).map(([name, same]) => (same.length > 1 ? `${name} ×${same.length}` : name));
    const kinds = named.join(", ") + (groups.length > 4 ? ` and ${count(groups.length - 4, "other kind")}` : "");
    const words = set(link(address(view, given), el("strong", what(its.length)), el("div.note", kinds)), { id: line });
    return its.length ? [[SEVERITIES.indexOf(worst(its)), el(`li.step.${worst(its)}`, words, command(line))]] : [];
  };
  const secrets = filtered("secrets", { severity: "medium" });
  const redact = `ccmux redact ${secrets.length > 2 ? "--all" : secrets.map((each) => each.fingerprint).join(" ")}`;
  const all = [
    step("secrets", { severity: "medium" }, (n) => `Rotate ${count(n, "secret")}, then remove the copies`, redact),
    step(
      "posture",
      { severity: "medium", fix: "by command" },
      (n) => `Tighten ${count(n, "permission setting")}`,
      "ccmux posture --fix",
    ),
    step(
      "actions",
      { severity: "high", outcome: "may have run" },
      (n) => `Check what came of ${count(n, "dangerous action")}`,
      "ccmux audit -i",
    ),
    step(
      "posture",
      { severity: "medium", fix: "by hand" },
      (n) => `Review ${count(n, "setting")}`,
      "ccmux posture --explain",
    ),
  ];
  const ordered = all
    .flat()
    .sort((a, b) => a[0] - b[0])
    .map(([, item]) => item);
  const checked = `${count(audit.scanned.files, "file")} and ${count(posture.files.length, "settings file")}`;
  return el("ol.card.steps", ordered.length ? ordered : el("li.empty", `Nothing pressing was found in ${checked}.`));
}
