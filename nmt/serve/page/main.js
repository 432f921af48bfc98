// Keeps the translation in step with the text.

import { resumeDocuments, setUpDocuments } from "./documents.js";
import { characterCount, replaceSource, setSourceLanguage, setUpEditor, showCount, sourceText } from "./editor.js";
import { byId, counted } from "./elements.js";
import { setUpKey } from "./key.js";
import { pair, setUpLanguages } from "./languages.js";
import { closeDetails, doubtfulSentences, setUpSentences, showTranslation, translatedText } from "./sentences.js";
import { fetchSentences, fetchSettings, Problem } from "./server.js";

// In milliseconds. An input method's unfinished word waits longer, but not for ever: some phones' keyboards
// never finish the last word.
const TYPING_PAUSE = 150;
const COMPOSING_PAUSE = 1500;
const BLANK = { sentences: [], after: "" };

let settings = null;
let known = new Map(); // the answers to the lines last translated, so that only edited lines are sent
let request = new AbortController();
let timer = 0;

const state = () => byId("target").dataset.state;

function setState(name, problem = null) {
  const said = problem && !problem.needsKey;
  byId("target").dataset.state = name;
  byId("translation").ariaBusy = name === "busy";
  if (name === "busy") return; // what is said stays until there is news
  byId("problem").hidden = !said;
  byId("problem-text").textContent = said ? problem.message : "";
  byId("retry").hidden = !problem?.mayPass;
  byId("copy").hidden = name !== "ready" || !translatedText();
  byId("status").textContent = problem ? (said ? "Not translated. Your text is kept." : problem.message) : summary();
}

function refreshStatus() {
  if (state() === "ready") setState("ready");
}

function summary() {
  const doubts = doubtfulSentences();
  if (doubts) return `${counted(doubts, "sentence")} to check`;
  return translatedText() ? "Select a sentence for alternatives" : "";
}

// Whatever was asked before is now out of date, and its answer will be ignored.
function supersede() {
  clearTimeout(timer);
  request.abort();
  request = new AbortController();
  closeDetails();
  showCount(settings?.charLimit);
  setState("busy");
  return request.signal;
}

async function translate() {
  const signal = supersede();
  try {
    if (!settings) {
      const served = await fetchSettings();
      if (signal.aborted) return;
      setUp(served);
    }
    const excess = characterCount() - settings.charLimit;
    if (excess > 0) {
      throw new Problem(`The text is ${counted(excess, "character")} too long. Shorten it, or translate it as a document.`);
    }
    const lines = sourceText().trim() ? sourceText().split("\n") : [];
    const answers = new Map(lines.map((line) => [line, line.trim() ? known.get(line) : BLANK]));
    const wanted = [...answers.keys()].filter((line) => !answers.get(line));
    for (let start = 0; start < wanted.length; start += settings.texts) {
      const found = await fetchSentences(wanted.slice(start, start + settings.texts), pair, 0, signal);
      if (signal.aborted) return;
      found.forEach((answer, index) => answers.set(wanted[start + index], answer));
    }
    known = answers;
    showTranslation(pair, lines, lines.map((line) => answers.get(line)));
    setState("ready");
  } catch (problem) {
    if (!signal.aborted) setState("failed", problem);
  }
}

function changePair(swapped) {
  const translation = swapped && state() === "ready" ? translatedText() : "";
  known = new Map();
  showTranslation(pair, [], []);
  setSourceLanguage(pair.source);
  if (translation) replaceSource(translation);
  translate();
}

async function copy() {
  if (state() !== "ready") await translate();
  if (state() !== "ready") return;
  let copied = true;
  try {
    await navigator.clipboard.writeText(translatedText());
  } catch {
    // A page that comes by plain HTTP from another machine has only the older way.
    getSelection().selectAllChildren(byId("translation"));
    copied = document.execCommand("copy");
    if (copied) getSelection().removeAllRanges();
  }
  byId("status").textContent = copied ? "Copied" : "The browser refused to copy. The translation is selected for you.";
  if (copied) setTimeout(refreshStatus, 2000);
}

function setUp(served) {
  settings = served;
  setUpLanguages(settings.pairs, changePair);
  setSourceLanguage(pair.source);
  showCount(settings.charLimit);
  setUpDocuments(settings);
  const tryKey = () => fetchSentences([], pair, 0);
  setUpKey(settings.keyRequired, tryKey, () => {
    translate();
    resumeDocuments();
  });
}

setUpEditor((composing) => {
  supersede();
  timer = setTimeout(translate, composing ? COMPOSING_PAUSE : TYPING_PAUSE);
});
setUpSentences(refreshStatus);
byId("copy").onclick = copy;
byId("retry").onclick = () => {
  byId("translation").focus();
  translate();
};
addEventListener("online", () => state() === "failed" && translate());
translate();
