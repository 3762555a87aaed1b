import { type Completion, type CompletionSource, snippetCompletion } from "@codemirror/autocomplete";
import type { Stream } from "../api/alerting";
import { anyOf, languageOf } from "./tokens";

const words = (text: string) => text.split(" ");

const KEYWORDS = words(
  "from select insert into group by having order limit as and or not in is null every within for join on left right " +
    "full outer unidirectional partition with of begin end define stream table trigger window output all first last " +
    "snapshot events expired current update delete true false",
);
const UNITS = /^\d[\d.]*[lfd]?(?:\s*(?:millisec(?:ond)?|sec(?:ond)?|min(?:ute)?|hour|day|week|month|year)s?\b)?/i;
const FUNCTIONS = words(
  "count distinctCount sum avg stdDev min max minForever maxForever ifThenElse coalesce convert eventTimestamp " +
    "currentTimeMillis str:concat str:contains str:lower str:upper str:regexp math:abs math:round math:floor math:ceil",
);
const WINDOWS = [
  "time(${1 min})",
  "timeBatch(${1 min})",
  "length(${10})",
  "lengthBatch(${10})",
  "timeLength(${1 min}, ${10})",
  "externalTime(${timestamp}, ${1 min})",
  "externalTimeBatch(${timestamp}, ${1 min})",
  "session(${5 min}, ${key})",
  "sort(${10}, ${attribute})",
  "unique(${key})",
  "firstUnique(${key})",
  "delay(${1 min})",
].map((snippet) => snippetCompletion(snippet, { label: snippet.split("(")[0] ?? "", detail: "window" }));

export const siddhi = languageOf({
  lineComment: "--",
  blocks: [["/*", "*/", "comment"]],
  rules: [
    [/^--.*/, "comment"],
    [/^'[^']*'?|^"[^"]*"?/, "string"],
    [UNITS, "number"],
    [/^[#@][\w.:]+/, "typeName"],
    [anyOf(KEYWORDS), "keyword"],
    [/^[\w:]+(?=\()/, "propertyName"],
    [/^\w+/, null],
  ],
});

function attributesOf(streams: Stream[]): Completion[] {
  const all = streams.flatMap(({ columns }) => columns);
  return [...new Map(all.map(({ name, type }) => [name, { label: name, detail: type, boost: 2 }])).values()];
}

/** Streams where one is read, and elsewhere the attributes of those that the query names. */
export function completeSiddhi(streams: Stream[]): CompletionSource {
  return (context) => {
    const from = context.matchBefore(/[\w:]*/)?.from ?? context.pos;
    const text = context.state.doc.toString();
    const before = text.slice(0, from);
    const offer = (options: Completion[]) => ({ from, options, validFor: /^[\w:]*$/ });
    if (/--|['"]/.test(before.slice(before.lastIndexOf("\n") + 1).replace(/'[^']*'|"[^"]*"/g, ""))) return null;
    if (/#window\.$/i.test(before)) return offer(WINDOWS);
    const owner = /(\w+)(?:\[[^[\]]*\])?\.$/.exec(before)?.[1];
    if (owner) {
      const aliased = new RegExp(`\\b${owner}\\s*=\\s*(\\w+)`).exec(text)?.[1] ?? owner;
      const own = streams.filter(({ streamId }) => streamId === aliased);
      if (own.length > 0) return offer(attributesOf(own));
    }
    const streamNames = streams.map(({ streamId }) => ({ label: streamId, detail: "stream", boost: 1 }));
    if (/(?:\b(?:from|join|every)\s+|->\s*|[^=!<>]=\s*)$/i.test(before))
      return offer([...streamNames, { label: "every" }]);
    if (!context.explicit && !owner && (from === context.pos || /\d/.test(text.charAt(from)))) return null;
    if (/\b(?:as|into)\s+$/i.test(before)) return null;
    const named = new Set(text.match(/\w+/g));
    return offer([
      ...attributesOf(streams.filter(({ streamId }) => named.has(streamId))),
      ...(owner ? [] : FUNCTIONS.map((label) => snippetCompletion(`${label}(\${})`, { label, detail: "function" }))),
      ...(owner ? [] : KEYWORDS.map((label) => ({ label, boost: -1 }))),
    ]);
  };
}
