// The translation: its sentences, with their warnings and where each came from.

import { current, dropOutdated } from "./choices.js";
import { attachDetails, closeDetails, opened, openDetails, ORIGINS, setUpDetails, warningNode } from "./details.js";
import { markSource } from "./editor.js";
import { byId, element, moveFocus } from "./elements.js";
import { setLanguage } from "./languages.js";

const ENGLISH = { lang: "en", dir: "ltr", translate: "yes" };
const output = byId("translation");

let shown = { pair: null, lines: [], answers: [] };
let places = new Map(); // of each sentence's element

// A sentence for which the model wrote nothing has no gap of its own, but its alternative needs one.
const before = (place) => place.sentence.before || (place.index && !place.sentence.text && current(place).text ? " " : "");

export function translatedText() {
  const lines = shown.answers.map(() => "");
  for (const place of places.values()) lines[place.row] += before(place) + current(place).text;
  return lines.map((line, row) => line + shown.answers[row].after).join("\n");
}

export const shownSentences = () => [...places.values()].map(current);

function sentenceNode(place) {
  const { text, origin } = current(place);
  const node = element("span", { class: "sentence", role: "button", "aria-haspopup": "dialog", "data-origin": origin }, text);
  if (ORIGINS[origin].label) node.dataset.label = ORIGINS[origin].label;
  node.tabIndex = places.size ? -1 : 0;
  node.classList.toggle("chosen", text !== place.sentence.text);
  node.classList.toggle("stale", place.sentence.isStale);
  return node;
}

// The focus and the panel stay with their sentence, which has its name whatever is edited around it.
export function showTranslation(pair, lines, answers) {
  const focused = places.get(document.activeElement);
  [shown, places] = [{ pair, lines, answers }, new Map()];
  const [page, repeats] = [new DocumentFragment(), new Map()];
  let doubts = 0;
  for (const [row, { sentences, after, isWaiting }] of answers.entries()) {
    const line = setLanguage(element("div", { class: "line", translate: "no" }), pair.target);
    line.classList.toggle("waiting", isWaiting);
    for (const [index, sentence] of sentences.entries()) {
      repeats.set(sentence.source, (repeats.get(sentence.source) ?? 0) + 1);
      const name = JSON.stringify([pair.source.code, pair.target.code, sentence.source, repeats.get(sentence.source)]);
      const place = { name, row, index, sentence, sentences, line: lines[row] };
      dropOutdated(place);
      const [node, { warnings }] = [(place.node = sentenceNode(place)), current(place)];
      places.set(node, place);
      line.append(before(place), node);
      if (warnings.length) {
        doubts += 1;
        node.classList.add("doubtful");
        line.append(element("span", { class: "marker", "data-note": doubts, "aria-hidden": true }));
        node.setAttribute("aria-describedby", `note-${doubts}`);
        const said = element("span", {}, ...warnings.map(warningNode));
        line.append(element("span", { ...ENGLISH, class: "note", id: `note-${doubts}`, "data-note": doubts }, said));
      }
    }
    line.append(after);
    page.append(line);
  }
  output.replaceChildren(page);
  const again = ({ name }) => [...places.values()].find((place) => place.name === name);
  const lostFocus = focused || (opened && !again(opened.place));
  if (opened && again(opened.place)) attachDetails(again(opened.place));
  else closeDetails();
  if (lostFocus) ((focused && again(focused)?.node) ?? output.querySelector(".sentence") ?? output).focus({ preventScroll: true });
}

const isSelecting = () => !getSelection().isCollapsed && output.contains(getSelection().anchorNode);

// Left to itself, a browser drops blank lines and breaks a line at each note.
function copySelection(event) {
  if (!isSelecting()) return;
  const part = getSelection().getRangeAt(0).cloneContents();
  for (const note of part.querySelectorAll(".note")) note.remove();
  const lines = [...part.querySelectorAll(".line")];
  event.clipboardData.setData("text/plain", (lines.length ? lines : [part]).map((line) => line.textContent).join("\n"));
  event.preventDefault();
}

export function setUpSentences(whenChosen, whenSaved) {
  setUpDetails(() => {
    showTranslation(shown.pair, shown.lines, shown.answers);
    whenChosen();
  }, whenSaved);
  document.addEventListener("copy", copySelection);
  output.addEventListener("click", ({ target }) => {
    if (target === opened?.place.node) closeDetails();
    else if (places.has(target) && !isSelecting()) openDetails(places.get(target));
  });
  output.addEventListener("keydown", (event) => {
    if (!places.has(event.target)) return;
    if (event.key !== "Enter" && event.key !== " ") return moveFocus(event, [...places.keys()], event.target.matches(":dir(rtl)"));
    event.preventDefault();
    openDetails(places.get(event.target));
  });
  // The sentences are one stop for the Tab key, however many they are.
  output.addEventListener("focusin", ({ target }) => {
    if (!places.has(target)) return;
    output.querySelector('[tabindex="0"]').tabIndex = -1;
    target.tabIndex = 0;
  });
  const markAt = ({ target }) => opened || markSource(places.get(target));
  for (const name of ["pointerover", "focusin"]) output.addEventListener(name, markAt);
  for (const name of ["pointerleave", "focusout"]) output.addEventListener(name, () => opened || markSource(null));
}
