// One execution of an entry point on a sample conversation, with the prompts that it sends or hands on.
import type { Context, Run } from "../../collector.js";
import { EffortExceeded } from "../../../machine/limits.js";
import type { Invocation } from "../../prompts/invocations.js";
import { invocationFinder } from "../../prompts/invocations.js";
import type { FunctionDef } from "../../../ir/nodes.js";
import { enter, enterUnknown } from "../../../machine/calls.js";
import { closureOf, runEntry } from "../../../machine/entries.js";
import type { CallEvent, StoreEvent } from "../../../machine/events.js";
import { splice } from "../../../machine/exact-lists.js";
import { Machine, World } from "../../../machine/machine.js";
import type { Oracle } from "../../../machine/oracle.js";
import { asList, settleNow, withSteps } from "../../../machine/oracle.js";
import type { Closure, Moment, Term, Value } from "../../../machine/values.js";
import { constant, isOp, loopsBetween, numberOf, stringOf } from "../../../machine/values.js";
import { accessOf } from "../conditions.js";
import { placeOf } from "../sites.js";
import { isGraphState } from "./graph-state.js";
import type { Plan } from "./plan.js";
import { keyOf, TEXT_LENGTH } from "./plan.js";
import type { Found } from "./reading.js";
import { promptsIn, sentWith } from "./reading.js";
import type { SampleOptions } from "./sample.js";
import { isText, MANY, roleTest, Sample, TEXT } from "./sample.js";

/** For a call off the markers' path that is handed a list or an object, and for any other. */
const STEPS = { given: 4_000, other: 150 } as const;
/** How providers say that the model has called a tool, which keeps an agent's loop going. */
const TOOL_CALLS = new Set(["tool_use", "tool_calls", "toolCalls", "tool-calls", "tool-call", "function_call"]);
/** What any Claude model's id or provider passes, as in `"claude" in model` or `provider === "anthropic"`. */
const CLAUDE = /^\W*((anthropic|claude)\W*)+$/i;

/** The markers that leave together, in the order of the prefix. */
export interface Snapshot {
  /** Undefined where the prompt is returned, left in an argument, or handed to code that is not in sight. */
  readonly request: Invocation | undefined;
  readonly moment: Moment;
  readonly markers: readonly Found[];
}

export interface Scenario extends SampleOptions {
  /** The keys of the plan's settings that only some of the markers need. */
  readonly choices: ReadonlySet<string>;
  /** Its plan is the first, which gives each marker its longest TTL. */
  readonly isFirst: boolean;
}

/** Ends a run that has sent one request often enough. */
class Finished extends Error {}

export class Witness implements Oracle {
  readonly m: Machine;
  readonly sample: Sample;
  readonly snapshots: Snapshot[] = [];
  /** When each request was sent, or each call of the entry point ended. */
  readonly rounds: number[] = [];
  /** The places of the loops in which a test that may differ from pass to pass was only guessed. */
  readonly guessedLoops = new Set<string>();
  /** The unknowns that the plan turned on. */
  readonly switches = new Set<Term>();
  private readonly outcomes = new Map<string, boolean>();
  private readonly invocations: () => readonly Invocation[];
  private readonly sent = new Map<string, number>();
  /** The calls that the run over all paths has found to be requests. */
  private readonly requests: ReadonlyMap<string, Invocation>;
  private isReading = false;

  constructor(
    private readonly context: Context,
    private readonly run: Run,
    readonly plan: Plan,
    readonly options: Scenario,
  ) {
    const names = new Set([...run.m.ran].map(({ name }) => name));
    const focus = {
      ...run.m.focus,
      follows: (name: string) => names.has(name),
      watches: (name: string) => name === "role" || name === "content",
    };
    this.m = new Machine(new World(context.program), focus, this);
    this.m.limit = this.m.ceiling = Infinity;
    this.sample = new Sample(this.m, context.libraries, options);
    this.invocations = invocationFinder(this.m, context);
    this.requests = new Map(run.invocations().flatMap((it) => (it.call ? [[placeOf(it.moment.at), it]] : [])));
  }

  /** Runs the entry point, and again with a longer conversation for as long as its markers grow in number. Gives the steps taken. */
  execute(steps: number): number {
    const { m, run } = this;
    try {
      withSteps(m, steps, () => {
        const { routine } = run.entry;
        if (routine) this.repeat(closureOf(m, routine));
        else runEntry(m, run.entry);
        for (const { closure } of m.unrun.values()) this.repeat(closure);
        if (!routine && this.snapshots.length === 0) this.readOutputs([], 0);
      });
    } catch (error) {
      if (!(error instanceof Finished || error instanceof EffortExceeded)) throw error;
    }
    return m.steps;
  }

  get isMarked(): boolean {
    return this.snapshots.some(({ markers }) => markers.length > 0);
  }

  private repeat(closure: Closure): void {
    const { m } = this;
    let args: readonly Value[] | undefined;
    for (let round = 0, most = 0; round < MANY; round++) {
      const [start, first, bound] = [m.world.time, this.snapshots.length, m.events.bindings.length];
      const result = args
        ? enter(m, closure, args, undefined, closure.fn)
        : enterUnknown(m, closure, undefined, "call");
      // `return next(messages)` may lead back here, and so be the loop.
      m.force(result);
      args ??= m.events.bindings
        .slice(bound)
        .flatMap(({ value }) => (isOp(value, "param") && value.fn === closure.fn ? value : []))
        .filter((value, place, all) => all.indexOf(value) === place);
      if (this.snapshots.length === first) {
        this.readOutputs([[m.force(result)], args], start);
        this.rounds.push(m.world.time);
      }
      const count = Math.max(0, ...this.snapshots.slice(first).map(({ markers }) => markers.length));
      if (count <= most || (closure.scope.parent === undefined && !this.goOn(start))) return;
      most = count;
      args = args.map((arg) =>
        this.isUsedUp(arg) ? m.term("param", arg.kind === "term" ? arg.key : "", [], closure.fn) : arg,
      );
    }
  }

  /** The conversations that outlive a call: those in a field or a global, and an argument that got the reply added. */
  get histories(): Term[] {
    const { m, rounds } = this;
    return [...this.sample.conversations].filter((term) => {
      const root = rootOf(term);
      if (root.op === "state" || root.op === "external" || root.cls) return true;
      const isMarked = promptsIn(m, [term]).length > 0;
      if (root.op === "param" && isMarked && isGraphState(this.context.program, this.run.module, root, term))
        return true;
      const [sentAt = Infinity] = this.sent.size > 0 ? rounds : [];
      return m.events.appends.some(({ target, moment }) => target === term.resolved && moment.time > sentAt);
    });
  }

  /** Whether markers are left in a history. Other code adds a turn to one that the call adds no question to. */
  private goOn(since: number): boolean {
    const { m } = this;
    const inMessages = (value: Value): boolean =>
      promptsIn(m, [value])
        .flat()
        .some(({ isNested }) => isNested);
    const marked = this.histories.filter(inMessages);
    for (const term of marked) {
      const { at } = term.made;
      const list = asList(m, term, at);
      const sentAt = this.rounds.find((time) => time > since) ?? Infinity;
      const hasGrown = m.events.appends.some(
        ({ target, moment: { time } }) => target === list && time > since && time < sentAt,
      );
      if (list && !hasGrown) splice(m, list, Infinity, 0, this.sample.turn(at), at);
    }
    const isStored = ({ target, value, moment }: StoreEvent): boolean =>
      moment.time > since &&
      "made" in target &&
      (target.made.frame.shared || (target.kind === "term" && !!target.cls)) &&
      inMessages(value);
    return marked.length > 0 || m.events.stores.some(isStored);
  }

  private isUsedUp(arg: Value): boolean {
    const { histories } = this;
    return [...this.sample.conversations].some((term) => rootOf(term) === arg && !histories.includes(term));
  }

  /** Where no known call sends a prompt, it is a request's body, a result, or what unseen code is handed. */
  private readOutputs(groups: readonly (readonly Value[])[], since: number): void {
    const { m } = this;
    const moment = m.now(this.run.fn ?? { file: this.run.module.file, start: 0, end: 0 });
    const handed = m.events.calls.flatMap(({ result, moment: { time } }) =>
      time > since && isOp(result, "call") && !result.resolved ? [argumentsOnChain(result)] : [],
    );
    const body = invocationFinder(m, this.context)().findLast((each) => each.moment.time > since);
    const sent = body && sentWith(m, body);
    if (body && sent?.length) return void this.snapshots.push({ request: body, moment, markers: sent });
    for (const values of [...groups, ...handed])
      for (const markers of promptsIn(m, values)) this.snapshots.push({ request: undefined, moment, markers });
  }

  onCall(call: CallEvent): void {
    if (this.isReading || this.context.libraries.requestsNamed(call.key).length === 0) return;
    this.isReading = true;
    try {
      const request = this.invocations().find((each) => each.call === call);
      // The path taken may be one on which the client is injected, and so unknown.
      const known = request ?? this.requests.get(placeOf(call.moment.at));
      if (!known) return;
      const given = [...call.args, ...(call.keywords ? [call.keywords] : [])].map((each) => settleNow(this.m, each));
      const markers = request ? sentWith(this.m, request) : (promptsIn(this.m, given)[0] ?? []);
      const count = (this.sent.get(placeOf(call.moment.at)) ?? 0) + 1;
      this.sent.set(placeOf(call.moment.at), count);
      this.snapshots.push({ request: known, moment: call.moment, markers });
      this.rounds.push(this.m.world.time);
      if (count === MANY) throw new Finished();
    } finally {
      this.isReading = false;
    }
  }

  decide(test: Value, leaning: boolean | undefined): boolean {
    if (test.kind !== "term") return true;
    const [subject, other] = test.args;
    const kind = this.sample.kindOf(test);
    const answer = roleTest(test) ?? (kind && this.sample.answer(test, kind));
    if (answer !== undefined) return answer;
    if (test.op === "is" && subject && isText(this.m, subject)) return test.key === "string";
    if (test.op === "is" && subject?.kind === "list" && this.m.program.classesNamed(test.key).length > 0) return false;
    const isComparison = test.op === "<" || test.op === "<=";
    const key = keyOf(test);
    const planned = this.plan.get(key) ?? this.plan.get(placeOf(test.made.at));
    if (planned === true && (test.op === "param" || test.op === "member")) this.switches.add(test);
    const isToolCall = TOOL_CALLS.has((test.op === "==" ? stringOf(other) : accessOf(test)?.key) ?? "");
    const isLarge = isComparison && (numberOf(other) ?? 0) >= TEXT_LENGTH;
    const isForClaude = test.args.some((arg) => CLAUDE.test(stringOf(arg) ?? ""));
    const usual =
      isToolCall || isForClaude || (leaning ?? (isComparison ? !isLarge : isOp(test, "is") && test.key !== "string"));
    const holds = this.outcomes.get(key) ?? (typeof planned === "boolean" ? planned : usual);
    // Any number of elements can be long.
    const isLong = isLarge && !holds && isLength(subject);
    if (!isLong && (isComparison || test.op === "call" || test.args.some((arg) => numberOf(arg) !== undefined)))
      for (const loop of loopsBetween(test.made.loop, undefined)) this.guessedLoops.add(placeOf(loop.at));
    // The interpreter's own choices among values all have one key.
    if (test.op !== "unknown" || test.key !== "") this.outcomes.set(key, holds);
    if (holds && subject?.kind === "term" && !subject.resolved) {
      if (test.op === "==" && other?.kind === "constant") subject.resolved = other;
      if (test.op === "is" && test.key === "string") subject.resolved = constant(TEXT, subject.made.at);
    }
    return holds;
  }

  valueOf(term: Term): Value | undefined {
    if (numberOf(term.usual) !== undefined) return term.usual;
    const planned = ["param", "member", "state"].includes(term.op) ? this.plan.get(keyOf(term)) : undefined;
    return planned === "long" ? constant(TEXT, term.made.at) : typeof planned === "object" ? planned : undefined;
  }

  elementsOf(term: Term): readonly Value[] {
    return this.sample.elementsOf(term);
  }

  stepsFor(fn: FunctionDef, args: readonly Value[]): number {
    if (this.run.m.ran.has(fn) || fn.name === "") return Infinity;
    return args.some(({ kind }) => kind === "list" || kind === "object") ? STEPS.given : STEPS.other;
  }
}

/** `len(a) + len(b)`, `text.length / 4`: a number that grows with some lengths, and depends on nothing else. */
function isLength(value: Value | undefined, depth = 4): boolean {
  if (value?.kind !== "term" || depth === 0) return false;
  const [left, right] = value.args;
  if (value.op === "/" || value.op === "//") return isLength(left, depth - 1) && numberOf(right) !== undefined;
  if (value.op === "+") return value.args.every((arg) => numberOf(arg) !== undefined || isLength(arg, depth - 1));
  return value.op === "len";
}

/** The argument, field or global that an unknown lies in. A deep copy lies in nothing. */
function rootOf(term: Term): Term {
  const [base] = term.args;
  const isPart = term.op === "member" || term.op === "index" || (term.op === "copy" && term.key !== "deep");
  return isPart && base?.kind === "term" ? rootOf(base) : term;
}

/** For `model.bindTools(tools).invoke(messages)`, both lists. */
function argumentsOnChain({ args, keywords, receiver }: Term): Value[] {
  return [...(isOp(receiver, "call") ? argumentsOnChain(receiver) : []), ...args, ...(keywords ? [keywords] : [])];
}
