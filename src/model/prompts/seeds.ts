import type { Libraries } from "../../capabilities/libraries.js";
import { patternOf } from "../../capabilities/prompt-words.js";
import { anyName } from "../../analysis/collector.js";

const SLOTS = [
  String.raw`role["']?(: ?|=)(["'](system|developer)["'](?! ?[|;])|\w+\.(SYSTEM|System))`,
  String.raw`[(\[]\s*["']system["'],`,
  String.raw`[sS]ystem_?([pP]rompt|[mM]essage|[iI]nstructions?)["']?(\(|=|: (?!str|bool|Optional|z\.|number)| \+?= )`,
  String.raw`system[\w/.-]{0,80}\.(j2|jinja|hbs|njk|liquid)`,
  String.raw`(function |def )_?(convert|format|serialize|transform|to)\w*([mM]essages|[pP]rompt)\b`,
  String.raw`["']messages["']:|/v1/messages|/chat/completions|stringify\(\{\s*model|bind_?[tT]ools\(|([cC]hain|llm|model)\.a?(invoke|stream)\(|\.a?invoke\(\s*\[|format_?[mM]essages\(|\.override\(`,
  String.raw`\bsystem[:=,](?! ?(str|list|Optional|z\.))(?=[^;]{0,200}?\bmessages[:=,])`,
  String.raw`\.a?(invoke|stream)\(\s*\{(?=[^}]{0,300}?(new Date|datetime\.|[tT]ime["']?:))`,
  String.raw`(def|function|get) _?(get|build|create)?_?\w{0,8}[iI]nstructions\(`,
  String.raw`\.partial\(|Runnable(Sequence|Map)\.from\(`,
];

/** A clock that is printed straight into a text, or handed to a template under a telling name. */
export const CLOCKS = new RegExp(
  [
    String.raw`\$\{(new Date\(\)(\}|\.to(ISO|UTC|Time|Locale|LocaleTime)?String\()|(dayjs|moment|DateTime\.now)\(\))`,
    String.raw`\.replace(All)?\(\s*["'/][$\\]*\{[^\n,]{0,40}([tT]ime|TIME|[dD]ate|DATE|now|NOW)`,
    String.raw`\{(datetime\.)+(utc)?now\(`,
    String.raw`((current|system|local)_?([dD]ate_?)?([tT]ime|[dD]ate)|now_?(iso|Iso|str)|CURRENT_\w*(TIME|DATE))\}*["']?( ?[:=,] ?)(new Date\(\)\.|datetime\.|dayjs\(|moment\()`,
  ].join("|"),
);

/** Tools that pass through a set, or that tasks collect side by side. */
export const ORDERS = new RegExp(
  [
    String.raw`[ (]set\([^\n)]{0,60}tool`,
    String.raw`tool\w{0,20}(: [sS]et\[str\][^\n]{0,60}\) ->| = (list\()?set\([^)])`,
    String.raw`(definitions|schemas|specs|declarations)\([^)]{0,100}: [sS]et\[str`,
    String.raw`(Promise\.all(Settled)?|asyncio\.gather)\((?=[^;]{0,200}?([sS]erver|[mM]cp|MCP))`,
  ].join("|"),
);

/** Words that announce the time, and then a value. */
export function announcedClock(): RegExp {
  return new RegExp(
    String.raw`(${patternOf("clockLabel").source})(?:[^\n{}()=;]|\\n){0,30}?\n?(\$\{|(?<![\w)] )\{\w|is \{\w|["'] ?\+ )`,
  );
}

/** Source text that may send or build a prompt, or put something that changes into one. */
export function requestSeeds(libraries: Libraries, systemClasses: readonly string[]): RegExp {
  const spellings = libraries.all.flatMap((library) => library.requests ?? []);
  const calls = spellings.flatMap(({ calls: names, common }) => (common ? [] : names));
  const named = `\\b(${anyName([...calls, ...libraries.ownCalls, ...systemClasses, ...libraries.conversions])})[(<]|\\b(${anyName(libraries.hooks)})\\b`;
  const decorators = anyName([...libraries.builders, ...libraries.openers, ...libraries.hooks]);
  const decorated = String.raw`def (?<=@[\w.]*(${decorators})(\(.*\))?\n *(async )?def )`;
  return new RegExp([named, decorated, ...SLOTS, CLOCKS.source, announcedClock().source, ORDERS.source].join("|"));
}
