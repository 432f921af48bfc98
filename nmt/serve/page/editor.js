// The box that is typed in.

import { byId, element, recall, remember } from "./elements.js";
import { setLanguage } from "./languages.js";

const LONG_TEXT = 400; // characters, past which the type is smaller
const box = byId("source");
const mirror = byId("mirror");
let isReplacing = false; // Chromium then reports an edit for every line

export const sourceText = () => box.value;

// As the server counts: an emoji is one.
export const characterCount = () => [...box.value].length;

export function setSourceLanguage(language) {
  setLanguage(box, language);
  setLanguage(mirror, language);
}

// Through the browser's own editing where possible, so that Undo brings the old text back.
export function replaceSource(text) {
  box.focus();
  box.select();
  isReplacing = true;
  document.execCommand(text ? "insertText" : "delete", false, text);
  isReplacing = false;
  if (box.value !== text) box.value = text;
  box.dispatchEvent(new InputEvent("input"));
}

export function showCount(limit) {
  const count = characterCount();
  byId("count").textContent = limit ? `${count.toLocaleString("en")} / ${limit.toLocaleString("en")}` : "";
  byId("count").classList.toggle("over", count > limit);
}

// The server's copy of a sentence is normalised, so it is found by counting what normalising keeps.
const weight = (text) => text.normalize("NFKD").replace(/[\s\p{Cf}\p{Cc}]/gu, "").length;

function span(line, sentences, index) {
  const weights = sentences.map((sentence) => weight(sentence.source));
  const sum = (count) => weights.slice(0, count).reduce((total, each) => total + each, 0);
  if (sum(weights.length) !== weight(line)) return [0, line.length];
  const [first, last] = [sum(index), sum(index + 1)];
  let [start, end, seen] = [0, 0, 0];
  for (const character of line) {
    if (seen >= last) break;
    seen += weight(character);
    end += character.length;
    if (seen <= first) start = end;
  }
  return [start, end];
}

export function markSource(place) {
  const lines = box.value.split("\n");
  if (!place || lines[place.row] !== place.line) return mirror.replaceChildren(box.value);
  const before = lines.slice(0, place.row).reduce((total, line) => total + line.length + 1, 0);
  const [start, end] = span(place.line, place.sentences, place.index).map((at) => before + at);
  const text = box.value;
  mirror.replaceChildren(text.slice(0, start), element("mark", {}, text.slice(start, end)), text.slice(end));
}

export function setUpEditor(onEdit) {
  function refresh() {
    markSource(null);
    byId("clear").hidden = !box.value;
    byId("translator").classList.toggle("long", box.value.length > LONG_TEXT);
  }
  box.value ||= recall("text", "");
  refresh();
  box.addEventListener("input", (event) => {
    if (isReplacing) return;
    refresh();
    remember("text", box.value);
    onEdit(Boolean(event.isComposing));
  });
  box.addEventListener("compositionend", () => onEdit(false));
}
