import type { AST, Rule as ESLintRule } from "eslint";
import type { Rule } from "../../rules/rule.js";
import { InputError } from "../files/errors.js";
import { languageOf } from "../files/kinds.js";
import { rulePageUrl } from "../files/package.js";
import type { Span } from "../files/source.js";
import { describeFinding } from "../findings/describe.js";
import type { JudgedFinding } from "../findings/judgement.js";
import { isAtLeast } from "../findings/severity.js";
import { printable } from "../report/printable.js";
import { messageOf } from "./message.js";
import { readSettings } from "./settings.js";
import type { ScriptLinter } from "./linter.js";

type Context = ESLintRule.RuleContext;

/** All rules of one pass over a file see one syntax tree, and so share one analysis. */
const findingsByTree = new WeakMap<object, readonly JudgedFinding[]>();

export function eslintRule({ id, summary }: Rule, linter: ScriptLinter): ESLintRule.RuleModule {
  return {
    meta: {
      type: "problem",
      docs: { description: summary, recommended: true, url: rulePageUrl(id) },
      fixable: "code",
      schema: [],
      messages: { finding: "{{ text }}", failure: "cachelint could not run: {{ text }}" },
    },
    create: (context) => ({
      Program(tree) {
        if (!findingsByTree.has(tree)) findingsByTree.set(tree, findingsFor(context, linter));
        for (const finding of findingsByTree.get(tree) ?? []) if (finding.rule === id) report(context, finding);
      },
    }),
  };
}

function findingsFor(context: Context, linter: ScriptLinter): readonly JudgedFinding[] {
  const { sourceCode, filename, physicalFilename, cwd } = context;
  // A processor's code blocks, as from Markdown, are no files of the project.
  if (filename !== physicalFilename || languageOf(filename) !== "typescript") return [];
  try {
    const { config, minSeverity } = readSettings(context.settings);
    const findings = linter.findingsIn({ filename, text: sourceCode.text, cwd, config });
    return findings.filter(({ severity }) => isAtLeast(severity, minSeverity));
  } catch (error) {
    // An exception would cost the user every other plugin's messages, too.
    if (!(error instanceof InputError)) throw error;
    context.report({ loc: { line: 1, column: 0 }, messageId: "failure", data: { text: printable(error.message) } });
    return [];
  }
}

function report(context: Context, finding: JudgedFinding): void {
  const { sourceCode } = context;
  const { primary, fix } = finding;
  const [start, end] = rangeOf(primary.at, sourceCode.text);
  context.report({
    loc: { start: sourceCode.getLocFromIndex(start), end: sourceCode.getLocFromIndex(end) },
    messageId: "finding",
    data: { text: messageOf(describeFinding(finding)) },
    fix: (fixer) => {
      if (!fix) return null;
      const range = rangeOf(fix.at, sourceCode.text);
      return [fixer.insertTextBeforeRange(range, fix.before), fixer.insertTextAfterRange(range, fix.after)];
    },
  });
}

/** A span counts each line end as one character, while the editor's text may have two. */
function rangeOf({ start, end }: Span, text: string): AST.Range {
  const widened = (offset: number): number => {
    for (let at = text.indexOf("\r\n"); at >= 0 && at < offset; at = text.indexOf("\r\n", at + 2)) offset++;
    return Math.min(offset, text.length);
  };
  return [widened(start), widened(end)];
}
