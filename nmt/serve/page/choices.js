// The alternatives that were chosen and the edits that were typed, by their sentence's name.

import { recall, remember } from "./elements.js";

const MOST_REMEMBERED = 2000;
const choices = new Map(recall("choices", []));

function keep(name, changes) {
  const choice = { ...choices.get(name), ...changes };
  choices.delete(name);
  remember("choices", [...choices.set(name, choice)].slice(-MOST_REMEMBERED));
}

export const current = ({ name, sentence }) => choices.get(name)?.chosen ?? sentence;

// A choice ends when a correction or another model changes what it was made over. An unsaved edit never does.
export function dropOutdated({ name, sentence }) {
  const { chosen, over } = choices.get(name) ?? {};
  if (chosen && chosen.origin !== "edit" && (over !== sentence.text || chosen.text === over)) keep(name, { chosen: null });
}

export const editOf = ({ name }) => choices.get(name)?.edit;

export function choose({ name, sentence }, { text, origin, warnings }) {
  keep(name, { chosen: { text, origin, warnings }, over: sentence.text });
}

export function edit({ name, sentence }, text) {
  const typed = text && text !== sentence.text ? { text, origin: "edit", warnings: [] } : null;
  keep(name, { chosen: typed, edit: typed });
}

export function markSaved({ name, sentence }, text) {
  if (editOf({ name }) && editOf({ name }).text !== text) return; // more has been typed since
  keep(name, { chosen: { text, origin: "correction", warnings: [] }, over: sentence.text, edit: null });
}
