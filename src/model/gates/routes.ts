import { loadGateWords } from "../../capabilities/gate-words.js";
import type { Context, Run } from "../../analysis/collector.js";
import { leaves } from "../../machine/cases.js";
import type { Invocation } from "../prompts/invocations.js";
import type { Catalogue } from "./catalogue.js";
import type { ModelTests } from "./model-tests.js";
import type { Candidate } from "./site.js";
import type { Trial } from "./trials.js";

/** The one region prefix that serves everywhere. A gate that knows prefixes but not this one is out of date. */
export const WORLDWIDE = "global.";

const ROUTERS = loadGateWords().routers;

/** Some code imports a library that picks the platform by the prefix of the model's id. */
export function usesRouter({ program }: Context): boolean {
  return program.remember("a router is imported", () =>
    ROUTERS.map((name) => name.toLowerCase()).some((name) => {
      const statement = new RegExp(
        String.raw`^[ \t]*(import ${name}\b|from ${name}[\w.]* import )|(from |(import|import_module|require)\()["']${name}["']`,
        "m",
      );
      return program.filesMentioning(name).some((path) => statement.test(program.project.read(path)?.text ?? ""));
    }),
  );
}

/** The requests that are handed the very id which the gate tests. No caller can then have taken a prefix off it. */
function requestsFor({ m, invocations }: Run, { unknowns }: ModelTests): Invocation[] {
  return invocations().filter(
    ({ model }) => model && leaves(m, model, 8).some((leaf) => leaf.kind === "term" && unknowns.has(leaf)),
  );
}

/** Tells the ids that fail for their prefix alone, although ids with that prefix get to the gate. */
export function prefixFilter(
  run: Run,
  tests: ModelTests,
  passing: readonly Trial[],
  platform: string | undefined,
  catalogue: Catalogue,
): (candidate: Candidate) => boolean {
  const requests = requestsFor(run, tests);
  const isRouted = requests.some(({ library }) => ROUTERS.includes(library.name));
  const isMisspelled =
    requests.length > 0 &&
    requests.every(({ target }) => platform !== undefined && target.surface?.platform === platform) &&
    passing.every(({ candidate }) => candidate.style !== platform);
  // A provider's own client sends a routing prefix on as part of the id, so nobody gives it one.
  const isDirect = !isRouted && requests.some(({ call }) => call);
  const takesAnyRoute =
    platform === undefined && !isDirect && passing.some(({ candidate }) => candidate.route.includes("/"));
  return ({ spelling, model, style, route, mention }) => {
    if (isMisspelled)
      return (
        style === platform && route === "" && passing.some(({ candidate }) => candidate.model?.vendor === model?.vendor)
      );
    const same = passing.map(({ candidate }) => candidate).filter((each) => model && each.model?.id === model.id);
    if (same.length === 0) return false;
    if (isRouted && mention && spelling.includes("/")) return true;
    // OpenRouter writes versions with a dot, so its ids fail a test that takes any prefix before the vendor's own.
    const isRespelled = /\d\.\d/.test(spelling) && same.every((each) => each.style !== style);
    if (isRespelled) return takesAnyRoute && route !== "" && catalogue.routesTo(style);
    const routes = new Set(same.filter((each) => each.style === style).map((each) => each.route));
    if (!route.endsWith("<region>") || !routes.has(route.replace("<region>", ""))) return false;
    if (routes.has(route)) return mention !== undefined || spelling.startsWith(WORLDWIDE);
    return platform === style && (requests.length > 0 || (mention !== undefined && !catalogue.handlesRegions()));
  };
}
