// All that chooses a view is in the address, after the #: its name, then its parameters.

export function here() {
  const [, view, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
  return { view: view || "overview", given: Object.fromEntries(new URLSearchParams(query)) };
}

export function encode(given) {
  const kept = Object.entries(given).filter(([, value]) => value || value === 0);
  return String(new URLSearchParams(kept)).replaceAll("%2F", "/");
}

export const address = (view, given = {}) => `#${view}?${encode(given)}`.replace(/\?$/, "");
export const changed = (changes) => address(here().view, { ...here().given, ...changes });
