import type { Section, Surface } from "../../capabilities/table.js";
import { cite } from "../../capabilities/table.js";
import { turnConventions } from "../../capabilities/turns.js";
import type { Span } from "../../files/source.js";
import type { CitedFact, Doubt, Link, Step } from "../../findings/finding.js";
import { USUAL_MINIMUM } from "../../model/prompts/breaks.js";
import type { Request, Target } from "../../model/prompts/request.js";
import type { Sites } from "../sites.js";
import type { Outlet } from "./conversation.js";

/** What the requests of an outlet would get from the cache if nothing changed between them. */
export interface Stake {
  /** `no`: the model caches only where asked, and is not asked. `unlikely`: it is asked, but not visibly here. */
  readonly cachesHistory: "yes" | "unlikely" | "no";
  /** The same for the tools and the system prompt. */
  readonly cachesPrefix: "yes" | "unlikely" | "no";
  /** A marker covers the history, so each miss also pays for a write. */
  readonly isMarked: boolean;
  readonly fixedTokens: number;
  /** An example, or a script's one short task: no input and no history comes from outside. */
  readonly isToy: boolean;
}

const EXAMPLES = /(^|\/)(examples?|samples?)\//;

export function isSamePlace(one: Span | undefined, other: Span | undefined): boolean {
  return one !== undefined && one.file === other?.file && one.start === other.start;
}

export function isOptIn(target: Target | undefined): boolean {
  if (!target) return false;
  return target.models.length > 0
    ? target.models.every(({ caching }) => caching?.value === "markers")
    : target.surface?.mode?.value === "opt-in";
}

/** Whether the models are those of OpenAI that write an entry at the end of the prompt, and take explicit breakpoints. */
export function hasBreakpoints(target: Target | undefined): boolean {
  const models = target?.models ?? [];
  return models.length > 0 && models.every(({ caching, vendor }) => caching?.value === "both" && vendor === "openai");
}

export function hasToolRole(target: Target | undefined): boolean {
  return target !== undefined && turnConventions().withToolRole.includes(target.format ?? target.library);
}

export function minimumOf({ models }: Target): number {
  return models.length > 0 ? Math.min(...models.map(({ minimum }) => minimum?.value ?? USUAL_MINIMUM)) : USUAL_MINIMUM;
}

export function stakeOf({ requests, turns }: Sites, outlet: Outlet | undefined): Stake {
  const own = requests.filter(
    ({ at, kind }) => (kind === "call" || kind === "body") && isSamePlace(at, outlet?.request),
  );
  const marks = (sections: readonly Section[]): boolean =>
    own.some(
      ({ automaticMarker, parts }) =>
        automaticMarker !== undefined ||
        parts.some(({ kind, section }) => kind === "marker" && sections.includes(section)),
    ) || turns.sendings.some((each) => each.marksEachStep && isSamePlace(each.outlet.request, outlet?.request));
  const fixedTokens = Math.round(
    Math.max(0, ...own.map(({ parts }) => parts.reduce((sum, { tokens }) => sum + tokens, 0))),
  );
  const target = outlet?.target;
  const isUncached = target?.isModelFixed && target.models.every(({ caching }) => caching?.value === "none");
  // Where the request is not known, the project's other requests tell which providers it may go to.
  const known = requests.filter(({ kind }) => kind === "call");
  const needsMarker = target ? isOptIn(target) : known.length > 0 && known.every((each) => isOptIn(each.target));
  const caches = (isMarked: boolean): Stake["cachesHistory"] => {
    if (isUncached) return "no";
    if (isMarked || !needsMarker) return "yes";
    return !turns.usesMarkers ? "no" : target ? "unlikely" : "yes";
  };
  const isShortScript = ({ recurs, parts }: Request): boolean =>
    !recurs || parts.every(({ kind }) => kind === "text" || kind === "marker");
  return {
    cachesHistory: caches(marks(["messages"])),
    cachesPrefix: caches(marks(["tools", "system", "messages"])),
    isMarked: marks(["messages"]),
    fixedTokens,
    isToy:
      fixedTokens < USUAL_MINIMUM &&
      (EXAMPLES.test(outlet?.at.file.path ?? "") ||
        (own.length > 0 &&
          own.every(
            (each) =>
              isShortScript(each) &&
              !each.parts.some(({ kind }) => kind === "history") &&
              each.parts.some(({ section }) => section === "messages"),
          ))),
  };
}

export function assumed(link: Link, at: Span, text: string): Doubt {
  return { link, strength: "assumed", at, text };
}

export function named(link: Link, at: Span, text: string): Doubt {
  return { link, strength: "named", at, text };
}

/** What is not known about where an outlet's requests go, and whether they are cached there. */
export function sinkDoubts({ kind, at }: Outlet, caches: Stake["cachesHistory"]): Doubt[] {
  if (kind === "wrapper") return [named("sink", at, "only its name says that this call sends a request")];
  return caches === "yes" ? [] : [assumed("loss", at, "this provider needs a marker, and none is seen here")];
}

export function stepTo(outlet: Outlet | undefined): Step[] {
  if (!outlet) return [];
  return [
    {
      at: outlet.at,
      label: outlet.kind === "hook" ? "this hook runs before the model is called" : "sent here on each turn",
    },
  ];
}

/** What a read saves for the outlet's model, or else how its surface caches. */
export function savingFacts(target: Target | undefined): CitedFact[] {
  const fact = target?.models[0]?.read ?? target?.surface?.mode;
  return fact ? [cite(fact)] : [];
}

/** What the table says a change to a parameter loses. */
export function lossOn(target: Target | undefined, parameter: string): ReturnType<Surface["changes"]["get"]> {
  return target?.models[0]?.changes.get(parameter) ?? target?.surface?.changes.get(parameter);
}
