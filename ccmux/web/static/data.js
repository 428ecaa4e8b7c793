// What the server knows, and the words for it.

import { address, encode } from "./address.js";

export const SEVERITIES = ["high", "medium", "low"];
export let audit, posture, cost, conversations, byId, byPath, findingsOf;

export async function get(route, given = {}, signal = undefined) {
  const response = await fetch(`api/${route}?${encode(given)}`, { signal }).catch(() => null);
  if (response?.ok) return response.json();
  const problem = response?.headers.has("Content-Security-Policy") && (await response.text());
  throw new Error(problem || "ccmux ui does not answer\nif it has stopped, start it again and open the new address");
}

let loading;

// Once, unless it fails. Only a reload asks for newer lists, so that the counts and the rows of one visit agree.
export const load = () =>
  (loading ??= takeLists().catch((error) => {
    loading = null;
    throw error;
  }));

async function takeLists() {
  ({ audit, posture, cost, conversations } = await get("lists"));
  // A sandbox can give a file the id of one of the user's own, which then wins.
  byId = new Map(conversations.toSorted((a, b) => b.sandboxed - a.sandboxed).map((each) => [each.id, each]));
  byPath = new Map(conversations.map((each) => [each.path, each]));
  const places = audit.secrets.flatMap((secret) => {
    const its = Map.groupBy(secret.places, ownerOf).values();
    return [...its].map((places) => ({ ...secret, ...bestOf(places) }));
  });
  findingsOf = Map.groupBy([...places, ...audit.actions], ownerOf);
}

export const ownerOf = (place) => byPath.get(place.file) ?? byId.get(place.conversation);
const isInside = (place) => place.file.startsWith(ownerOf(place)?.path.replace(/[^/]*$/, "") ?? "\0");
// Of a secret's places: one in a transcript, else one that at least has a conversation.
export const bestOf = (places) =>
  places.find((place) => byPath.has(place.file)) ?? places.find(isInside) ?? places.find(ownerOf) ?? places[0];

export function reading(conversation, file = conversation.path, place = {}) {
  const isPlain = file === conversation.path && !conversation.sandboxed;
  return address("conversation", { id: conversation.id, file: !isPlain && file, ...place });
}

// The address of a finding in its conversation, if that can be read.
export function placeOf(place, mark = place.masked) {
  const owner = ownerOf(place);
  return owner && (isInside(place) ? reading(owner, place.file, { line: place.line, mark }) : reading(owner));
}

export const number = (n) => n.toLocaleString("en");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const day = (time) => (time ? new Date(time).toLocaleDateString("en", { dateStyle: "medium" }) : "");
export const moment = (time) =>
  time ? new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" }) : "";
export const short = (path) => (`${path}/`.startsWith(`${audit.home}/`) ? `~${path.slice(audit.home.length)}` : path);
export const titleOf = (conversation) => conversation.title || conversation.id.slice(0, 8);
export const nothingFound = () => `No conversations were found in ${short(audit.folder)}`;

export const money = (amount, maximumFractionDigits) =>
  amount.toLocaleString("en", { style: "currency", currency: cost.currency, maximumFractionDigits });

// As in the shell: + marks a sum that lacks a model with no price.
export function price({ cost: usd, partial }) {
  if (usd === null) return partial ? "unpriced" : "";
  const isTiny = usd > 0 && money(usd * cost.rate) === money(0);
  return (isTiny ? `<${money(/\./.test(money(0)) ? 0.01 : 1)}` : money(usd * cost.rate)) + (partial ? "+" : "");
}

export function sum(amounts) {
  const priced = amounts.filter((each) => each.cost !== null);
  const usd = priced.length ? priced.reduce((total, each) => total + each.cost, 0) : null;
  return { cost: usd, partial: amounts.some((each) => each.partial) };
}
