// Cells to and from the tab-separated text that spreadsheets put on the clipboard.

const CELL = /(?:"((?:[^"]|"")*)"(?=\t|\r?\n|$)|([^\t\r\n]*))(\t|\r?\n|\r|$)/y;

export function fromClipboard(pasted) {
  const text = pasted.replace(/\r?\n$/, "");
  const rows = [[]];
  for (CELL.lastIndex = 0; ; ) {
    const [, quoted, plain, end] = CELL.exec(text);
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
    if (!end) return rows;
    if (end !== "\t") rows.push([]);
  }
}

function asCell(value) {
  if (typeof value === "number") return value.toLocaleString(undefined, { useGrouping: false });
  const text = String(value ?? "").replace(/^\s*[=+\-@]/, "'$&"); // a spreadsheet would run it as a formula
  return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export const toClipboard = (rows) => rows.map((cells) => cells.map(asCell).join("\t")).join("\r\n");
