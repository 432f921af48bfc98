// The page's requests. Addresses are relative, so that it also works under a proxy's prefix.

import { capitalised } from "./elements.js";
import { askForKey, key } from "./key.js";

export const NEEDS_KEY = 403;
const BUSY = 429;
const UNREACHABLE = 0;

export class Problem extends Error {
  constructor(message, status = 400) {
    super(message);
    this.status = status;
    this.mayPass = status === UNREACHABLE || status === BUSY || status >= 500;
  }
}

async function request(address, options, read = (response) => response.json()) {
  const sentKey = key;
  let response;
  try {
    response = await fetch(address, options);
    if (response.ok) return await read(response);
  } catch {
    if (response?.ok) throw new Problem("The server’s answer was cut off or unreadable.", UNREACHABLE);
    throw new Problem("The server cannot be reached. Check that it is running and that you are online.", UNREACHABLE);
  }
  const reason = (await response.json().catch(() => null))?.error;
  if (!reason) throw new Problem(`The server answered with error ${response.status}.`, Math.max(response.status, 500));
  if (response.status === NEEDS_KEY) {
    if (key === sentKey) askForKey({ refused: Boolean(key) });
    throw new Problem("Waiting for the API key.", NEEDS_KEY);
  }
  // A message that starts with a file's name keeps that name's case.
  const sentence = /^[a-z]+ /.test(reason) ? capitalised(reason) : reason;
  throw new Problem(sentence.replace(/(?<![.?!])$/, "."), response.status);
}

export const fetchSettings = () => request("page/settings");

export async function fetchSentences(lines, pair, alternatives, signal) {
  const fields = { q: lines, source: pair.source.code, target: pair.target.code, alternatives, api_key: key };
  const headers = { "Content-Type": "application/json" };
  return request("page/translate", { method: "POST", headers, body: JSON.stringify(fields), signal });
}

export async function fetchDocument(file, pair, signal) {
  const body = new FormData();
  body.append("api_key", key);
  body.append("source", pair.source.code);
  body.append("target", pair.target.code);
  body.append("file", file);
  const { translatedFileUrl } = await request("translate_file", { method: "POST", body, signal });
  // Fetched at once, since the server's copy expires.
  const address = translatedFileUrl.slice(translatedFileUrl.lastIndexOf("download_file/"));
  return request(address, { signal }, (response) => response.blob());
}
