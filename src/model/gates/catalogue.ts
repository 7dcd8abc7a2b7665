import type { Model, Table } from "../../capabilities/table.js";
import type { SourceFile, Span } from "../../files/source.js";
import type { Context } from "../../analysis/collector.js";
import { anyName } from "../../analysis/collector.js";
import { seedOffsets } from "../../machine/entries.js";
import type { Names } from "./names.js";
import { wordsOf } from "./names.js";
import { usesRouter, WORLDWIDE } from "./routes.js";
import type { Candidate, Mention } from "./site.js";

const ID_CHARACTERS = /[\w./:@-]/;
const LONGEST_ID = 120;
/** How far below its id a row's fields are looked for. */
const ROW_LENGTH = 600;
const SELECTION =
  /(model(_?(id|name))?["']?\s*(:\s*\w+\s*)?(:|(?<![=!])=|,|\?\?|\|\||\)\s*or)|default\w*\s*=|\b(id|value|name)["']?\s*[:=])\s*["'`]$/i;
const REGION_HANDLING = /["'(|]apac\.?["')|]|["']us\.["']|\bus\|eu\b|base_?model_?id/i;
const NOT_TEXT = /embed|tts|audio|speech|transcri|image|realtime|live|ocr|moderation|rerank/i;
const NONE: readonly never[] = [];
const RANK = { names: 0, selects: 1, claims: 2 } as const;

/** The ids that gates are run on: the table's, in each platform's spelling, and the project's own. */
export class Catalogue {
  /** Matches text that names a family of models which take markers, or one of its lines: `claude`, `sonnet`. */
  readonly family: RegExp;
  private readonly table: Table;
  private readonly models: readonly Model[];
  /** Source for a pattern that finds those names in code. */
  readonly words: string;
  private readonly familyNames: RegExp;
  private readonly lines: ReadonlySet<string>;
  /** For each family of models, the newest major version in the table. */
  private readonly generations = new Map<string, number>();
  private listed: ReadonlyMap<string, readonly Candidate[]> | undefined;

  constructor(
    private readonly context: Context,
    private readonly names: Names,
  ) {
    this.table = context.table;
    const known = this.table.allModels();
    this.models = known.filter(({ caching }) => caching?.value === "markers");
    const firstWord = ({ id }: Model): string => /[a-z]+/.exec(id.toLowerCase())?.[0] ?? id;
    const families = this.models.map(firstWord);
    this.familyNames = new RegExp(anyName(families), "g");
    this.lines = new Set(this.models.filter(({ vendor }) => vendor === "anthropic").map(lineOf));
    this.words = anyName([...families, ...this.lines]);
    this.family = new RegExp(`(?<![a-z])(${anyName([...families, ...this.lines])})(?![a-z])`, "i");
    // The table has a model or two of some families only to say that they do not cache.
    for (const { id } of known.filter(({ caching }) => caching?.value !== "none")) {
      const [family, major] = generationOf(id);
      this.generations.set(family, Math.max(major, this.generations.get(family) ?? 0));
    }
  }

  /** Tests that name no version or line treat all models of a vendor alike, so then one for each spelling will do. */
  candidates(literals: readonly string[]): readonly Candidate[] {
    const all = this.context.program.remember("candidates for gates", () => this.gather());
    if (literals.some((text) => this.tellsModelsApart(text))) return all;
    const kinds = new Set<string>();
    return all.filter(({ spelling, model, style, route, mention }) => {
      const kind = `${style} ${route} ${model?.vendor} ${spelling.startsWith(WORLDWIDE)}`;
      return mention !== undefined || (!kinds.has(kind) && kinds.add(kind));
    });
  }

  /** It names a model that takes markers, or one on a platform where others do. */
  namesModel(text: string): boolean {
    return this.family.test(text) || (/\w\.\w.*\d/.test(text) && this.table.identify(text)?.caching?.value === "none");
  }

  namesVendor(text: string): boolean {
    return this.models.some(({ vendor }) => text.includes(vendor));
  }

  /** The models that take markers, but none among the tools. */
  withoutTools(): Model[] {
    return this.models.filter(({ sections }) => sections?.value.includes("tools") === false);
  }

  /** The platforms that serve Claude, other than its vendor's own. */
  resellers(): string[] {
    const served = this.models.filter(({ vendor, platform }) => vendor === "anthropic" && platform !== vendor);
    return [...new Set(served.map(({ platform }) => platform))];
  }

  /** The project sends through a library that picks the platform by the id's prefix, and speaks of this platform. */
  routesTo(platform: string): boolean {
    return usesRouter(this.context) && this.context.program.filesMentioning(platform).length > 0;
  }

  /** Some code spells a region prefix by itself, and so may take it off an id. */
  handlesRegions(): boolean {
    const { program } = this.context;
    return program.remember("region prefixes in use", () =>
      program.project.sources.some((path) => REGION_HANDLING.test(program.project.read(path)?.text ?? "")),
    );
  }

  /** It stands for several models and is the id of none: `claude-sonnet-4`, `claude-3*`. */
  isPattern(text: string): boolean {
    if (!this.family.test(text) || this.fromTable().has(text)) return false;
    const covered = this.models.filter(({ ids }) => ids.some((id) => id.includes(text)));
    return /[*(|[]/.test(text) || new Set(covered.map(({ id }) => id)).size > 1;
  }

  /** A version, a line, or a piece of an id with a number in it, such as `-4-`. */
  tellsModelsApart(text: string): boolean {
    if (wordsOf(text).some((word) => this.lines.has(word))) return true;
    return this.family.test(text) ? /\d/.test(text) : /^[^a-z]*[3-9][^a-z]*$/i.test(text);
  }

  /** What an id in the code may mean: one candidate for each platform that spells a model so. */
  meanings(spelling: string, mention?: Mention): Candidate[] {
    const listed = this.fromTable().get(spelling);
    if (listed) return listed.map((each) => ({ ...each, mention }));
    const model = this.table.identify(spelling) ?? this.resembling(spelling);
    return [{ spelling, model, style: this.shapeOf(spelling), route: "", mention }];
  }

  /** It is written like a text model of a known family's newest generation, yet is not in the table, even in part. */
  isUnknown(id: string): boolean {
    const [family, major] = generationOf(id);
    if (major === 0 || major < (this.generations.get(family) ?? Infinity) || NOT_TEXT.test(id)) return false;
    if (this.table.identify(id) || this.resembling(id)) return false;
    const name = id.slice(id.lastIndexOf("/") + 1).toLowerCase();
    return !this.table.allModels().some(({ ids }) => ids.some((each) => each.toLowerCase().includes(name)));
  }

  /** The platform that a path or a name speaks of, other than a vendor's own. */
  platformIn(text: string): string | undefined {
    const letters = wordsOf(text).join("");
    return this.models.find(({ platform, vendor }) => platform !== vendor && letters.includes(platform))?.platform;
  }

  /** For each id that the project spells, its most telling mention. */
  mentions(): ReadonlyMap<string, Required<Mention>> {
    const { program } = this.context;
    return program.remember("mentions of models", () => {
      const best = new Map<string, Required<Mention>>();
      for (const path of program.project.sources) {
        for (const mention of program.remember(`mentions of models in ${path}`, () => this.mentionsIn(path))) {
          const { file, start, end } = mention.at;
          const spelling = file.text.slice(start + 1, end - 1);
          const earlier = best.get(spelling);
          if (!earlier || RANK[mention.role] > RANK[earlier.role]) best.set(spelling, mention);
        }
      }
      return best;
    });
  }

  private mentionsIn(path: string): readonly Required<Mention>[] {
    const file = this.context.program.project.read(path);
    const literals = file ? literalsAround(file, seedOffsets(file, [this.familyNames])) : [];
    return literals.length > 0
      ? literals.map((at, index) => ({ at, role: this.roleOf(at, literals[index + 1]) }))
      : NONE;
  }

  private gather(): Candidate[] {
    // As text and with no positions, so that an edit which only moves an id outdates no run.
    const roles = this.context.program.remember("roles of models", () =>
      JSON.stringify([...this.mentions()].map(([spelling, { role }]) => [spelling, { role }])),
    );
    const mentions = new Map(JSON.parse(roles) as [string, Mention][]);
    const own = [...mentions]
      .flatMap(([spelling, mention]) => this.meanings(spelling, mention))
      .filter(({ model, mention }) => (model ? model.caching?.value === "markers" : mention?.role === "claims"));
    // One region stands for the others, unless the project spells them.
    const regions = this.table
      .platforms()
      .flatMap((platform) => platform.regions.slice(1).filter((region) => region !== WORLDWIDE));
    const isExtra = (spelling: string): boolean =>
      mentions.has(spelling) ||
      spelling.includes(`/${WORLDWIDE}`) ||
      regions.some((region) => spelling.startsWith(region) || spelling.includes(`/${region}`));
    return [...own, ...[...this.fromTable()].flatMap(([spelling, listed]) => (isExtra(spelling) ? [] : listed))];
  }

  private roleOf({ file: { text }, start, end }: Span, next: Span | undefined): Mention["role"] {
    const row = text.slice(end, Math.min(next?.start ?? Infinity, end + ROW_LENGTH));
    const fields = /^\s*:\s*\{([^{}]*)/.exec(row)?.[1] ?? "";
    for (const [, flag = ""] of fields.matchAll(/(\w+)["']?\s*:\s*[tT]rue/g)) {
      if (this.names.saysSupport(flag)) return "claims";
    }
    return SELECTION.test(text.slice(Math.max(0, start - 60), start + 1)) ? "selects" : "names";
  }

  private fromTable(): ReadonlyMap<string, readonly Candidate[]> {
    if (this.listed) return this.listed;
    const listed = new Map<string, Candidate[]>();
    for (const model of this.models) {
      const { prefixes = [], regions = [] } = this.table.platform(model.platform) ?? {};
      for (const prefix of ["", ...prefixes.slice(0, 1)]) {
        for (const region of ["", ...regions]) {
          const route = prefix + (region && "<region>");
          for (const spelling of model.ids.map((id) => prefix + region + id)) {
            const candidate = { spelling, model, style: model.platform, route, mention: undefined };
            const others = listed.get(spelling) ?? [];
            // Snapshots that share a name are listed newest first.
            if (!others.some((other) => other.style === candidate.style && other.model?.alive))
              listed.set(spelling, [...others, candidate]);
          }
        }
      }
    }
    return (this.listed = listed);
  }

  /** A project's own name for a model has its line and version, in any order: `claude-v4.5-opus`. */
  private resembling(spelling: string): Model | undefined {
    const gist = this.gistOf(spelling);
    return gist === undefined ? undefined : this.models.find(({ id }) => this.gistOf(id) === gist);
  }

  private gistOf(spelling: string): string | undefined {
    const line = wordsOf(spelling).find((word) => this.lines.has(word));
    const version = /(?<!\d)\d(?!\d)([._-]\d(?!\d))?/.exec(spelling)?.[0];
    return line && version && `${line} ${version.replace(/\D/, ".").replace(/\.0$/, "")}`;
  }

  shapeOf(spelling: string): string {
    return spelling.replace(/\d+([._-]\d+)*/g, "#").replace(/[a-z]+/g, (word) => (this.lines.has(word) ? "*" : word));
  }
}

/** The family and major version in a whole id: `us.anthropic.claude-opus-5-1` is `claude` 5. */
function generationOf(id: string): [family: string, major: number] {
  const name = id.slice(id.lastIndexOf("/") + 1).replace(/^([a-z-]+\.(?=[a-z]))+/i, "");
  const [, family = "", major = "0"] = /^([a-z]+)(?:-[a-z]+)*-?(\d)(?![\db])(?:[\w.:@-]*\w)?$/i.exec(name) ?? [];
  return [family.toLowerCase(), Number(major)];
}

/** The series within a family that a model continues: `sonnet` for every Claude Sonnet. */
export function lineOf({ id }: Model): string {
  return wordsOf(id)[1] ?? "";
}

/** The string literals, each a bare id with its quotes, that hold these offsets. */
export function literalsAround(file: SourceFile, offsets: readonly number[]): Span[] {
  const { text } = file;
  const found: Span[] = [];
  for (const offset of offsets) {
    let [start, end] = [offset, offset];
    while (offset - start < LONGEST_ID && ID_CHARACTERS.test(text.charAt(start))) start--;
    while (end - offset < LONGEST_ID && ID_CHARACTERS.test(text.charAt(end))) end++;
    const isLiteral = /["'`]/.test(text.charAt(start)) && text[start] === text[end];
    if (isLiteral && found.at(-1)?.start !== start) found.push({ file, start, end: end + 1 });
  }
  return found;
}
