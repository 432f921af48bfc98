// The server's answers to the parts of a text. They are fetched a few at a time, and each only once.

import { fetchSentences, fetchSplit } from "./server.js";

// In characters. A part is a line, or a sentence of a longer one.
const LONGEST_PART = 2000;
const [LEAST_BATCH, MOST_BATCH] = [400, 16000];
const QUICK = 500; // milliseconds; batches grow until one takes so long
const UNSPACED_END = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u3001-\u303f\uff01-\uff65]["'”’)]*$/u;

let partsOf = new Map(); // each line's
let known = new Map(); // each part's answer, with the server's revision when it was asked for

export function forgetAnswers() {
  [partsOf, known] = [new Map(), new Map()];
}

// Until its new answer comes, a part has its old one, or none.
function answerTo(line, revision) {
  const [parts, whole] = [partsOf.get(line), { sentences: [], after: "", isWaiting: false }];
  for (const part of parts) {
    const answer = known.get(part);
    whole.isWaiting ||= !answer;
    for (const [at, sentence] of answer?.sentences.entries() ?? []) {
      const last = whole.sentences.at(-1);
      const gap = !last ? line.match(/^\s*/)[0] : UNSPACED_END.test(last.text) ? "" : " ";
      const before = at || part === line ? sentence.before : gap;
      whole.sentences.push({ ...sentence, before, part, at, isStale: answer.revision !== revision });
    }
    whole.after = part === line ? (answer?.after ?? "") : line.slice(line.trimEnd().length);
  }
  return whole;
}

// Gives each line's answer. `onProgress` gets the answers so far, and the share that is done.
export async function answersTo(lines, pair, mostTexts, signal, onProgress) {
  const found = new Map();
  for (const line of new Set(lines)) {
    const isLong = line.length > LONGEST_PART;
    found.set(line, !line.trim() ? [] : isLong ? (partsOf.get(line) ?? (await fetchSplit(line, pair, signal))) : [line]);
  }
  signal.throwIfAborted();
  partsOf = found;
  const parts = new Set([...found.values()].flat());
  const wanted = [...parts].filter((part) => known.get(part)?.revision !== pair.revision);
  const soFar = () => lines.map((line) => answerTo(line, pair.revision));
  for (let room = LEAST_BATCH; wanted.length; ) {
    let [count, size] = [0, 0];
    while (count < Math.min(wanted.length, mostTexts) && size < room) size += wanted[count++].length;
    const [batch, start] = [wanted.splice(0, count), performance.now()];
    const answers = await fetchSentences(batch, pair, 0, signal);
    signal.throwIfAborted();
    batch.forEach((part, index) => known.set(part, { ...answers[index], revision: pair.revision }));
    room = performance.now() - start < QUICK ? Math.min(2 * room, MOST_BATCH) : Math.max(room / 2, LEAST_BATCH);
    if (wanted.length) onProgress(soFar(), 1 - wanted.length / parts.size);
  }
  known = new Map([...known].filter(([part]) => parts.has(part)));
  return soFar();
}
