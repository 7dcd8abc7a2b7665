import type { Span } from "../../files/source.js";
import { walk } from "../../ir/walk.js";
import type { Program } from "../../program/program.js";
import { anyName } from "../../analysis/collector.js";
import { seedOffsets } from "../../machine/entries.js";
import { contains } from "./controls.js";

const CALLERS = 4;

/** Whether code runs just once in a process: no loop, callback or second call stands between it and a script's top. */
export function runsOnce(program: Program, at: Span, depth = CALLERS): boolean {
  const module = program.module(at.file.path);
  if (!module) return false;
  const routine = program.routineAt(module, at.start);
  let isRepeated = false;
  walk(routine?.fn.body ?? module.body, (node) => {
    if (!contains(node, at)) return false;
    // An async function that is called where it is written only lets a script await.
    const isCallback = node.kind === "function" && !/^\s*\)\s*\(/.test(at.file.text.slice(node.end, node.end + 8));
    isRepeated ||= isCallback || node.kind === "while" || node.kind === "comprehension";
    isRepeated ||= node.kind === "each" && !contains(node.source, at);
    return true;
  });
  if (isRepeated || !routine) return !isRepeated;
  const { name, decorators } = routine.fn;
  if (name === "main") return true;
  if (!name || decorators.length > 0 || depth === 0) return false;
  const paths = program.filesMentioning(name);
  const use = new RegExp(`(?<!(def|function|const|let) )\\b${anyName([name])}\\b`, "g");
  const uses = (paths.length > CALLERS ? [] : paths).flatMap((path) => {
    const file = program.project.read(path);
    return file ? seedOffsets(file, [use]).map((start) => ({ file, start, end: start + name.length })) : [];
  });
  const [only] = uses;
  return uses.length === 1 && only?.file.text[only.end] === "(" && runsOnce(program, only, depth - 1);
}
