const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Stands for a figure that does not apply, or is not known. */
export const NONE = "–";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const precise = new Intl.NumberFormat("en", { maximumSignificantDigits: 6 });

export const count = (value: number): string => whole.format(value);
export const compact = (value: number): string => brief.format(value);
export const measure = (value: number): string => (Math.abs(value) >= 1e6 ? whole : precise).format(value);
export const rate = (value: number): string => `${compact(value)}/s`;
export const percent = (share: number): string => `${Math.round(share * 100)}%`;

export function counted(value: number, noun: string, plural = `${noun}s`): string {
  return `${count(value)} ${value === 1 ? noun : plural}`;
}

export function bytes(size: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), units.length - 1);
  const scaled = size / 1024 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 100 ? 1 : 0)} ${units[power]}`;
}

export function duration(length: number): string {
  const size = Math.abs(length);
  if (size < SECOND) return `${Math.round(length)} ms`;
  if (size < MINUTE) return `${Math.trunc(length / SECOND)} s`;
  if (size < HOUR) return `${Math.trunc(length / MINUTE)} min`;
  return size < 2 * DAY ? `${Math.trunc(length / HOUR)} h` : `${count(Math.trunc(length / DAY))} d`;
}

export function ago(time: number, now: number): string {
  if (Math.abs(now - time) < 2 * SECOND) return "just now";
  return time < now ? `${duration(now - time)} ago` : `in ${duration(time - now)}`;
}

/** `yyyy-MM-dd HH:mm:ss` in the browser's zone. */
export function dateTime(time: number): string {
  const shifted = new Date(time - new Date(time).getTimezoneOffset() * MINUTE);
  if (Number.isNaN(shifted.getTime())) return String(time);
  return shifted.toISOString().slice(0, -5).replace("T", " ");
}

/** In UTC, with milliseconds. */
export function isoTime(time: number): string {
  return Number.isNaN(new Date(time).getTime()) ? String(time) : new Date(time).toISOString();
}

/** `SAVEPOINT_DONE` becomes `Savepoint done`. */
export function sentence(constant: string): string {
  return constant.charAt(0).toUpperCase() + constant.slice(1).toLowerCase().replaceAll("_", " ");
}

export function commaList(text: string): string[] {
  return text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}
