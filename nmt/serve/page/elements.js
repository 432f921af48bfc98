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

// What the tab remembers across a reload. A browser may forbid storage, and the page works without it.
export function recall(name) {
  try {
    return sessionStorage.getItem(`nmt-${name}`) ?? "";
  } catch {
    return "";
  }
}

export function remember(name, value) {
  try {
    sessionStorage.removeItem(`nmt-${name}`); // so that a value too large to keep leaves no older one
    sessionStorage.setItem(`nmt-${name}`, value);
  } catch {}
}
