// Text enters the page only as text nodes. The page's security policy makes the browser refuse markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function moveFocus(event, nodes, backwards) {
  const at = nodes.indexOf(event.target);
  const steps = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: backwards ? 1 : -1, ArrowRight: backwards ? -1 : 1 };
  const to = { Home: 0, End: nodes.length - 1 }[event.key] ?? at + steps[event.key];
  if (Number.isNaN(to) || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  nodes[to]?.focus();
}

// What the tab remembers across a reload. A browser may forbid storage, and the page works without it.
export function recall(name, otherwise) {
  try {
    return JSON.parse(sessionStorage.getItem(`nmt-${name}`)) ?? otherwise;
  } catch {
    return otherwise;
  }
}

export function remember(name, value) {
  try {
    sessionStorage.removeItem(`nmt-${name}`); // so that a value too large to keep leaves no older one
    sessionStorage.setItem(`nmt-${name}`, JSON.stringify(value));
  } catch {}
}
