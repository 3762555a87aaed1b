import { type CompletionSource, snippetCompletion } from "@codemirror/autocomplete";
import { type Plugin, type PluginOption, usableOptions } from "../api/server";
import { commaList } from "../lib/format";
import { anyOf, languageOf, QUOTED } from "./tokens";

export const hocon = languageOf({
  lineComment: "#",
  blocks: [['"""', '"""', "string"]],
  rules: [
    [/^(?:#|\/\/).*/, "comment"],
    [QUOTED, "string"],
    [/^\$\{[^}]*\}?/, "typeName"],
    [/^(?:env|source|transform|sink)(?=\s*\{)/, "keyword"],
    [/^[A-Z][\w-]*(?=\s*\{)/, "typeName"],
    [/^[\w.-]+(?=\s*[=:{])/, "propertyName"],
    [anyOf(["true", "false", "null"]), "keyword"],
    [/^-?\d[\w.]*/, "number"],
    [/^[\w.-]+/, null],
  ],
});

const BRACES = /"""[^]*?(?:"""|$)|"(?:[^"\\\n]|\\.)*"?|(?:#|\/\/).*|(?:([\w.-]+)\s*[=:]?\s*)?(\{)|(\})|[\w.-]+/g;

/** Calls `closed` at each closing brace, and gives the names of the blocks that are still open at the end. */
function openBlocks(text: string, closed?: (names: string[], position: number) => void): string[] {
  const names: string[] = [];
  for (const { 1: name = "", 2: opening, 3: closing, index } of text.matchAll(BRACES)) {
    if (opening) names.push(name);
    if (!closing) continue;
    closed?.(names, index);
    names.pop();
  }
  return names;
}

/** The plugins of a section, and the options of a plugin. */
export function completeJob(plugins: Plugin[]): CompletionSource {
  return (context) => {
    const word = context.matchBefore(/(?:^|[{,])\s*[\w.-]*/);
    const from = context.matchBefore(/[\w.-]*/)?.from ?? context.pos;
    if (!word || (from === context.pos && !context.explicit)) return null;
    const names = openBlocks(context.state.sliceDoc(0, from));
    const [section, block = "env"] = names;
    const inSection = plugins.filter(({ role }) => role === section);
    const asBlock = (label: string, info?: string) => snippetCompletion(`${label} {\n\t\${}\n}`, { label, info });
    const plugin = inSection.find(({ name }) => name.toLowerCase() === block.toLowerCase());
    const options =
      names.length === 0
        ? ["env", "source", "transform", "sink"].map((name) => asBlock(name))
        : plugin && names.length <= 2
          ? usableOptions(plugin).map(({ name, type, doc }) => ({
              label: name,
              apply: `${name} = `,
              detail: type,
              info: doc,
            }))
          : names.length === 1
            ? inSection.map(({ name, summary }) => asBlock(name, summary))
            : [];
    return { from, options, validFor: /^[\w.-]*$/ };
  };
}

/** As JSON is. */
export const isInBraces = (job: string): boolean =>
  job
    .replace(/^\s*(?:#|\/\/).*/gm, "")
    .trimStart()
    .startsWith("{");

export function variablesIn(job: string): string[] {
  return [...new Set(Array.from(job.matchAll(/\$\{\??\s*([^\s:}]+)/g), ([, name = ""]) => name))];
}

/** A field cannot take a tab or a line's end, so people type them as a job file has them. */
function withControls(text: string): string {
  return text.replace(/\\(?:[tnr\\]|u[\da-fA-F]{4})/g, (escape) => JSON.parse(`"${escape}"`) as string);
}

/** Whether its value is written in HOCON itself. */
export function isStructured({ type = "" }: Pick<PluginOption, "type">): boolean {
  return /value$|^schema$/.test(type);
}

function valueText(option: Pick<PluginOption, "name" | "type">, text: string): string {
  if (/delimiter|separator/.test(option.name)) return JSON.stringify(withControls(text));
  if (isStructured(option) && /^\s*[[{"]/.test(text)) return text.trim();
  if (option.type === "schema") return `{ ${text.trim()} }`;
  const scalar = (own: string) =>
    option.type !== "string" && /^(?:-?\d+(?:\.\d+)?|true|false)$/.test(own) ? own : JSON.stringify(own);
  return option.type?.startsWith("list of")
    ? `[${commaList(text)
        .map((item) => JSON.stringify(item))
        .join(", ")}]`
    : scalar(text);
}

/** The job with one more block at the end of its section, which is added if it is missing. */
export function withBlock(
  job: string,
  plugin: Plugin,
  values: [Pick<PluginOption, "name" | "type">, string][],
): string {
  const lines = values.map(([option, text]) => `    ${option.name} = ${valueText(option, text)}\n`);
  const block = `  ${plugin.name} {\n${lines.join("")}  }\n`;
  let end: number | undefined;
  openBlocks(job, (names, position) => {
    if (names.length === 1 && names[0] === plugin.role) end = position;
  });
  if (end === undefined) return `${job.trimEnd()}\n\n${plugin.role} {\n${block}}\n`.trimStart();
  return `${job.slice(0, end).trimEnd()}\n${block}${job.slice(end)}`;
}
