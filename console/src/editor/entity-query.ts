import type { CompletionSource } from "@codemirror/autocomplete";
import type { EntityType } from "../api/entities";
import { anyOf, languageOf, QUOTED } from "./tokens";

const FUNCTIONS = ["count", "sum", "avg", "min", "max"];
const KEYWORDS = ["AND", "OR", "NOT", "IN", "CONTAINS", "IS", "NULL", "EXP", "AS", "asc", "desc"];

export const entityQuery = languageOf({
  rules: [
    [QUOTED, "string"],
    [/^@[\w.-]*/, "propertyName"],
    [/^\w+(?=\s*[[?])/, "typeName"],
    [anyOf([...FUNCTIONS, ...KEYWORDS]), "keyword"],
    [/^\d[\d.]*/, "number"],
    [/^\w+/, null],
  ],
});

/** Types at the start, and after `@` the tags and fields of the one that the query names. */
export function completeEntityQuery(types: EntityType[]): CompletionSource {
  return (context) => {
    const from = context.matchBefore(/\w*/)?.from ?? context.pos;
    const before = context.state.sliceDoc(0, from);
    if (before.trim() === "") return { from, options: types.map(({ service }) => ({ label: service })) };
    if (!/[@(]$/.test(before)) return null;
    const type = types.find(({ service }) => service === /\w+/.exec(before)?.[0]);
    const tags = [...new Set([...(type?.partition ?? []), ...(type?.tags ?? [])])];
    const fields = Object.entries(type?.fields ?? {}).map(([label, detail]) => ({ label, detail }));
    return { from, options: [...tags.map((label) => ({ label, detail: "tag" })), ...fields] };
  };
}
