// Shows the view that the address names.

import { here } from "./address.js";
import { conversation } from "./conversation.js";
import { load } from "./data.js";
import { actions, secret, secrets, settings } from "./findings.js";
import { costs, list } from "./history.js";
import { overview } from "./overview.js";
import { show } from "./parts.js";

const VIEWS = { overview, secrets, secret, actions, posture: settings, conversations: list, conversation, cost: costs };
const main = document.querySelector("main");
let previous;

async function route() {
  const [{ view, given }, hash] = [here(), location.hash];
  // Back and a reload return to where the user was. So does a change of filter or order.
  const isSameList = view === previous && view !== "conversation";
  const place = history.state ?? (isSameList ? position() : null);
  previous = view;
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = [`#${view}`, `#${view}s`].includes(tab.hash) ? "page" : null;
  }
  const make = async (signal) => {
    await load();
    if (!Object.hasOwn(VIEWS, view)) throw new Error("there is no such view\nchoose one above");
    return VIEWS[view](given, signal);
  };
  if (!(await show(main, make))) return;
  const heading = main.querySelector("h1")?.textContent;
  document.title = heading ? `${heading} · ccmux` : "ccmux";
  const focus = () => (place?.focus && document.getElementById(place.focus)) || main.querySelector(".target") || main;
  focus().focus({ preventScroll: true });
  await main.querySelector(".results")?.filled;
  if (location.hash !== hash) return;
  if (document.activeElement === main) focus().focus({ preventScroll: true });
  const target = main.querySelector(".target mark") ?? main.querySelector(".target");
  if (target && !place) target.scrollIntoView({ block: target.offsetHeight < innerHeight / 2 ? "center" : "start" });
  else scrollTo(0, place?.scroll ?? 0);
}

const position = () => ({ scroll: scrollY, focus: document.activeElement.id });
const remember = () => history.replaceState(position(), "");

history.scrollRestoration = "manual";
addEventListener("click", (event) => event.target.closest("a") && remember());
addEventListener("beforeunload", remember);
addEventListener("hashchange", route);
route();
