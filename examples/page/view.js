// What both halves of the page show.

export const byId = (id) => document.getElementById(id);

// Authenticated is not the same as harmless: a peer's words go in as text, never as HTML.
function element(name, textContent) {
  return Object.assign(document.createElement(name), { textContent });
}

/** Fills a result's section. A fact with no value is left out. */
export function showResult(section, outcome, [title, meaning], facts = {}) {
  const rows = Object.entries(facts).filter(([, value]) => value);
  section.dataset.outcome = outcome;
  section.querySelector("h2").textContent = title;
  section.querySelector("p").textContent = meaning;
  const terms = rows.flatMap(([name, value]) => [element("dt", name), element("dd", value)]);
  section.querySelector("dl").replaceChildren(...terms);
}
