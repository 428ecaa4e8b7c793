import { badge, chart, count, day, el, fill, link, list, some } from "./parts.js";

const SEVERITIES = ["high", "medium", "low"];
const WEEK = 7 * 86400e3;
const WEEKS = 14;

async function get(route, query = "") {
  const response = await fetch(`api/${route}?q=${encodeURIComponent(query)}`).catch(() => null);
  if (response?.ok) return response.json();
  const problem = (await response?.text()) || "ccmux ui has stopped. Start it again, and open the new address.";
  fill("problems", el("p", problem));
  throw new Error(problem);
}

const [audit, posture, cost, conversations] = await Promise.all(
  ["audit", "posture", "cost", "sessions"].map((route) => get(route)),
);

const byId = new Map(conversations.map((each) => [each.id, each]));
const short = (path) => (`${path}/`.startsWith(`${audit.home}/`) ? `~${path.slice(audit.home.length)}` : path);
const titleOf = (id) => byId.get(id)?.title || id.slice(0, 8);
const command = (line) => el("code.command", line);
const ofSeverity = (findings, severity) => findings.filter((each) => each.severity === severity);
const worst = (findings) => SEVERITIES.find((severity) => ofSeverity(findings, severity).length) ?? "good";
const ran = audit.actions.filter((action) => ["ran", "interrupted", "unknown"].includes(action.outcome));
const money = (amount, digits) =>
  amount.toLocaleString("en", { style: "currency", currency: cost.currency, maximumFractionDigits: digits });

function groupBy(items, keysOf) {
  const groups = new Map();
  for (const item of items) {
    for (const key of new Set([keysOf(item)].flat())) groups.get(key)?.push(item) ?? groups.set(key, [item]);
  }
  return groups;
}

function tally(findings) {
  const parts = SEVERITIES.map((severity) => [ofSeverity(findings, severity).length, severity]).filter(([n]) => n);
  return parts.map(([n, severity]) => `${n.toLocaleString("en")} ${severity}`).join(" · ") || "None found";
}

function showOverview() {
  const exposed = audit.secrets.filter((secret) => secret.reached_model && secret.severity !== "low");
  const urgent = ofSeverity([...audit.secrets, ...ran, ...posture.findings], "high");
  let headline = "Nothing urgent";
  if (exposed.length) headline = `${count(exposed.length, "secret")} reached the model`;
  else if (urgent.length) headline = `${count(urgent.length, "finding")} to look at`;
  fill("headline", headline);
  const taken = new Date(audit.taken * 1000).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  fill("scope", `${count(conversations.length, "conversation")}, ${count(audit.scanned.files, "file")}, as of ${taken}`);
  fill("problems", audit.unreadable.map((path) => el("p", `Could not scan ${short(path)}`)));

  const tile = (target, name, value, tone, note) => {
    const node = link(`#${target}`, el("span.note", name), el(`strong.${tone}`, value), el("span.note", note));
    node.classList.add("card", "tile");
    return node;
  };
  const findings = (target, name, its) => tile(target, name, its.length.toLocaleString("en"), worst(its), tally(its));
  const spent = Object.values(cost.days).reduce((sum, amount) => sum + amount, 0);
  fill(
    "tiles",
    findings("secrets", "Secrets", audit.secrets),
    findings("actions", "Risky actions that ran", ran),
    findings("posture", "Posture findings", posture.findings),
    cost.enabled ? [tile("conversations", "Cost", money(spent, spent < 100 ? 2 : 0), "plain", "In all, at API list prices")] : [],
  );
}

function showSteps() {
  const steps = [];
  const add = (severity, what, why, line) =>
    steps.push([severity, el(`li.step.${severity}`, el("div", el("strong", what), el("div.note", why)), command(line))]);
  const kinds = (findings) => {
    const groups = [...groupBy(findings, (each) => each.category)].sort((a, b) => b[1].length - a[1].length);
    const named = groups.slice(0, 4).map(([name, its]) => (its.length > 1 ? `${name} ×${its.length}` : name));
    return named.join(", ") + (groups.length > 4 ? ` and ${count(groups.length - 4, "other kind")}` : "");
  };
  const secrets = audit.secrets.filter((secret) => secret.severity !== "low");
  if (secrets.length) {
    const redact = `ccmux redact ${secrets.length > 2 ? "--all" : secrets.map((each) => each.fingerprint).join(" ")}`;
    add(worst(secrets), `Rotate ${count(secrets.length, "secret")}, then remove the copies`, kinds(secrets), redact);
  }
  const settings = posture.findings.filter((finding) => finding.severity !== "low");
  const isFixable = (finding) => ["runs anything", "remote shell", "bypass mode", "no deny rules"].includes(finding.category);
  const [fixable, byHand] = [settings.filter(isFixable), settings.filter((finding) => !isFixable(finding))];
  if (fixable.length) add(worst(fixable), "Tighten Claude Code's permissions", kinds(fixable), "ccmux posture --fix");
  const actions = ofSeverity(ran, "high");
  if (actions.length) {
    add("high", `Check what came of ${count(actions.length, "dangerous action")}`, kinds(actions), "ccmux audit -i");
  }
  if (byHand.length) {
    add(worst(byHand), `Review ${count(byHand.length, "setting")}`, kinds(byHand), "ccmux posture --explain");
  }
  steps.sort((a, b) => SEVERITIES.indexOf(a[0]) - SEVERITIES.indexOf(b[0]));
  fill("steps", steps.length ? steps.map((step) => step[1]) : el("li.empty", "Nothing needs fixing."));
}

function showCharts() {
  // Local days, counted as if in UTC, so that no change of the clocks makes a week short.
  const monday = (date) => {
    const midnight = Date.UTC(date.getFullYear(), date.getMonth(), date.getDate());
    return midnight - ((date.getDay() + 6) % 7) * 86400e3;
  };
  const actions = groupBy(audit.actions.filter((each) => each.time), (each) => monday(new Date(each.time)));
  const days = groupBy(Object.entries(cost.days), ([name]) => monday(new Date(`${name}T12:00`)));
  const last = Math.min(monday(new Date()), Math.max(0, ...actions.keys(), ...days.keys()));
  const bars = (parts) =>
    Array.from({ length: WEEKS }, (_, index) => last - (WEEKS - 1 - index) * WEEK).map((week) => ({
      label: new Date(week).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" }),
      parts: parts(week),
    }));
  const bySeverity = (week) => SEVERITIES.map((level) => [level, ofSeverity(actions.get(week) ?? [], level).length]);
  chart("action-chart", bars((week) => Object.fromEntries(bySeverity(week))), String, "None in these weeks.");
  fill("action-legend", SEVERITIES.map((severity) => el(`span.key.bar-${severity}`, severity)));
  const spent = (week) => ({ cost: (days.get(week) ?? []).reduce((sum, [, amount]) => sum + amount, 0) });
  const amount = (value) => money(value, Number.isInteger(value) ? 0 : 2);
  chart("cost-chart", bars(spent), amount, cost.enabled ? "Nothing in these weeks." : "cost.enabled is off.");
  fill("cost-note", cost.unpriced.length ? `Unpriced: ${cost.unpriced.join(", ")}` : "API list prices");
}

function showSecrets() {
  const inside = (secret) => {
    const contexts = get("contexts", secret.fingerprint);
    const entry = (place) => {
      const context = el("code");
      contexts.then((texts) => context.append(texts[secret.places.indexOf(place)] ?? ""));
      const whose = place.conversation ? ` in ${titleOf(place.conversation)}` : "";
      return el("div.entry", place.where + whose, context, el("code.note", `${short(place.file)}:${place.line}`));
    };
    return [
      some(secret.places, entry),
      el("p", command(`ccmux redact ${secret.fingerprint}`), " or ", command(`ccmux audit dismiss ${secret.fingerprint}`)),
    ];
  };
  list("secret-list", {
    heads: ["Severity", "Kind", "Secret", "Exposure", "Where to rotate it", "#Places"],
    items: audit.secrets,
    cells: (secret) => [
      badge(secret.severity),
      el("span", secret.category),
      el("code", secret.masked),
      secret.reached_model ? el("span.high", "Reached the model") : el("span.note", "Only on disk"),
      el("span", secret.rotate.startsWith("https://") ? rotation(secret.rotate) : secret.rotate),
      el("span.number", secret.places.length),
    ],
    inside,
    empty: "No secret was found.",
  });
}

function rotation(url) {
  return Object.assign(link(url, url.replace("https://", "")), { target: "_blank", rel: "noreferrer" });
}

function showActions() {
  const entry = (action) =>
    el(
      "div.entry",
      `${titleOf(action.conversation ?? "")} · ${day(action.time)}`,
      el("code", action.detail),
      el("code.note", `${short(action.file)}:${action.line} · ${action.fingerprint}`),
    );
  list("action-list", {
    heads: ["Severity", "Kind", "What", "Outcome", "#Times", "#Last"],
    items: [...groupBy(audit.actions, (each) => `${each.category} ${each.outcome} ${each.detail}`).values()],
    cells: ([action, ...repeats]) => [
      badge(action.severity),
      el("span", action.category),
      el("code", action.detail),
      el(["blocked", "refused", "denied"].includes(action.outcome) ? "span.good" : "span", action.outcome),
      el("span.number", repeats.length + 1),
      el("span.number.note", day(action.time)),
    ],
    inside: (actions) => some(actions, entry),
    empty: "No risky action was found.",
  });
}

function showPosture() {
  fill("posture-note", `${count(posture.files.length, "settings file")} checked. Open a finding for advice.`);
  list("posture-list", {
    heads: ["Severity", "Kind", "What", "File"],
    items: posture.findings,
    cells: (it) => [badge(it.severity), el("span", it.category), el("code", it.detail), el("span.note", short(it.file))],
    inside: (it) => [el("p", it.advice), el("div.entry", el("code", it.detail), el("code.note", short(it.file)))],
    empty: "The settings are in order.",
    first: 25,
  });
}

const findingsOf = groupBy([...audit.secrets, ...audit.actions], (each) =>
  each.places ? each.places.map((place) => place.conversation) : each.conversation,
);

function showConversations(typed = "", hits = {}) {
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (each) => {
    const text = [each.id, each.title, each.directory, each.branch, each.first_prompt].join("\n").toLowerCase();
    return Object.hasOwn(hits, each.id) || words.every((word) => text.includes(word));
  };
  const said = (label, ...text) => el("div.entry", el("div.note", label), text);
  list("conversation-list", {
    heads: ["Title", "Folder", "Findings", "#Active", "#Cost"],
    items: conversations.filter((each) => (words.length || !each.hidden || findingsOf.has(each.id)) && matches(each)),
    cells: (each) => {
      const findings = findingsOf.get(each.id) ?? [];
      const counts = SEVERITIES.slice(0, 2).map((severity) => [severity, ofSeverity(findings, severity).length]);
      return [
        el("span", each.running && [badge("good", "running"), " "], titleOf(each.id)),
        el("span.note", short(each.directory)),
        el("span", counts.filter(([, n]) => n).map(([severity, n]) => badge(severity, `${n} ${severity}`))),
        el("span.number.note", day(each.active)),
        el("span.number", cost.enabled && each.cost !== null && money(each.cost * cost.rate)),
      ];
    },
    inside: (each) => [
      ...(Object.hasOwn(hits, each.id) ? hits[each.id] : []).map(([role, before, match, after]) =>
        said(`Match (${role})`, before, el("mark", match), after),
      ),
      each.first_prompt && said("First prompt", each.first_prompt),
      each.last_prompt !== each.first_prompt && said("Last prompt", each.last_prompt),
      ...some(findingsOf.get(each.id) ?? [], (it) =>
        el("p", badge(it.severity), ` ${it.category} `, el("code", it.masked ?? it.detail), it.outcome && ` (${it.outcome})`),
      ),
      el("p", command(`ccmux resume ${each.id}`)),
    ],
    empty: words.length ? "No conversation matches." : "There are no conversations yet.",
    first: 15,
  });
}

const search = document.getElementById("search");
let pause;
search.addEventListener("input", () => {
  const typed = search.value;
  showConversations(typed);
  clearTimeout(pause);
  pause = setTimeout(async () => {
    const hits = await get("search", typed);
    if (typed === search.value) showConversations(typed, hits);
  }, 200);
});

for (const show of [showOverview, showSteps, showCharts, showSecrets, showActions, showPosture, showConversations]) show();
