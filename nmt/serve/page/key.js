// The prompt for the API key. It is not modal, so that it never catches what is being typed as text.

import { byId, recall, remember } from "./elements.js";

const form = byId("key-form");
const input = byId("key");
const KEPT = "Ask whoever runs it. Only this tab remembers the key.";

export let key = recall("key");

export function askForKey({ refused = false, focus = false } = {}) {
  form.hidden = false;
  byId("change-key").hidden = false;
  byId("key-note").textContent = refused ? "The server refused that key. Check it and try again." : KEPT;
  input.setAttribute("aria-invalid", refused);
  if (focus) input.focus();
}

export function setUpKey(required, onChange) {
  byId("change-key").hidden = !required;
  byId("change-key").onclick = () => askForKey({ focus: true });
  form.onsubmit = (event) => {
    event.preventDefault();
    key = input.value.trim();
    remember("key", key);
    input.value = "";
    form.hidden = true;
    byId("source").focus();
    onChange();
  };
  if (required && !key) askForKey({ focus: !byId("source").value });
}
