// The choice of a pair, which the page's address keeps.

import { byId } from "./elements.js";

const from = byId("source-language");
const to = byId("target-language");
let pairs = [];

export let pair = null;

export function setLanguage(node, language) {
  node.lang = language.code;
  node.dir = language.direction;
  return node;
}

function offer(select, languages, chosen) {
  const names = new Map(languages.map((language) => [language.code, language.name]));
  select.replaceChildren(...[...names].map(([code, name]) => new Option(name, code)));
  select.value = chosen.code;
  select.disabled = names.size === 1;
}

const find = (source, target) => pairs.find((each) => each.source.code === source && each.target.code === target);

function choose(source, target) {
  pair = find(source, target) ?? pairs.find((each) => each.source.code === source) ?? pairs[0];
  const reachable = pairs.filter((each) => each.source.code === pair.source.code);
  offer(from, pairs.map((each) => each.source), pair.source);
  offer(to, reachable.map((each) => each.target), pair.target);
  const swap = byId("swap");
  swap.disabled = !find(pair.target.code, pair.source.code);
  swap.title = swap.disabled ? `${pair.target.name} to ${pair.source.name} is not served` : "Swap the languages";
  document.title = `${pair.source.name} to ${pair.target.name} · nmt`;
}

export function setUpLanguages(served, onChange) {
  pairs = served;
  const asked = new URLSearchParams(location.search);
  choose(asked.get("source"), asked.get("target"));

  function change(source, target, swapped) {
    choose(source, target);
    history.replaceState(null, "", `?${new URLSearchParams({ source: pair.source.code, target: pair.target.code })}`);
    onChange(swapped);
  }
  from.onchange = to.onchange = () => change(from.value, to.value, false);
  byId("swap").onclick = () => change(pair.target.code, pair.source.code, true);
}
