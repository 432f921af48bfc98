// The panel of one sentence: where it came from, its alternatives, and the box that corrects it.

import { choose, current, edit, editOf, markSaved } from "./choices.js";
import { markSource } from "./editor.js";
import { byId, capitalised, element, moveFocus } from "./elements.js";
import { pair, setLanguage } from "./languages.js";
import { fetchSentences, saveCorrection } from "./server.js";

const ALTERNATIVES = 4;
const TYPING_PAUSE = 200; // milliseconds, after which the translation shows an edit
const SAVING = "Saving…";
const [details, box, saveNote] = [byId("details"), byId("correction"), byId("save-note")];

export const ORIGINS = {
  machine: { meaning: "Translated by the model" },
  repaired: { label: "near match", meaning: "Adapted from a near match in the memory" },
  memory: { label: "memory", meaning: "From the translation memory" },
  correction: { label: "corrected", meaning: "From a saved correction" },
  edit: { label: "not saved", meaning: "Your edit, not saved" },
};

export let opened = null; // the sentence's place, and the request for its alternatives
let [onChange, onSaved, timer] = [null, null, 0];

export function warningNode({ name, meaning, detail }) {
  const about = name === "unseen_characters" ? [...detail].join(" ") : detail; // or they would read as a word
  return element("span", { class: "warning" }, `${capitalised(meaning)}: `, element("bdi", { translate: "no" }, about));
}

export function closeDetails() {
  if (!opened) return;
  const { place, request } = opened;
  opened = null;
  request.abort();
  place.node.removeAttribute("aria-expanded");
  if (details.contains(document.activeElement)) place.node.focus();
  details.hidden = true;
  markSource(null);
}

// Also after the translation has been drawn anew.
export function attachDetails(place) {
  opened.place = place;
  place.node.setAttribute("aria-expanded", true);
  const top = place.node.getBoundingClientRect().bottom - byId("target").getBoundingClientRect().top;
  details.style.top = `${top + 8}px`;
  byId("origin").textContent = ORIGINS[current(place).origin].meaning;
}

function offer(alternative) {
  const text = setLanguage(element("span", { translate: "no" }, alternative.text), pair.target);
  const isCurrent = alternative.text === current(opened.place).text;
  const button = element("button", { "aria-current": isCurrent }, text, ...alternative.warnings.map(warningNode));
  if (ORIGINS[alternative.origin].label) text.dataset.label = ORIGINS[alternative.origin].label;
  button.onclick = () => {
    choose(opened.place, alternative);
    opened.place.node.focus();
    closeDetails();
    onChange();
  };
  byId("alternatives").append(button);
}

function describe({ source, match }) {
  setLanguage(byId("original"), pair.source).textContent = source;
  byId("match").hidden = !match;
  if (!match) return;
  byId("match-title").textContent = `Translation memory, ${Math.floor(match.score)}% match`;
  setLanguage(byId("match-source"), pair.source).textContent = match.source ?? "";
  setLanguage(byId("match-target"), pair.target).textContent = match.target ?? "";
}

function sayOfSaving(text, isFault = false) {
  saveNote.textContent = text;
  saveNote.classList.toggle("fault", isFault);
}

export async function openDetails(place) {
  closeDetails();
  const [request, note] = [new AbortController(), byId("alternatives-note")];
  const atHand = [place.sentence, editOf(place), current(place)].filter(Boolean);
  const offered = new Map(atHand.map((each) => [each.text, each]));
  opened = { place, request };
  describe(place.sentence);
  setLanguage(box, pair.target).value = current(place).text;
  byId("save").textContent = pair.whyNotSaved ? "Done" : "Save";
  sayOfSaving(pair.whyNotSaved ? `Edits stay in this tab. ${pair.whyNotSaved}` : "Once saved, it is used for similar sentences too.");
  byId("alternatives").replaceChildren();
  offered.forEach(offer);
  note.textContent = "Looking for more…";
  details.hidden = false;
  attachDetails(place);
  details.querySelector('[aria-current="true"]').focus({ preventScroll: true });
  details.scrollIntoView({ block: "nearest" });
  markSource(place);
  try {
    // The whole part goes, since a sentence that is cut out of it may be read differently.
    const [{ sentences }] = await fetchSentences([place.sentence.part], pair, ALTERNATIVES, request.signal);
    if (request.signal.aborted) return;
    const found = sentences.find((each, at) => at === place.sentence.at && each.source === place.sentence.source);
    for (const each of found ? [found, ...found.alternatives] : []) if (each.text && !offered.has(each.text)) offer(each);
    note.textContent = byId("alternatives").children.length > 1 ? "" : "There is no other translation of this sentence.";
  } catch (problem) {
    if (request.signal.aborted) return;
    note.textContent = problem.message;
  }
  if (document.activeElement !== box) details.scrollIntoView({ block: "nearest" });
}

const typed = () => box.value.replace(/\s*\n\s*/g, " ").trim();

async function save(event) {
  event.preventDefault();
  const [panel, text] = [opened, typed()];
  if (pair.whyNotSaved) return closeDetails();
  if (!text) return sayOfSaving("Type a translation first.", true);
  if (saveNote.textContent === SAVING) return;
  sayOfSaving(SAVING);
  try {
    await saveCorrection(panel.place.sentence.source, text, pair);
  } catch (problem) {
    if (opened !== panel) return;
    sayOfSaving(`Not saved. ${problem.message}`, true);
    return saveNote.scrollIntoView({ block: "nearest" });
  }
  markSaved(panel.place, text);
  if (opened === panel && typed() === text) closeDetails();
  else if (opened === panel) sayOfSaving("Saved, but for what you have typed since.");
  onChange();
  onSaved();
}

export function setUpDetails(whenChanged, whenSaved) {
  [onChange, onSaved] = [whenChanged, whenSaved];
  box.oninput = () => {
    edit(opened.place, typed());
    byId("alternatives").querySelector('[aria-current="true"]')?.setAttribute("aria-current", false);
    clearTimeout(timer);
    timer = setTimeout(onChange, TYPING_PAUSE);
  };
  box.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && save(event));
  byId("correct").onsubmit = save;
  byId("alternatives").onkeydown = (event) => moveFocus(event, [box, ...event.currentTarget.children], false);
  byId("close-details").onclick = closeDetails;
  document.addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && closeDetails());
  for (const name of ["pointerdown", "focusin"]) {
    document.addEventListener(name, ({ target }) => details.contains(target) || target === opened?.place.node || closeDetails());
  }
  addEventListener("resize", () => opened && attachDetails(opened.place));
}
