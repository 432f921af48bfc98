// The translation: its sentences, their warnings, and the panel of alternatives.

import { markSource } from "./editor.js";
import { byId, capitalised, element } from "./elements.js";
import { setLanguage } from "./languages.js";
import { fetchSentences } from "./server.js";

const ALTERNATIVES = 4;
const ENGLISH = { lang: "en", dir: "ltr", translate: "yes" };
const output = byId("translation");
const details = byId("details");

let shown = { pair: null, lines: [], answers: [] };
let places = new Map(); // of each sentence's element
let opened = null; // the panel's sentence, and its request
let onChoice = () => {};

// Chosen alternatives. One lasts while its sentence does, whatever is edited around it.
const choices = new Map();

const current = (place) => choices.get(place.name) ?? place.sentence;

// A sentence for which the model wrote nothing has no gap of its own, but its alternative needs one.
const before = (place) => place.sentence.before || (place.index && !place.sentence.text && current(place).text ? " " : "");

export function translatedText() {
  const lines = shown.answers.map(() => "");
  for (const place of places.values()) lines[place.row] += before(place) + current(place).text;
  return lines.map((line, row) => line + shown.answers[row].after).join("\n");
}

export const doubtfulSentences = () => [...places.values()].filter((place) => current(place).warnings.length).length;

function warningNode({ name, meaning, detail }) {
  const about = name === "unseen_characters" ? [...detail].join(" ") : detail; // or they would read as a word
  return element("span", { class: "warning" }, `${capitalised(meaning)}: `, element("bdi", { translate: "no" }, about));
}

export function showTranslation(pair, lines, answers) {
  const hadFocus = document.activeElement?.closest("#translation, #details");
  closeDetails();
  [shown, places] = [{ pair, lines, answers }, new Map()];
  const [page, repeats] = [new DocumentFragment(), new Map()];
  let doubts = 0;
  for (const [row, { sentences, after }] of answers.entries()) {
    const line = setLanguage(element("div", { class: "line", translate: "no" }), pair.target);
    for (const [index, sentence] of sentences.entries()) {
      repeats.set(sentence.source, (repeats.get(sentence.source) ?? 0) + 1);
      const name = JSON.stringify([pair.source.code, pair.target.code, sentence.source, repeats.get(sentence.source)]);
      const place = { name, row, index, sentence, sentences, line: lines[row] };
      const { text, warnings } = current(place);
      const node = element("span", { class: "sentence", role: "button", "aria-haspopup": "dialog" }, text);
      node.tabIndex = places.size ? -1 : 0;
      node.classList.toggle("chosen", text !== sentence.text);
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
  if (hadFocus) (output.querySelector(".sentence") ?? output).focus({ preventScroll: true });
}

export function closeDetails() {
  if (!opened) return;
  const { node, request } = opened;
  opened = null;
  request.abort();
  node.removeAttribute("aria-expanded");
  if (details.contains(document.activeElement)) node.focus();
  details.hidden = true;
  markSource(null);
}

function placeDetails() {
  if (!opened) return;
  const top = opened.node.getBoundingClientRect().bottom - byId("target").getBoundingClientRect().top;
  details.style.top = `${top + 8}px`;
}

function choose(place, alternative) {
  choices.set(place.name, alternative);
  showTranslation(shown.pair, shown.lines, shown.answers);
  [...places].find(([, each]) => each.name === place.name)[0].focus();
  onChoice();
}

function offer(place, alternative) {
  const text = setLanguage(element("span", { translate: "no" }, alternative.text), shown.pair.target);
  const isCurrent = alternative.text === current(place).text;
  const button = element("button", { "aria-current": isCurrent }, text, ...alternative.warnings.map(warningNode));
  button.onclick = () => choose(place, alternative);
  byId("alternatives").append(button);
}

function describe({ source, match }) {
  setLanguage(byId("original"), shown.pair.source).textContent = source;
  byId("match").hidden = !match;
  if (!match) return;
  byId("match-title").textContent = `Translation memory, ${Math.floor(match.score)}% match`;
  setLanguage(byId("match-source"), shown.pair.source).textContent = match.source;
  setLanguage(byId("match-target"), shown.pair.target).textContent = match.target;
}

async function openDetails(node) {
  closeDetails();
  const [place, request, note] = [places.get(node), new AbortController(), byId("alternatives-note")];
  const offered = new Map([place.sentence, current(place)].map((each) => [each.text, each]));
  opened = { node, request };
  node.setAttribute("aria-expanded", true);
  describe(place.sentence);
  byId("alternatives").replaceChildren();
  offered.forEach((each) => offer(place, each));
  note.textContent = "Looking for more…";
  details.hidden = false;
  placeDetails();
  details.querySelector('[aria-current="true"]').focus({ preventScroll: true });
  markSource(place);
  try {
    // The whole line goes, since a sentence that is cut out of it may be read differently.
    const [{ sentences }] = await fetchSentences([place.line], shown.pair, ALTERNATIVES, request.signal);
    if (request.signal.aborted) return;
    const found = sentences[place.index];
    for (const each of [found, ...found.alternatives]) if (each.text && !offered.has(each.text)) offer(place, each);
    note.textContent = byId("alternatives").children.length > 1 ? "" : "There is no other translation of this sentence.";
  } catch (problem) {
    if (request.signal.aborted) return;
    note.textContent = problem.message;
  }
  details.scrollIntoView({ block: "nearest" });
}

const isSelecting = () => !getSelection().isCollapsed && output.contains(getSelection().anchorNode);

function moveFocus(event, nodes, backwards) {
  const at = nodes.indexOf(event.target);
  const steps = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: backwards ? 1 : -1, ArrowRight: backwards ? -1 : 1 };
  const to = { Home: 0, End: nodes.length - 1 }[event.key] ?? at + steps[event.key];
  if (Number.isNaN(to) || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  nodes[to]?.focus();
}

// Left to itself, a browser drops blank lines and breaks a line at each note.
function copySelection(event) {
  if (!isSelecting()) return;
  const part = getSelection().getRangeAt(0).cloneContents();
  for (const note of part.querySelectorAll(".note")) note.remove();
  const lines = [...part.querySelectorAll(".line")];
  event.clipboardData.setData("text/plain", (lines.length ? lines : [part]).map((line) => line.textContent).join("\n"));
  event.preventDefault();
}

export function setUpSentences(whenChosen) {
  onChoice = whenChosen;
  document.addEventListener("copy", copySelection);
  output.addEventListener("click", ({ target }) => {
    if (target === opened?.node) closeDetails();
    else if (places.has(target) && !isSelecting()) openDetails(target);
  });
  output.addEventListener("keydown", (event) => {
    if (!places.has(event.target)) return;
    if (event.key !== "Enter" && event.key !== " ") return moveFocus(event, [...places.keys()], event.target.matches(":dir(rtl)"));
    event.preventDefault();
    openDetails(event.target);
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

  byId("alternatives").addEventListener("keydown", (event) => moveFocus(event, [...event.currentTarget.children], false));
  byId("close-details").onclick = closeDetails;
  document.addEventListener("keydown", (event) => event.key === "Escape" && closeDetails());
  for (const name of ["pointerdown", "focusin"]) {
    document.addEventListener(name, ({ target }) => details.contains(target) || target === opened?.node || closeDetails());
  }
  addEventListener("resize", placeDetails);
}
