import { wrapCheck } from "../fixes/offer.js";
import { loadGrammar as loadPythonGrammar } from "../fixes/python.js";
import { loadGrammar as loadScriptGrammar } from "../fixes/typescript.js";
import { loadFrontends } from "../frontends/index.js";
import type { Parsers } from "./workspace.js";

/** For every language, since a file in any of them may come at any time. */
export async function loadParsers(): Promise<Parsers> {
  const frontends = await loadFrontends(new Set(["python", "typescript"]));
  const [python, script] = [wrapCheck(await loadPythonGrammar()), wrapCheck(loadScriptGrammar())];
  const checks = { python, typescript: script, text: () => false };
  return { ...frontends, isSafe: (wrap) => checks[wrap.at.file.language](wrap) };
}
