// The page's requests. Addresses are relative, so that it also works under a proxy's prefix.

import { counted } from "./elements.js";
import { askForKey, key } from "./key.js";

const FORBIDDEN = 403;
const TOO_LARGE = 413;
const BUSY = 429;
const TIMEOUT = 30; // seconds; the server's queue is shorter

export class Problem extends Error {
  constructor(message, { mayPass = false, needsKey = false, isBroken = false } = {}) {
    super(message);
    Object.assign(this, { mayPass, needsKey, isBroken });
  }
}

async function send(address, options, read = (response) => response.json()) {
  const sentKey = key;
  let response;
  try {
    response = await fetch(address, options);
    if (response.ok) return await read(response);
  } catch {
    if (options.signal.reason instanceof Problem) throw options.signal.reason;
    const fault = response ? "The server’s answer was cut off or unreadable." : "The server cannot be reached.";
    throw new Problem(fault, { mayPass: true, isBroken: !response });
  }
  if (response.status === TOO_LARGE) throw new Problem("This is too large for a proxy before the server (error 413).");
  const reason = (await response.json().catch(() => null))?.error;
  if (typeof reason !== "string") {
    throw new Problem(`The server, or a proxy before it, answered with error ${response.status}.`, { mayPass: true });
  }
  if (response.status === FORBIDDEN && reason.includes("API key")) {
    if (key === sentKey) askForKey();
    throw new Problem("Waiting for the API key", { needsKey: true });
  }
  throw new Problem(reason, { mayPass: response.status === BUSY || response.status >= 500 });
}

// Gives `work` a signal that ends it after the timeout, unless `isAlive` then gives it as long again.
async function timed(signal, work, isAlive = async () => false) {
  const late = new AbortController();
  let timer = setTimeout(giveUp, 1000 * TIMEOUT);
  async function giveUp() {
    if (await isAlive()) timer &&= setTimeout(giveUp, 1000 * TIMEOUT);
    else late.abort(new Problem(`Timed out: the server gave no answer in ${TIMEOUT} seconds.`, { mayPass: true }));
  }
  const withdraw = () => late.abort();
  signal?.addEventListener("abort", withdraw);
  try {
    signal?.throwIfAborted();
    return await work(late.signal);
  } finally {
    signal?.removeEventListener("abort", withdraw);
    clearTimeout(timer);
    timer = 0;
  }
}

function post(address, pair, fields, signal) {
  const body = JSON.stringify({ source: pair.source.code, target: pair.target.code, api_key: key, ...fields });
  const headers = { "Content-Type": "application/json" };
  return timed(signal, (signal) => send(address, { method: "POST", headers, body, signal }));
}

export const fetchSettings = (signal) => timed(signal, (signal) => send("page/settings", { signal }));

export const fetchSentences = (q, pair, alternatives, signal) => post("page/translate", pair, { q, alternatives }, signal);

export const fetchSplit = async (line, pair, signal) => (await post("page/split", pair, { q: [line] }, signal))[0];

export const saveCorrection = (q, s, pair) => post("suggest", pair, { q, s });

export const tryKey = (offered, pair) => post("page/translate", pair, { q: [], api_key: offered });

const isAlive = () => fetchSettings().then(() => true, () => false);

// A document may take minutes, so only a server that answers nothing else either has timed out.
export const fetchDownload = (address, signal) =>
  timed(signal, (signal) => send(address, { signal }, (response) => response.blob()), isAlive);

// A browser tells nothing of why an upload broke off, so the server is asked whether it is still there.
export async function sendDocument(file, encoding, pair, settings, signal) {
  const body = new FormData();
  body.append("api_key", key);
  body.append("source", pair.source.code);
  body.append("target", pair.target.code);
  if (encoding) body.append("encoding", encoding);
  body.append("file", file);
  const start = performance.now();
  try {
    const upload = (signal) => send("translate_file", { method: "POST", body, signal });
    const { translatedFileUrl: url, ...notes } = await timed(signal, upload, isAlive);
    return { address: url.slice(url.lastIndexOf("download_file/")), ...notes };
  } catch (problem) {
    if (!problem.isBroken || signal.aborted) throw problem;
    const limit = settings.arrivalSeconds;
    const cause = performance.now() - start > 1000 * limit
      ? `A file must arrive within ${counted(limit, "second")}, and a proxy may not wait for its translation.`
      : "A proxy may limit the size of files.";
    const fault = (await isAlive()) ? `The server is running, but the connection broke. ${cause}` : "The server stopped while it had the file.";
    throw new Problem(fault, { mayPass: true });
  }
}
