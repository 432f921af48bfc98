// Keeps the translation in step with the text.

import { answersTo, forgetAnswers } from "./answers.js";
import { closeDetails } from "./details.js";
import { resumeDocuments, setUpDocuments, showFormats } from "./documents.js";
import { offerEarlier, setUpEarlier, swapTexts } from "./earlier.js";
import { characterCount, setSourceLanguage, setUpEditor, showCount, sourceText } from "./editor.js";
import { byId, counted } from "./elements.js";
import { setUpKey } from "./key.js";
import { pair, setUpLanguages, showPairs } from "./languages.js";
import { setUpSentences, shownSentences, showTranslation, translatedText } from "./sentences.js";
import { fetchSettings, Problem, tryKey } from "./server.js";

// In milliseconds. An input method's unfinished word waits longer, but not for ever: some phones' keyboards
// never finish the last word.
const TYPING_PAUSE = 150;
const COMPOSING_PAUSE = 1500;

let settings = null;
let request = new AbortController();
let timer = 0;

const state = () => byId("target").dataset.state;

function setState(name, problem = null) {
  const said = problem && !problem.needsKey;
  byId("target").dataset.state = name;
  byId("translation").ariaBusy = name === "busy";
  if (name === "busy") return; // what is said stays until there is news
  byId("target").classList.remove("arriving");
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
  const count = (test) => shownSentences().filter(test).length;
  const [doubts, edits] = [count((each) => each.warnings.length), count((each) => each.origin === "edit")];
  const news = [doubts && `${counted(doubts, "sentence")} to check`, edits && `${counted(edits, "edit")} not saved`];
  return news.filter(Boolean).join(" · ") || (translatedText() ? "Select a sentence to correct it" : "");
}

function showProgress(lines, answers, share) {
  showTranslation(pair, lines, answers);
  byId("target").classList.add("arriving");
  byId("problem").hidden = byId("copy").hidden = true;
  byId("status").textContent = `Translating… ${Math.floor(100 * share)}%`;
}

// Whatever was asked before is now out of date, and its answer will be ignored.
function supersede() {
  clearTimeout(timer);
  request.abort();
  request = new AbortController();
  showCount(settings?.charLimit);
  offerEarlier();
  setState("busy");
  return request.signal;
}

async function translate() {
  const signal = supersede();
  try {
    const served = await fetchSettings(signal);
    if (signal.aborted) return;
    takeSettings(served);
    const excess = characterCount() - settings.charLimit;
    if (excess > 0) {
      throw new Problem(`The text is ${counted(excess, "character")} too long. Shorten it, or translate it as a document.`);
    }
    const lines = sourceText().trim() ? sourceText().split("\n") : [];
    const answers = await answersTo(lines, pair, settings.texts, signal, (...soFar) => showProgress(lines, ...soFar));
    showTranslation(pair, lines, answers);
    setState("ready");
  } catch (problem) {
    if (!signal.aborted) setState("failed", problem);
  }
}

// The server may have been started again, or given corrections, while the page was in the background.
async function catchUp() {
  if (state() === "failed" && !byId("retry").hidden) return translate();
  const served = await fetchSettings().catch(() => null);
  if (state() !== "busy" && served && JSON.stringify(served) !== JSON.stringify(settings)) translate();
}

function forgetPair() {
  closeDetails();
  forgetAnswers();
  showTranslation(pair, [], []);
  setSourceLanguage(pair.source);
}

function changePair(swappedFrom) {
  const translation = state() === "ready" ? translatedText() : "";
  forgetPair();
  if (swappedFrom) swapTexts(translation, swappedFrom);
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

function takeSettings(served) {
  const before = pair;
  settings = served;
  showPairs(settings.pairs);
  if (pair.source.code !== before?.source.code || pair.target.code !== before?.target.code) forgetPair();
  showCount(settings.charLimit);
  showFormats(settings);
  if (before) return;
  setUpKey(settings.keyRequired, (key) => tryKey(key, pair), () => {
    translate();
    resumeDocuments();
  });
}

setUpEditor((composing) => {
  closeDetails();
  supersede();
  timer = setTimeout(translate, composing ? COMPOSING_PAUSE : TYPING_PAUSE);
});
setUpEarlier();
setUpLanguages(changePair);
setUpSentences(refreshStatus, translate);
setUpDocuments();
byId("copy").onclick = copy;
byId("retry").onclick = () => {
  byId("translation").focus();
  translate();
};
for (const name of ["online", "focus"]) addEventListener(name, catchUp);
document.addEventListener("visibilitychange", () => document.hidden || catchUp());
// A phone's keyboard covers the bottom of the page, where messages are.
for (const name of ["resize", "scroll"]) {
  visualViewport.addEventListener(name, ({ target }) => {
    document.body.style.setProperty("--covered", `${innerHeight - target.height - target.offsetTop}px`);
  });
}
translate();
