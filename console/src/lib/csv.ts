import { type Row, textOf } from "./json";

function field(value: unknown): string {
  // A spreadsheet would run such text as a formula.
  const text = typeof value === "string" && /^\s*[=+\-@＝＋－＠]|^[\t\r]/.test(value) ? `'${value}` : textOf(value);
  return value === "" || /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function toCsv(columns: readonly string[], rows: readonly Row[]): string {
  const cells = (row: Row) => columns.map((name) => (Object.hasOwn(row, name) ? row[name] : null));
  return [columns, ...rows.map(cells)].map((line) => `${line.map(field).join(",")}\r\n`).join("");
}

export function downloadCsv(name: string, text: string): void {
  const link = document.createElement("a");
  // Without the mark, Excel does not take it for UTF-8.
  link.href = URL.createObjectURL(new Blob(["\uFEFF", text], { type: "text/csv" }));
  link.download = `${name}.csv`;
  link.click();
  URL.revokeObjectURL(link.href);
}
