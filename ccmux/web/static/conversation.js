// A page of a conversation.

import {
  byId,
  byPath,
  cost,
  count,
  findingsOf,
  get,
  moment,
  number,
  placeOf,
  price,
  reading,
  short,
  titleOf,
} from "./data.js";
import { details } from "./findings.js";
import { badge, command, el, link, note, outcome, problem, set, table } from "./parts.js";

const TAGS = /^(div|p|h[1-6]|[uo]l|li|blockquote|pre|code|strong|em|s|small|[bh]r|table|thead|tbody|tr|t[hd])$/;
const FOLDED = { thinking: "Thinking", note: "Claude Code", output: "Output", record: "Record" };

export async function conversation(given, signal) {
  const page = await get("conversation", given, signal);
  const it = byPath.get(page.path);
  if (!it) throw new Error("this conversation is newer than the page\nreload the page");
  const at = (place) => reading(it, page.file, place);
  const shown = page.entries.map((each) => entry(each, at));
  const entries = el("div.entries", shown);
  if (given.mark) entries.querySelectorAll(".target").forEach((target) => highlight(target, given.mark));
  const isLost = (given.line || given.at) && !entries.querySelector(".target");
  const facts = [
    it.session && `session ${it.session}`,
    short(it.directory),
    it.branch,
    moment(it.started),
    count(it.prompts, "prompt"),
    cost.enabled && price(it),
  ];
  const next = byId.get(it.continued_in);
  const agents = page.subagents.map((path) => el("li", link(reading(it, path), path.split("/").pop())));
  return [
    el("div.heading", el("h1.clip", titleOf(it)), command(`ccmux resume ${it.id}`)),
    note(facts.filter(Boolean).join(" · "), next && [" · goes on in ", link(reading(next), titleOf(next))]),
    page.file !== it.path &&
      note("This is the transcript of a subagent. ", link(reading(it), "Go to its conversation")),
    findings(findingsOf.get(it) ?? [], given),
    agents.length > 0 && el("details.fold", el("summary", count(agents.length, "subagent")), el("ul", agents)),
    isLost && problem("That place was not found in the transcript."),
    page.start > 0 && el("div.pager", link(at(), "Start"), link(at({ before: page.start }), "Earlier"), progress(page)),
    page.entries.length ? entries : el("p.card.empty", "Nothing is said in this part of the transcript."),
    page.end < page.size
      ? el("div.pager", link(at({ from: page.end }), "Later"), link(at({ before: page.size }), "End"), progress(page))
      : el("div.pager.note", "The transcript ends here."),
  ];
}

function progress({ start, end, size }) {
  return el("span.note", `${Math.floor((100 * start) / size)}–${Math.ceil((100 * end) / size)}% of the transcript`);
}

function findings(its, given) {
  const columns = [
    { head: "Severity", kind: "tight", cell: (it) => badge(it.severity) },
    { head: "What", kind: "wide", cell: (it) => link(placeOf(it), el("code", it.masked ?? it.detail)) },
    { head: "Kind", cell: (it) => it.category },
    { head: "Outcome", cell: (it) => (it.masked ? link(details(it), "Rotate and redact") : outcome(it.outcome)) },
  ];
  const fold = el("details.fold", el("summary", count(its.length, "finding")), table(its, columns));
  return its.length > 0 && set(fold, { open: Boolean(given.show) });
}

function entry(it, at) {
  const parts = it.parts.map((each) => part(each, at));
  const time = link(at({ at: it.parts[0].offset }), moment(it.time) || "Link");
  if (it.role === "user" || it.role === "assistant") {
    const [user, assistant] = it.subagent ? ["Task", "Subagent"] : ["You", "Claude"];
    return el(`article.${it.role}`, el("div.who", el("strong", it.role === "user" ? user : assistant), time), parts);
  }
  const result =
    it.outcome === "ran" ? it.failed && badge("medium", "ran, with an error") : it.outcome && outcome(it.outcome);
  const title = [el("strong", it.tool ?? FOLDED[it.role]), el(it.tool ? "code" : "span", it.title)];
  const fold = el(`details.call.${it.role}`, el("summary", title, result), parts, el("div.who", time));
  return set(fold, { open: it.parts.some((each) => each.target) });
}

function part({ form, content, offset, more, target }, at) {
  const line = (text) => el({ "+": "ins", "-": "del" }[text[0]] ?? "span", `${text}\n`);
  if (form === "output" && !content) content = el("span.note", "No output");
  const body = form === "markdown" ? markdown(content) : form === "diff" ? content.split("\n").map(line) : content;
  const rest = more > 0 && el("div.note", link(!target && at({ at: offset }), `${number(more)} more characters`));
  const node = el(`div.part.${form}`, body, rest);
  return target ? set(node, { className: `${node.className} target`, tabIndex: -1 }) : node;
}

function markdown(node) {
  if (typeof node === "string") return node;
  const [tag, ...children] = node;
  const start = tag === "ol" ? { start: children.shift() } : {};
  return set(el(TAGS.test(tag) ? tag.replace(/h\d/, "h4") : "span", children.map(markdown)), start);
}

function highlight(node, words) {
  const escaped = words.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const pattern = new RegExp(escaped.replace(/\s+/g, "\\s+"), "i");
  const texts = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const match = pattern.exec(texts.currentNode.data);
    if (!match) continue;
    const range = new Range();
    range.setStart(texts.currentNode, match.index);
    range.setEnd(texts.currentNode, match.index + match[0].length);
    return range.surroundContents(el("mark"));
  }
}
