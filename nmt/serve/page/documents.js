// The drop zone, and the list of translated documents.

import { byId, counted, element, recall, remember } from "./elements.js";
import { causeOf, isAboutEncoding, likelyEncoding, sampleOf } from "./encodings.js";
import { pair } from "./languages.js";
import { fetchDownload, fetchSettings, Problem, sendDocument } from "./server.js";

// Bytes of translations that the tab keeps over a reload. Larger ones are fetched again, until they expire.
const MOST_KEPT = 1_000_000;
const REUSED = { correction: "from corrections", memory: "from the memory", repaired: "from near matches" };
const INTERRUPTED = "The reload interrupted its translation. Add the file again.";

const waitingForKey = new Set();
const records = new Map(); // of each row, for after a reload
let isSetUp = false;
let turn = Promise.resolve(); // documents go one at a time, so that many cannot fill the server's queue

const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumSignificantDigits: 3 })}\u00a0MB`;
const toBase64 = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
const fromBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

function rememberRows() {
  let room = (MOST_KEPT * 4) / 3;
  const fitted = (record) => ((room -= record.content?.length ?? 0) < 0 ? { ...record, content: null } : record);
  remember("documents", [...records.values()].reverse().map(fitted).reverse());
}

class Row {
  constructor(name) {
    this.name = name;
    this.request = new AbortController();
    this.node = byId("document").content.firstElementChild.cloneNode(true);
    this.part("name").textContent = name;
    this.part("remove").ariaLabel = `Remove ${name}`;
    this.part("remove").onclick = () => this.remove();
    byId("documents").append(this.node);
  }

  part(name) {
    return this.node.querySelector(`.${name}`);
  }

  show(state, text, mayRetry = false) {
    this.node.dataset.state = state;
    this.part("state").textContent = text;
    this.part("again").hidden = !mayRetry;
    this.part("download").hidden = state !== "ready";
    this.part("doubts").hidden ||= state !== "ready";
  }

  keep(record) {
    if (this.request.signal.aborted) return;
    records.set(this, { name: this.name, ...record });
    rememberRows();
  }

  // Fetched at once, since the server's copy expires.
  async offer(record) {
    const { text, download, doubts, address, content } = record;
    const blob = content ? new Blob([fromBase64(content)]) : await fetchDownload(address, this.request.signal);
    const isSmall = blob.size <= MOST_KEPT;
    this.keep({ ...record, content: content ?? (isSmall ? toBase64(new Uint8Array(await blob.arrayBuffer())) : null) });
    const link = this.part("download");
    URL.revokeObjectURL(link.href);
    // As mere bytes, so that a translated web page can never be opened as a part of this one.
    link.href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
    Object.assign(link, { download, ariaLabel: `Download ${download}` });
    this.part("doubts ul").replaceChildren(...doubts.map((doubt) => element("li", {}, doubt)));
    this.part("doubts summary").textContent = `${doubts.length} to check`;
    this.part("doubts").hidden = !doubts.length;
    this.show("ready", text);
  }

  remove() {
    this.request.abort();
    records.delete(this);
    rememberRows();
    URL.revokeObjectURL(this.part("download").href);
    this.node.remove();
    byId("file").focus();
  }
}

// Read before it is sent, since a browser reports a file that it cannot read as a fault of the network.
async function contentOf(file, settings) {
  if (!settings.supportedFilesFormat.some((suffix) => file.name.toLowerCase().endsWith(suffix))) {
    throw new Problem(`This kind of file cannot be translated. These can: ${settings.supportedFilesFormat.join(" ")}`);
  }
  if (file.size > settings.fileSizeLimit) {
    throw new Problem(`The file has ${megabytes(file.size)}, which is over the limit of ${megabytes(settings.fileSizeLimit)}.`);
  }
  return file.arrayBuffer().catch(() => {
    throw new Problem("The file cannot be read. It is a folder, or has been changed or moved; add it again.");
  });
}

function addDocument(file) {
  const [row, chosen] = [new Row(file.name), pair];
  const [form, encoding, { signal }] = [row.part("encoding"), row.part("encoding select"), row.request];
  const languages = `${chosen.source.name} to ${chosen.target.name}`;
  const download = file.name.replace(/\.[^.]*$/, (suffix) => `.${chosen.target.code}${suffix}`);
  let bytes = null;

  async function send() {
    const settings = await fetchSettings(signal);
    bytes ??= new Uint8Array(await contentOf(file, settings));
    return sendDocument(new File([bytes], file.name), form.hidden ? "" : encoding.value, chosen, settings, signal);
  }

  async function translate() {
    waitingForKey.delete(translate);
    row.show("busy", `Translating from ${languages}…`);
    row.keep({});
    try {
      const mine = turn.then(send);
      turn = mine.catch(() => {});
      const { address, status, doubts, origins } = await mine;
      const done = { translated: "Translated", "partly translated": "Only partly translated" }[status];
      const reused = Object.keys(REUSED).filter((name) => origins[name]).map((name) => `${counted(origins[name], "passage")} ${REUSED[name]}`);
      const text = done ? [`${done} from ${languages}`, ...reused].join(" · ") : "Unchanged: nothing in it was translated";
      await row.offer({ text, download, doubts, address });
    } catch (problem) {
      if (signal.aborted) return;
      if (problem.needsKey) waitingForKey.add(translate);
      const needsEncoding = isAboutEncoding(problem.message);
      if (needsEncoding && form.hidden) {
        [form.hidden, encoding.value] = [false, likelyEncoding(bytes)];
        encoding.onchange();
      }
      row.show("failed", needsEncoding ? causeOf(problem.message) : problem.message, problem.mayPass);
      row.keep({ fault: "It was not translated. Add the file again." });
      if (!document.activeElement.matches("textarea, #key")) row.node.scrollIntoView({ block: "nearest" });
    }
  }

  function again(event) {
    event.preventDefault();
    if (event.target === row.part("again")) row.node.focus(); // since the button goes
    if (row.node.dataset.state !== "busy") translate();
  }

  row.part("again").onclick = form.onsubmit = again;
  encoding.addEventListener("keydown", (event) => event.key === "Enter" && again(event));
  encoding.onchange = () => (row.part("sample").textContent = sampleOf(bytes, encoding.value));
  row.node.scrollIntoView({ block: "nearest" });
  translate();
}

async function restore(record, row = new Row(record.name)) {
  row.keep(record);
  if (!record.address) return row.show("failed", record.fault ?? INTERRUPTED);
  row.show("busy", record.text);
  row.part("again").onclick = () => {
    row.node.focus();
    restore(record, row);
  };
  await row.offer(record).catch((problem) => {
    row.show("failed", problem.mayPass ? problem.message : "Its translation has expired. Add the file again.", problem.mayPass);
  });
}

export function resumeDocuments() {
  for (const translate of [...waitingForKey]) translate();
}

export function showFormats(settings) {
  isSetUp = true;
  Object.assign(byId("file"), { disabled: false, accept: settings.supportedFilesFormat.join(",") });
  byId("formats").textContent = `${settings.supportedFilesFormat.join(" ")} · up\u00a0to\u00a0${megabytes(settings.fileSizeLimit)}`;
}

export function setUpDocuments() {
  for (const record of recall("documents", [])) restore(record);
  byId("file").onchange = ({ target }) => {
    [...target.files].forEach(addDocument);
    target.value = "";
  };
  // The whole window takes files. Left to itself, the browser would leave the page for one that missed the zone.
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", name === "dragover");
      if (name === "drop" && isSetUp) [...event.dataTransfer.files].forEach(addDocument);
    });
  }
}
