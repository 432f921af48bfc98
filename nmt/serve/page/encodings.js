// The choice of a file's encoding. Nearly any bytes are text in a wrong one, so a sample shows how they read.

const SAMPLE = 60; // characters
const BROWSERS_NAMES = { cp949: "euc-kr", cp874: "windows-874", mac_roman: "macintosh", "utf-16-be": "utf-16be", "utf-16-le": "utf-16le" };

// The server's message ends in advice for programs.
export const isAboutEncoding = (message) => message.includes("`encoding`");

export const causeOf = (message) => `${message.slice(0, message.lastIndexOf(";"))}. Choose the encoding in which it reads right.`;

export function sampleOf(bytes, encoding) {
  const text = new TextDecoder(BROWSERS_NAMES[encoding] ?? encoding).decode(bytes);
  const at = Math.max(text.search(/[^\0-\x7f]/), 0);
  const start = Math.max(text.lastIndexOf("\n", at) + 1, at - SAMPLE / 2);
  return text.slice(start, start + SAMPLE).split("\n")[0];
}

export function likelyEncoding([first, second]) {
  if (first === 0xfe && second === 0xff) return "utf-16-be";
  return (first === 0xff && second === 0xfe) || second === 0 ? "utf-16-le" : first === 0 ? "utf-16-be" : "cp1252";
}
