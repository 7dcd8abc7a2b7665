import type { Libraries } from "../../capabilities/libraries.js";
import { anyName } from "../collector.js";

/** System messages, request bodies and the calls of libraries whose names are too common to be searched alone. */
const FORMATS = [
  String.raw`role["']?(: ?|=)(["'](system|developer)["'](?! ?[|;])|\w+\.(SYSTEM|System))`,
  String.raw`[(\[]\s*["']system["'],`,
  String.raw`["']messages["']:|/v1/messages|/chat/completions|stringify\(\{\s*model|bind_?[tT]ools\(|([cC]hain|llm|model)\.a?(invoke|stream)\(|\.a?invoke\(\s*\[|format_?[mM]essages\(|\.override\(`,
  String.raw`\bsystem[:=,](?! ?(str|list|Optional|z\.))(?=[^;]{0,200}?\bmessages[:=,])`,
  String.raw`\{\s{0,200}model[:,](?=[^;)]{0,200}?\bmessages ?[:,}])`,
  String.raw`\.partial\(|Runnable(Sequence|Map)\.from\(`,
];

/** Source text that may send a request or make a system message. */
export function requestSeeds(libraries: Libraries, systemClasses: readonly string[]): RegExp {
  const spellings = libraries.all.flatMap((library) => library.requests ?? []);
  const calls = spellings.flatMap(({ calls: names, common }) => (common ? [] : names));
  const named = `\\b(${anyName([...calls, ...libraries.ownCalls, ...systemClasses, ...libraries.conversions])})[(<]|\\b(${anyName(libraries.hooks)})\\b`;
  const decorators = anyName([...libraries.builders, ...libraries.openers, ...libraries.hooks]);
  const decorated = String.raw`def (?<=@[\w.]*(${decorators})(\([^@]{0,400}\))?\s{1,200}(async )?def )`;
  return new RegExp([named, decorated, ...FORMATS].join("|"));
}
