import { StreamLanguage } from "@codemirror/language";

interface Grammar {
  /** Tried in order. Each matches at the start, and names a tag of the highlighter. */
  rules: [RegExp, string | null][];
  /** What may span lines: its opening, its closing, and its tag. */
  blocks?: [string, string, string][];
  lineComment?: string;
}

/** Only for colours. The server is the one that parses. */
export function languageOf({
  rules,
  blocks = [],
  lineComment,
}: Grammar): StreamLanguage<{ block?: [string, string, string] }> {
  return StreamLanguage.define<{ block?: [string, string, string] }>({
    startState: () => ({}),
    languageData: { commentTokens: { line: lineComment } },
    token(stream, state) {
      state.block ??= blocks.find(([opening]) => stream.match(opening));
      if (state.block) {
        const [, closing, tag] = state.block;
        if (stream.skipTo(closing) && stream.match(closing)) state.block = undefined;
        else stream.skipToEnd();
        return tag;
      }
      const rule = rules.find(([pattern]) => stream.match(pattern));
      if (!rule) stream.next();
      return rule?.[1] ?? null;
    },
  });
}

export const anyOf = (words: string[]): RegExp => new RegExp(`^(?:${words.join("|")})\\b`, "i");

export const QUOTED = /^"(?:[^"\\]|\\.)*"?/;

export const json = languageOf({
  rules: [
    [/^"(?:[^"\\]|\\.)*"(?=\s*:)/, "propertyName"],
    [QUOTED, "string"],
    [/^-?\d[\d.e+-]*/i, "number"],
    [anyOf(["true", "false", "null"]), "keyword"],
  ],
});
