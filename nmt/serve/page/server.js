// The page's requests. Addresses are relative, so that it also works under a proxy's prefix.

import { askForKey, key } from "./key.js";

const FORBIDDEN = 403;
const BUSY = 429;

export class Problem extends Error {
  constructor(message, { mayPass = false, needsKey = false } = {}) {
    super(message);
    Object.assign(this, { mayPass, needsKey });
  }
}

async function request(address, options, read = (response) => response.json()) {
  const sentKey = key;
  let response;
  try {
    response = await fetch(address, options);
    if (response.ok) return await read(response);
  } catch {
    const fault = response ? "The server’s answer was cut off or unreadable." : "The server cannot be reached.";
    throw new Problem(fault, { mayPass: true });
  }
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

export const fetchSettings = () => request("page/settings");

export function fetchSentences(lines, pair, alternatives, signal) {
  const fields = { q: lines, source: pair.source.code, target: pair.target.code, alternatives, api_key: key };
  const headers = { "Content-Type": "application/json" };
  return request("page/translate", { method: "POST", headers, body: JSON.stringify(fields), signal });
}

export async function fetchDocument(file, encoding, pair, signal) {
  const body = new FormData();
  body.append("api_key", key);
  body.append("source", pair.source.code);
  body.append("target", pair.target.code);
  if (encoding) body.append("encoding", encoding);
  body.append("file", file);
  const { translatedFileUrl, status, doubts } = await request("translate_file", { method: "POST", body, signal });
  // Fetched at once, since the server's copy expires.
  const address = translatedFileUrl.slice(translatedFileUrl.lastIndexOf("download_file/"));
  return { content: await request(address, { signal }, (response) => response.blob()), status, doubts };
}
