// Finds the gates of a program: runs each function in which a switch depends on a model's name, nearest the marker first.
import type { Context } from "../collector.js";
import type { Span } from "../../files/source.js";
import { contains } from "../../flow/control.js";
import { stringIn } from "../../ir/access.js";
import { attemptAt, entriesAt, type Entry } from "../../machine/entries.js";
import { memo } from "../../program/memo.js";
import type { Candidate, Catalogue } from "./catalogue.js";
import { runSwitches, type Way } from "./controls.js";
import { type Gate, gateOf } from "./gate.js";
import { Mentions } from "./mentions.js";
import { type Literal, modelTestsIn, type ModelTests } from "./model-tests.js";
import { keyOf } from "./places.js";
import { type ProviderGate, providerGateOf, VENDOR } from "./providers.js";
import { type ModelRow, Rows } from "./rows.js";
import { Losses } from "./losses.js";
import { type Circuit, Switches } from "./switches.js";
import { waysApart } from "./trials.js";
import type { MarkerWrite } from "./writes.js";

export class GateSearch {
  readonly gates: Gate[] = [];
  readonly providerGates: ProviderGate[] = [];
  readonly modelRows: readonly ModelRow[];
  /** The literals that some run has seen in a test on the model, and the circuit that it ran. */
  readonly tested = new Map<string, Literal & { readonly circuit: Circuit }>();
  private readonly switches: Switches;
  private readonly mentions: Mentions;
  private readonly rows: Rows;
  private readonly losses: Losses;
  private candidates: readonly Candidate[] | undefined;

  constructor(
    private readonly context: Context,
    private readonly catalogue: Catalogue,
    private readonly writes: readonly MarkerWrite[],
  ) {
    const { program, libraries, table } = context;
    this.switches = new Switches(program.facts, libraries, writes);
    this.rows = new Rows(program.facts, table, catalogue);
    const isWanted = (text: string, at: Span): boolean =>
      VENDOR.test(text) || (catalogue.namesModel(text) && (catalogue.isPattern(text) || !this.rows.isId(at)));
    this.mentions = new Mentions(program, isWanted, this.switches);
    this.losses = new Losses(program.facts.symbols, this.switches, this.mentions);
    this.modelRows = this.rows.around([...this.switches.cells.values()]);
    for (const circuit of this.switches.circuits.values()) {
      const entries = new Map<object, Entry>();
      for (const { node } of circuit.filter((each) => this.mentions.of(each).length > 0)) {
        const module = program.module(node.file.path);
        const [entry] = module ? entriesAt(program, module, [node.start]) : [];
        if (entry) memo(entries, entry.routine ?? entry.statements[0] ?? entry, () => entry);
      }
      for (const entry of entries.values()) attemptAt(program, entry, () => this.run(entry, circuit));
    }
  }

  private run(entry: Entry, circuit: Circuit): void {
    const { context, catalogue } = this;
    const run = runSwitches(context, entry, circuit);
    const inside = circuit.filter(({ node }) => entry.routine && contains(entry.routine.fn, node));
    const own = [...new Set([...inside, ...run.ways.map(({ by }) => by)].flatMap((each) => this.mentions.of(each)))];
    const written = own.flatMap(({ root, literals }) => literals.filter((literal) => contains(root, literal)));
    // Equal tests share one term, so a condition's literal may have the place of an earlier test or of a table's key.
    const asWritten = (literal: Literal): Literal => ({
      ...literal,
      at: written.find((node) => stringIn(node) === literal.text) ?? literal.at,
    });
    const testsOf = (ways: readonly Way[]): ModelTests => {
      const values = ways.flatMap(({ conditions, reach, value }) => [
        ...[...conditions, ...reach].map(({ test }) => test),
        value,
      ]);
      const found = modelTestsIn(
        run.m,
        values,
        catalogue.namesModel,
        (name) => this.switches.flags.has(name) || own.some(({ names }) => names.has(name)),
      );
      const tests = found.tests.map(({ term, literals }) => ({ term, literals: literals.map(asWritten) }));
      return { ...found, tests };
    };
    const tests = testsOf(run.ways);
    this.candidates ??= catalogue.candidates();
    const provider = providerGateOf(context, run, tests, this.candidates, this.writes);
    if (provider && !this.providerGates.some(({ at }) => keyOf(at) === keyOf(provider.at)))
      this.providerGates.push(provider);

    const apart = waysApart(run.m, run.ways, tests);
    const rivals = run.ways.filter((way) => !apart.includes(way));
    for (const [ways, isTtl] of [
      [rivals, false],
      [run.longTtl, true],
    ] as const) {
      const found = isTtl ? testsOf(ways) : tests;
      const literals = found.tests.flatMap((test) => test.literals).filter(({ text }) => catalogue.namesModel(text));
      // A run nearer the marker has seen these tests together with all else that can turn it on.
      const isJudged = literals.every(({ at }) => (this.tested.get(keyOf(at))?.circuit ?? circuit) !== circuit);
      const isRegistry = literals.every(({ at, text }) => this.rows.isId(at) && !catalogue.isPattern(text));
      if (!found.isLoose) for (const each of literals) memo(this.tested, keyOf(each.at), () => ({ ...each, circuit }));
      const bench = { run, tests: found, table: context.table, catalogue, candidates: this.candidates };
      const gate = isJudged || isRegistry ? undefined : gateOf(bench, ways);
      const isOpen = gate && !isTtl && !gate.by.removes && gate.doubts.length === 0;
      if (gate)
        this.add({
          ...gate,
          isTtl,
          doubts: isOpen ? this.losses.doubtsAbout(gate.by, entry.routine?.fn, apart) : gate.doubts,
        });
    }
  }

  /** Of the runs that see one gate, the first with the fewest doubts counts. */
  private add(gate: Gate): void {
    const index = this.gates.findIndex(({ at }) => keyOf(at) === keyOf(gate.at));
    const earlier = this.gates[index];
    if (!earlier) this.gates.push(gate);
    else if (earlier.doubts.some(({ link }) => link === "source") && gate.doubts.length === 0) this.gates[index] = gate;
  }
}
