import type { Project, SourceFile } from "../files/source.js";
import type { Finding } from "../findings/finding.js";
import { covers, unknownRule } from "../findings/selection.js";
import type { Lex } from "../frontends/index.js";
import { type Directive, directivesIn } from "./directives.js";

export const UNUSED_SUPPRESSION = {
  id: "suppression/unused",
  summary: "A cachelint-ignore comment that silences nothing",
} as const;

const TEMPLATE = /\.(?:j2|jinja2?|njk|hbs|handlebars|mustache)$/i;

/** The `cachelint-ignore` comments of a project, and which of them have silenced a finding. */
export class Suppressions {
  private readonly byFile = new Map<SourceFile, readonly Directive[]>();
  private readonly used = new Set<Directive>();
  /** Those in the files that findings are reported for. */
  private readonly reported: readonly Directive[];

  constructor(
    private readonly project: Project,
    private readonly lex: Lex,
    only?: string,
  ) {
    const paths =
      only === undefined ? [...project.sources, ...project.assets.filter((path) => TEMPLATE.test(path))] : [only];
    this.reported = paths.flatMap((path) => {
      const file = project.isTarget(path) ? project.read(path) : undefined;
      return file ? this.in(file) : [];
    });
  }

  /** Whether it takes this rule's findings to tell which comments are unused. */
  names(rule: string): boolean {
    return this.reported.some(({ selector }) => covers(selector, rule));
  }

  /** Whether a comment at the finding, or anywhere on its way from source to sink, names its rule. */
  silences({ rule, primary, path }: Finding): boolean {
    const found = [primary, ...path].flatMap(({ at }) =>
      this.in(at.file).filter(
        ({ selector, reach }) => covers(selector, rule) && reach.start <= at.start && at.start <= reach.end,
      ),
    );
    for (const directive of found) this.used.add(directive);
    return found.length > 0;
  }

  /** Ask once every finding has been through `silences`. */
  unused(rules: readonly { readonly id: string; readonly compare?: unknown }[]): Finding[] {
    // Where the analysis gave up, a finding may only have been missed.
    const skipped = new Set(this.project.skips.map(({ path }) => path));
    return this.reported.flatMap((directive): Finding[] => {
      const { selector, at } = directive;
      const report = (message: string, label: string, help: string): Finding[] => [
        {
          rule: UNUSED_SUPPRESSION.id,
          severity: "warning",
          confidence: "high",
          kind: "unused",
          impact: "warning",
          evidence: `${UNUSED_SUPPRESSION.id} unused: proved`,
          message,
          primary: { at, label },
          path: [],
          facts: [],
          help,
        },
      ];
      if (selector === "") {
        return report(
          "this suppression names no rule, so it silences nothing",
          "no rule follows",
          "write `cachelint-ignore <rule> -- reason`",
        );
      }
      // What it accepts shows only beside a base.
      if (rules.some(({ id, compare }) => compare && covers(selector, id))) return [];
      if (!rules.some(({ id }) => covers(selector, id))) {
        return report(
          `this suppression names the unknown rule ${selector}, so it silences nothing`,
          "unknown rule",
          unknownRule(selector, rules).message,
        );
      }
      const isPartlyRead = skipped.has(at.file.path) || this.lex(at.file).hasError;
      if (this.used.has(directive) || isPartlyRead || covers(selector, UNUSED_SUPPRESSION.id)) return [];
      return report(
        `this suppression of ${selector} silences nothing`,
        "unused",
        "remove it, or move it to the line of the finding, its source or its sink",
      );
    });
  }

  private in(file: SourceFile): readonly Directive[] {
    let directives = this.byFile.get(file);
    if (!directives) this.byFile.set(file, (directives = directivesIn(file, this.lex)));
    return directives;
  }
}
