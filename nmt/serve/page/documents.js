// The drop zone, and the list of translated documents.

import { byId } from "./elements.js";
import { pair } from "./languages.js";
import { fetchDocument, Problem } from "./server.js";

const waitingForKey = new Set();
let settings = null;
let turn = Promise.resolve(); // documents go one at a time, so that many cannot fill the server's queue

const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumSignificantDigits: 3 })}\u00a0MB`;

function check(file) {
  if (!settings.supportedFilesFormat.some((suffix) => file.name.toLowerCase().endsWith(suffix))) {
    throw new Problem(`This kind of file cannot be translated. These can: ${settings.supportedFilesFormat.join(" ")}`);
  }
  if (file.size > settings.fileSizeLimit) throw new Problem(`The file is over the limit of ${megabytes(settings.fileSizeLimit)}.`);
}

function addDocument(file) {
  const row = byId("document").content.firstElementChild.cloneNode(true);
  const part = (name) => row.querySelector(`.${name}`);
  const [chosen, request, link] = [pair, new AbortController(), part("download")];
  const encoding = part("encoding input");
  const languages = `${chosen.source.name} to ${chosen.target.name}`;

  function show(state, text, mayRetry = false) {
    row.dataset.state = state;
    part("state").textContent = text.replace("the field `encoding`", "the field below");
    part("again").hidden = !mayRetry;
    part("encoding").hidden = !(state === "failed" && (encoding.value || text.includes("`encoding`")));
    link.hidden = state !== "ready";
  }

  async function translate() {
    waitingForKey.delete(translate);
    show("busy", `Translating from ${languages}…`);
    try {
      check(file);
      const mine = turn.then(() => fetchDocument(file, encoding.value.trim(), chosen, request.signal));
      turn = mine.catch(() => {});
      const { content, status, doubts } = await mine;
      // As mere bytes, so that a translated web page can never be opened as a part of this one.
      link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
      link.download = file.name.replace(/\.[^.]*$/, (suffix) => `.${chosen.target.code}${suffix}`);
      link.ariaLabel = `Download ${link.download}`;
      const done = { translated: "Translated", "partly translated": "Only partly translated" }[status];
      show("ready", done ? `${done} from ${languages}` : "Unchanged: nothing in it was translated");
      const items = doubts.map((doubt) => Object.assign(document.createElement("li"), { textContent: doubt }));
      part("doubts ul").replaceChildren(...items);
      part("doubts summary").textContent = `${doubts.length} to check`;
      part("doubts").hidden = !doubts.length;
    } catch (problem) {
      if (request.signal.aborted) return;
      if (problem.needsKey) waitingForKey.add(translate);
      show("failed", problem.message, problem.mayPass);
    }
  }

  part("name").textContent = file.name;
  part("again").onclick = part("encoding").onsubmit = (event) => {
    event.preventDefault();
    part("remove").focus();
    translate();
  };
  part("remove").ariaLabel = `Remove ${file.name}`;
  part("remove").onclick = () => {
    request.abort();
    waitingForKey.delete(translate);
    URL.revokeObjectURL(link.href);
    row.remove();
    byId("file").focus();
  };
  byId("documents").append(row);
  row.scrollIntoView({ block: "nearest" });
  translate();
}

export function resumeDocuments() {
  for (const translate of [...waitingForKey]) translate();
}

export function setUpDocuments(served) {
  settings = served;
  const input = byId("file");
  input.disabled = false;
  input.accept = settings.supportedFilesFormat.join(",");
  byId("formats").textContent = `${settings.supportedFilesFormat.join(" ")} · up\u00a0to\u00a0${megabytes(settings.fileSizeLimit)}`;
  input.onchange = () => {
    [...input.files].forEach(addDocument);
    input.value = "";
  };
}

// The whole window takes files. Left to itself, the browser would leave the page for one that missed the zone.
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop" && settings) [...event.dataTransfer.files].forEach(addDocument);
  });
}
