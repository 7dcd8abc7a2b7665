// A rule only proposes a wrap. It is offered as a fix where the syntax tree shows that working code goes on working.
import type { Language, Project, SourceFile } from "../files/source.js";
import type { Finding, Wrap } from "../findings/finding.js";
import type { Grammar, Place, SyntaxNode } from "./grammar.js";

export type WrapCheck = (wrap: Wrap) => boolean;

/** The findings, with only the fixes that are safe and lie in a scanned file. A parser is loaded only if one needs it. */
export async function withSafeFixes<F extends Finding>(findings: readonly F[], project: Project): Promise<F[]> {
  const checks = new Map<Language, WrapCheck>();
  const languages = new Set(findings.map(({ fix }) => fix?.at.file.language));
  if (languages.has("python")) checks.set("python", wrapCheck(await (await import("./python.js")).loadGrammar()));
  if (languages.has("typescript")) checks.set("typescript", wrapCheck((await import("./typescript.js")).loadGrammar()));
  return keepFixes(findings, (wrap) => {
    const { file } = wrap.at;
    return project.isTarget(file.path) && checks.get(file.language)?.(wrap) === true;
  });
}

export function keepFixes<F extends Finding>(findings: readonly F[], isSafe: WrapCheck): F[] {
  return findings.map((finding) => (!finding.fix || isSafe(finding.fix) ? finding : { ...finding, fix: undefined }));
}

export function wrapCheck<Node extends SyntaxNode>(grammar: Grammar<Node>): WrapCheck {
  const trees = new WeakMap<SourceFile, Node | undefined>();
  const placeIn = (root: Node | undefined, start: number, end: number): Partial<Place<Node>> => {
    const ancestors: Node[] = [];
    let node = root;
    while (node && (node === root || node.start !== start || node.end !== end)) {
      ancestors.unshift(node);
      node = grammar.childrenOf(node).find((child) => child.start <= start && end <= child.end);
    }
    return { node, ancestors };
  };
  const shapeOf = ({ ancestors = [] }: Partial<Place<Node>>): string => ancestors.map(({ type }) => type).join();

  return (wrap) => {
    const { file, start, end } = wrap.at;
    // A notebook's text is not its file's.
    if (file.cells) return false;
    if (!trees.has(file)) trees.set(file, grammar.parse(file));
    const wrapped = file.text.slice(start, end);
    const place = placeIn(trees.get(file), end - wrapped.trimStart().length, start + wrapped.trimEnd().length);
    const { node, ancestors = [] } = place;
    if (!node || !grammar.allows(wrap, { node, ancestors })) return false;

    // The new expression must stand where the old one did. Without semicolons, `f()` followed by a line that now
    // starts with `(` is one call; `(a?.b ?? 0).c` no longer stops at a missing `a`.
    const replacement = wrap.before + wrapped + wrap.after;
    const edited = grammar.parse({ ...file, text: file.text.slice(0, start) + replacement + file.text.slice(end) });
    return shapeOf(placeIn(edited, start, start + replacement.length)) === shapeOf(place);
  };
}
