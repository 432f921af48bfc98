// The choice of a pair, which the page's address keeps.

import { byId } from "./elements.js";

const from = byId("source-language");
const to = byId("target-language");
let pairs = [];
let onChange = null;

export let pair = null;

export function setLanguage(node, language) {
  node.lang = language.code;
  node.dir = language.direction;
  return node;
}

function offer(select, languages, chosen) {
  const names = new Map(languages.map((language) => [language.code, language.name]));
  if (String([...names.keys()]) !== String([...select.options].map((option) => option.value))) {
    select.replaceChildren(...[...names].map(([code, name]) => new Option(name, code))); // which closes its list
  }
  select.value = chosen.code;
  select.disabled = names.size === 1;
}

const folded = (code) => code.toLowerCase().replaceAll("_", "-");

// As the server reads codes: `DE` and `de_AT` mean `de`, unless `de-AT` is served too.
function having(side, asked, among) {
  const withCode = (code) => among.filter((each) => folded(each[side].code) === code);
  const code = folded(asked ?? "");
  return [withCode(code), withCode(code.split("-")[0]), among].find((found) => found.length);
}

function choose(source, target) {
  [pair] = having("target", target, having("source", source, pairs));
  const reachable = pairs.filter((each) => each.source.code === pair.source.code);
  offer(from, pairs.map((each) => each.source), pair.source);
  offer(to, reachable.map((each) => each.target), pair.target);
  const swap = byId("swap");
  swap.disabled = !pairs.some((each) => each.source.code === pair.target.code && each.target.code === pair.source.code);
  swap.title = swap.disabled ? `${pair.target.name} to ${pair.source.name} is not served` : "Swap the languages";
  document.title = `${pair.source.name} to ${pair.target.name} · nmt`;
}

export function choosePair(source, target, swapped = false) {
  const before = pair;
  choose(source, target);
  history.replaceState(null, "", `?${new URLSearchParams({ source: pair.source.code, target: pair.target.code })}`);
  onChange(swapped ? before : null);
}

// Before each translation, since the server may have been started again with other models.
export function showPairs(served) {
  pairs = served;
  const asked = new URLSearchParams(location.search);
  choose(asked.get("source") ?? pair?.source.code, asked.get("target") ?? pair?.target.code);
}

// After a swap, `whenChanged` is given the pair before it.
export function setUpLanguages(whenChanged) {
  onChange = whenChanged;
  from.onchange = to.onchange = () => choosePair(from.value, to.value);
  byId("swap").onclick = () => choosePair(pair.target.code, pair.source.code, true);
}
