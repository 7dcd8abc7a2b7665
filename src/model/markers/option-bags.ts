import { conventions } from "../../capabilities/directives.js";
import type { Span } from "../../files/source.js";
import type { Program } from "../../program/program.js";
import { isBefore } from "../../program/versions.js";
import type { Edge } from "./containment.js";
import { opened } from "./conditions.js";
import type { Marker, Placement } from "./placements.js";
import type { RunMarkers } from "./run-markers.js";
import { isMarkerKey } from "./detection.js";
import type { StrayOption } from "./sites.js";

/** Markers under a framework's options for one provider, each as if it stood on what holds those options. */
export function baggedMarkers({ m, context, placements, graph }: RunMarkers): Marker[] {
  return placements.flatMap((placement) =>
    placement.routes.flatMap((whole): Marker[] => {
      const [provider, bag, ...route] = whole;
      if (!provider || !bag || !isBag(bag) || !reads(provider.key, placement)) return [];
      if (!hasReader(context.program, provider.key, placement.at)) return [];
      const when = [
        ...placement.when,
        ...opened(
          m,
          whole.flatMap((edge) => edge.when),
        ),
      ];
      const section = route.map(({ key }) => conventions.sections[key]).find((each) => typeof each === "string");
      const request = graph.requestOf(whole);
      return [{ ...placement, holder: holderOf(bag, placement), when, route, request, section, owner: undefined }];
    }),
  );
}

/** Markers in a framework's options that stand where no provider looks for them. */
export function strayOptionsIn({ context, placements }: RunMarkers): StrayOption[] {
  const { providers, renamed } = conventions.bagKeys;
  const marking = placements.filter(({ key }) => isMarkerKey(key));
  return marking.flatMap((placement) =>
    placement.routes.flatMap(([first, second]): StrayOption[] => {
      const { at, spelling, key } = placement;
      const bag = [first, second].find((edge) => edge && isBag(edge));
      const version = bag && context.program.libraryVersion(at.file.path, renamed.package);
      if (!first || !bag) return [];
      // Options that are written for several providers at once are read by one of them.
      const siblings = marking.filter(({ routes }) => routes.some(([, outer]) => outer?.parent === bag.parent));
      const isRead = siblings.some((each) => each.routes.some(([inner]) => reads(inner?.key ?? "", each)));
      const home = Object.keys(providers).find((name) => reads(name, placement));
      if (bag === first && home && !isRead && version !== undefined)
        return [{ at, written: `${bag.key}.${spelling}`, wanted: `providerOptions.${home}.${providers[home]?.[0]}` }];
      const own = bag === second && Object.hasOwn(providers, first.key) ? providers[first.key] : undefined;
      if (own && !isRead && key !== "prompt_cache_breakpoint")
        return [
          { at, written: `${bag.key}.${first.key}.${spelling}`, wanted: `providerOptions.${first.key}.${own[0]}` },
        ];
      const isGone = bag.key === renamed.key && version !== undefined && Number.parseInt(version, 10) >= renamed.major;
      const hasBoth = bag.parent.kind === "object" && bag.parent.fields.has("providerOptions");
      return own && isGone && !hasBoth
        ? [{ at: bag.moment.at, written: bag.key, wanted: `providerOptions.${first.key}.${spelling}` }]
        : [];
    }),
  );
}

/** Whether the project has the package that reads a provider's options. Several packages read Anthropic's. */
export function hasReader(program: Program, provider: string, { file }: Span): boolean {
  const { packages } = conventions.bagKeys;
  const name = Object.hasOwn(packages, provider) ? packages[provider] : undefined;
  if (name === undefined || program.libraryVersion(file.path, name) !== undefined) return true;
  return program.filesMentioning(name).length > 0;
}

/** Whether the project has a package that sends every marker in a provider's options, however many there are. */
export function sendsAll(program: Program, provider: string, at: Span): boolean {
  const { trimsFrom } = conventions.bagKeys;
  if (provider !== trimsFrom.provider)
    return conventions.bagKeys.untrimmed.includes(provider) && hasReader(program, provider, at);
  const version = program.libraryVersion(at.file.path, trimsFrom.package);
  return version !== undefined && isBefore(version, trimsFrom.version);
}

function isBag({ key }: Edge): boolean {
  return conventions.optionBags.includes(key);
}

function reads(provider: string, { spelling }: Placement): boolean {
  const { providers } = conventions.bagKeys;
  return Object.hasOwn(providers, provider) && providers[provider]?.includes(spelling) === true;
}

function holderOf({ parent }: Edge, { holder }: Placement): Placement["holder"] {
  return parent.kind === "list" ? holder : parent;
}
