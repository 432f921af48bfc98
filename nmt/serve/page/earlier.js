// Clearing and swapping replace what was typed. The tab keeps it, and can bring it back.

import { replaceSource, sourceText } from "./editor.js";
import { byId, recall, remember } from "./elements.js";
import { choosePair, pair } from "./languages.js";

const MOST_CHARACTERS = 500_000; // of all but the last text

// Oldest first. Each has its languages, and what the box then `became`.
let texts = recall("earlier", []);

const restorable = () => texts.findLast((each) => each.text !== sourceText());
const present = (from) => ({ text: sourceText(), source: from?.source.code, target: from?.target.code });

function keep(kept) {
  texts = kept.filter((each, at) => each.text.trim() && !kept.slice(at + 1).some((later) => later.text === each.text));
  while (texts.slice(0, -1).reduce((total, each) => total + each.text.length, 0) > MOST_CHARACTERS) texts.shift();
  remember("earlier", texts);
}

function replace(text, from) {
  keep([...texts, { ...present(from), became: text }]);
  if (text !== sourceText()) replaceSource(text);
}

export function offerEarlier() {
  byId("restore").hidden = !restorable();
}

// Swapping back gives the text that was typed, and not the translation of its translation.
export function swapTexts(translation, from) {
  const last = texts.at(-1);
  const isUntouched = sourceText() && last?.became === sourceText();
  const isBack = isUntouched && last.source === pair.source.code && last.target === pair.target.code;
  if (!isBack) return replace(translation || sourceText(), from);
  keep(texts.slice(0, -1));
  if (last.text !== sourceText()) replaceSource(last.text);
}

// The present text goes to the far end, so that pressing again goes further back, and loses nothing.
function restore() {
  const wanted = restorable();
  const isTyped = wanted.became !== sourceText();
  keep([...(isTyped ? [present(pair)] : []), ...texts.filter((each) => each !== wanted)]);
  if (pair) choosePair(wanted.source, wanted.target);
  replaceSource(wanted.text);
}

export function setUpEarlier() {
  byId("clear").onclick = () => replace("", pair);
  byId("restore").onclick = restore;
  offerEarlier();
}
