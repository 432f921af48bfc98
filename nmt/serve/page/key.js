// The prompt for the API key. It is not modal, so that it never catches what is being typed as text.

import { byId, recall, remember } from "./elements.js";

const form = byId("key-form");
const input = byId("key");

export let key = recall("key", "");

function prompt(fault) {
  form.hidden = false;
  byId("change-key").hidden = false;
  byId("key-note").textContent = fault ?? "Ask whoever runs it. Only this tab remembers the key.";
  input.ariaInvalid = Boolean(fault);
}

const REFUSED = "The server refused that key.";

export const askForKey = () => prompt(key ? `${REFUSED} Check it and try again.` : null);

// `tryKey` makes a request with a key, and throws if it fails. Only one that passes replaces the old one.
export function setUpKey(required, tryKey, onAccepted) {
  byId("change-key").hidden = !required;
  byId("change-key").onclick = () => {
    if (form.hidden) prompt(null);
    else form.hidden = true;
    input.focus();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    const offered = input.value.trim();
    input.select();
    try {
      await tryKey(offered);
    } catch (problem) {
      return prompt(problem.needsKey ? `${REFUSED} ${key ? "The earlier one is kept." : "Check it and try again."}` : problem.message);
    }
    remember("key", (key = offered));
    input.value = "";
    if (form.contains(document.activeElement)) byId("source").focus();
    form.hidden = true;
    onAccepted();
  };
  if (required && !key) {
    askForKey();
    if (!byId("source").value) input.focus();
  }
}
