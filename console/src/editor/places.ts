/** The editor keeps every ending of a line as one character. */
export const withLineFeeds = (text: string): string => text.replace(/\r\n?/g, "\n");

/** Turns the server's bytes of UTF-8 into positions of the editor. */
export function placeOf(
  text: string,
  { offset, length = 0 }: { offset?: number; length?: number },
): { from: number; to: number } | null {
  if (offset === undefined) return null;
  const bytes = new TextEncoder().encode(text);
  const position = (end: number) =>
    withLineFeeds(new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes.subarray(0, end))).length;
  return { from: position(offset), to: position(offset + length) };
}
