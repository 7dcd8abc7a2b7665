import { positionOf } from "../files/positions.js";
import { ask, askAt, spells } from "../files/search.js";
import type { Project, Skip, SourceFile, Span } from "../files/source.js";
import type { Frontends, Problem } from "../frontends/index.js";
import { type Dialect, lowerTemplate, type Template } from "../frontends/templates/index.js";
import { isProse } from "../ir/access.js";
import type { ClassDef, ExprOf, FunctionDef, Module, Primitive } from "../ir/nodes.js";
import { Answers, sameData, sameItems } from "./answers.js";
import { Definitions } from "./definitions.js";
import { isMemoryShort, OUT_OF_MEMORY } from "./effort.js";
import type { Facts } from "./facts.js";
import { KeptFacts } from "./kept-facts.js";
import { Layout } from "./layout.js";
import { memo } from "./memo.js";
import { type DeclaredClass, outlineOf, type Routine, routineAt } from "./outline.js";
import type { Call } from "./symbol-table.js";
import { withFiles } from "./view.js";
import { matchesAround, WordIndex } from "./word-index.js";

export type { DeclaredClass, Dialect, Routine, Template };

const routinesOf = (module: Module): readonly Routine[] => outlineOf(module).routines;

/**
 * A project as code. Everything is computed on demand and kept, and no answer depends on earlier questions. Each
 * question is noted in `answers`, so that whoever keeps a result there learns when an edit has outdated it.
 */
export class Program {
  readonly answers = new Answers<Skip>();
  readonly project: Project;
  private readonly definitions: Definitions;
  private layout: Layout;
  private words: WordIndex;
  private readonly keptFacts: KeptFacts;

  private readonly remembered = new Map<string, (key: void) => unknown>();
  private readonly rememberedIn = new WeakMap<SourceFile, Map<string, (key: void) => unknown>>();
  private readonly templates = new WeakMap<SourceFile, Map<string, (key: void) => Template>>();
  private readonly currentLayout = this.answers.input<void, Layout>(() => this.layout);
  private readonly mentions = this.answers.input((word: string) => this.words.filesMentioning(word), sameItems);
  private readonly isSource = this.answers.input((path: string) => this.layout.isSource(path));
  private readonly modules = this.answers.derived((path: string) => this.parse(path));
  private readonly offers = this.byPath((path, name) => {
    const file = this.project.read(path);
    return [file?.language === "python" ? "import *" : "export *", name].some((it) => file && spells(file, it));
  });
  private readonly prose = this.answers.inputAbout((literal: ExprOf<"literal">) =>
    literal.file.witness!.latest(literal),
  );
  private readonly imports = this.fromLayout("resolveImport");
  private readonly assets = this.fromLayout("resolveAsset");
  private readonly versions = this.fromLayout("libraryVersion");
  private readonly libraryFolders = this.fromLayout("libraryFolder");

  constructor(
    private readonly files: Project,
    private readonly frontends: Frontends,
    /** In an editor: the files as they are now, where `files` holds some edits back. */
    private readonly latest: Project = files,
  ) {
    this.keptFacts = this.keepFacts();
    this.layout = new Layout(latest);
    this.words = new WordIndex(latest);
    this.project = withFiles(files, {
      sources: this.answers.input<void, readonly string[]>(() => files.sources),
      assets: this.answers.input<void, readonly string[]>(() => files.assets),
      read: this.answers.input((path: string) => files.read(path)),
      skip: (skip) => {
        this.answers.note(skip);
        files.skip(skip);
      },
    });
    this.definitions = new Definitions(this.answers, {
      read: (path) => this.project.read(path),
      module: (path) => this.module(path),
      filesMentioning: (word) => this.filesMentioning(word),
    });
  }

  /** The program for one scan. A demo that stands apart from the product is a program of its own. */
  static forTargets(files: Project, frontends: Frontends): Program {
    const whole = new Program(files, frontends);
    whole.answers.isFinal = true;
    const apart = whole.facts.auxiliary.namedApart();
    if (!apart || apart.length === files.sources.length) return whole;
    const part = withFiles(files, {
      sources: () => apart,
      assets: () => files.assets,
      read: (path) => files.read(path),
    });
    const program = new Program(part, frontends);
    program.answers.isFinal = true;
    return program;
  }

  /** To be called when the project has changed. A file or a list of paths counts as changed if it is a new object. */
  refresh(): void {
    if (!this.layout.holds) {
      this.layout = new Layout(this.latest);
      this.keptFacts.forget();
    }
    const edited = this.words.follow();
    if (!edited) {
      this.words = new WordIndex(this.latest);
      this.keptFacts.forget();
    }
    this.answers.revise();
    this.keptFacts.refresh(edited ?? []);
  }

  /**
   * Keeps a result that is drawn from this program until an edit outdates it. One key means one computation. The result
   * is plain data with no cycle: where it comes out equal after an edit, the runs that used it are kept. The first
   * `compute` is the one that is run again, so it must hold no node.
   */
  remember<Value>(key: string, compute: () => Value): Value {
    return memo(this.remembered, key, () => this.answers.derived<void, unknown>(compute, sameData))() as Value;
  }

  /** The same for one place. `compute` may hold nodes of that file, since it goes when the file is edited. */
  rememberAt<Value>({ file, start, end }: Span, key: string, compute: () => Value): Value {
    const known = memo(this.rememberedIn, file, () => new Map<string, (key: void) => unknown>());
    return memo(known, `${start} ${end} ${key}`, () =>
      this.answers.derived<void, unknown>(compute, sameData),
    )() as Value;
  }

  /** Parses on first use. A syntax error is recorded as a skip, and what could be read is still returned. */
  module(path: string): Module | undefined {
    return this.modules(path);
  }

  /**
   * The source file that a specifier names. A Python namespace package has no file, so for `from a import b` and
   * `a.b`, ask for `a.b` even where `a` is undefined.
   */
  resolveImport(fromPath: string, specifier: string): string | undefined {
    return this.imports(fromPath, specifier);
  }

  /** What a literal holds, for a run. An edit to its prose then repeats only the runs that came to it. */
  valueOf(literal: ExprOf<"literal">): Primitive {
    const { witness } = literal.file;
    if (!witness) return literal.value;
    const value = witness.latest(literal);
    return isProse(value) ? this.prose(literal) : value;
  }

  /** Whether a file spells a name, or passes on all that another file has. Few edits change that. */
  mayOffer(path: string, name: string): boolean {
    return this.offers(path, name);
  }

  /** The sources that hold this whole word, parsed or not, sorted. */
  filesMentioning(identifier: string): readonly string[] {
    return this.mentions(identifier);
  }

  /** Every function that no other function encloses, in source order: callbacks and object members too. */
  routines(module: Module): readonly Routine[] {
    return ask(module, routinesOf);
  }

  routineAt(module: Module, offset: number): Routine | undefined {
    return askAt({ file: module.file, start: offset, end: offset }, routineAt, module);
  }

  routinesNamed(name: string): readonly Routine[] {
    return this.definitions.routinesNamed(name);
  }

  classesNamed(name: string): readonly DeclaredClass[] {
    return this.definitions.classesNamed(name);
  }

  /**
   * The facts about the whole program. An edit to any file that they looked at replaces them all, and outdates whoever
   * asked. So a run asks through `remember`, or through the three questions below, and is kept if its answer holds.
   */
  get facts(): Facts {
    return this.keptFacts.current();
  }

  /** The project's functions that a call may run. */
  readonly targetsOf = this.answers.about((call: Call) => this.facts.targetsOf(call), sameItems);

  /** The calls that may run a function. */
  readonly callersOf = this.answers.about((fn: FunctionDef) => this.facts.callersOf(fn), sameItems);

  /** The classes that extend or implement this one, at any depth. */
  readonly descendantsOf = this.answers.about((cls: ClassDef) => {
    const { types } = this.facts;
    return types.descendants(types.instanceOf(cls));
  }, sameItems);

  /** A template or prompt file, from a path as code spells it. Undefined where several fit equally well. */
  resolveAsset(fromPath: string, reference: string): SourceFile | undefined {
    const path = this.assets(fromPath, reference);
    return path === undefined ? undefined : this.project.read(path);
  }

  /** The version of an npm or PyPI package that a file runs with at the least, as `major.minor.patch`. */
  libraryVersion(fromPath: string, packageName: string): string | undefined {
    return this.versions(fromPath, packageName);
  }

  /** The folder of the published npm library that a file is part of. */
  libraryFolder(path: string): string | undefined {
    return this.libraryFolders(path, "");
  }

  /** The template in a range of a file, or in `text` where a literal or a YAML value holds it. */
  template(source: Span & { readonly text?: string | undefined }, dialect?: Dialect): Template {
    const key = [source.start, source.end, dialect, source.text].join("\0");
    const lower = (): Template => {
      const template = lowerTemplate(source, dialect, (fromPath, reference) => this.resolveAsset(fromPath, reference));
      const { limit } = template;
      if (limit) this.skipAt(limit.at.file, { reason: limit.reason, offset: limit.at.start });
      return template;
    };
    const templates = memo(this.templates, source.file, () => new Map<string, (key: void) => Template>());
    return memo(templates, key, () => this.answers.derived<void, Template>(lower))();
  }

  private keepFacts(): KeptFacts {
    return new KeptFacts(this.answers, {
      project: this.files,
      read: (path) => this.project.read(path),
      matches: (path, word, pattern, reach) => {
        const file = this.latest.read(path);
        return file !== undefined && matchesAround(file.text, word, pattern, reach);
      },
      module: (path) => this.module(path),
      filesMentioning: (word) => this.words.filesMentioning(word),
      routinesNamed: (name) => this.routinesNamed(name),
      resolveImport: (fromPath, specifier) => this.resolveImport(fromPath, specifier),
      isInternal: (path) => this.layout.isInternal(path),
    });
  }

  private parse(path: string): Module | undefined {
    const file = this.isSource(path) ? this.project.read(path) : undefined;
    if (!file) return undefined;
    if (isMemoryShort("parsing")) return void this.project.skip({ path, reason: OUT_OF_MEMORY });
    const record = (problem: Problem): void => this.skipAt(file, problem);
    const { module, problem } = this.frontends.parse(file, record);
    if (problem) record(problem);
    return module;
  }

  private skipAt(file: SourceFile, { reason, offset }: Problem): void {
    const { line, cell } = positionOf(file, offset);
    this.project.skip({ path: file.path, line, reason: cell === undefined ? reason : `cell ${cell}: ${reason}` });
  }

  /** A new layout outdates only the answers that it changes. */
  private fromLayout(
    question: "resolveImport" | "resolveAsset" | "libraryVersion" | "libraryFolder",
  ): (fromPath: string, name: string) => string | undefined {
    return this.byPath((fromPath, name) => this.currentLayout()[question](fromPath, name));
  }

  private byPath<Value>(compute: (path: string, name: string) => Value): (path: string, name: string) => Value {
    const questions = new Map<string, (name: string) => Value>();
    return (path, name) => memo(questions, path, () => this.answers.derived((it: string) => compute(path, it)))(name);
  }
}
