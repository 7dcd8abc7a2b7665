import type { Section } from "../../capabilities/table.js";
import { ttlSeconds } from "../../capabilities/table.js";
import { cases } from "../../machine/cases.js";
import { compatible } from "../../machine/conditions.js";
import type { Machine } from "../../machine/machine.js";
import type { Condition, Value } from "../../machine/values.js";
import { isOp, numberOf, stringOf } from "../../machine/values.js";
import { withinPrompt } from "./containment.js";
import { destinationOf } from "./destinations.js";
import { findTerm, isFeasible, isShapeTest } from "./conditions.js";
import { baggedMarkers } from "./option-bags.js";
import { isInTime } from "./tallies.js";
import type { Marker } from "./placements.js";
import { fieldsOf, isLeftOut, labelOf } from "./placements.js";
import type { Scene } from "./scene.js";
import type { Destination, TtlRise } from "./sites.js";
import { placeOf } from "./sites.js";

/** A marker with one of the TTLs that it can have. */
interface Timed {
  readonly marker: Marker;
  readonly section: Section | "request";
  readonly ttl: string;
  readonly seconds: number;
  /** An option gives the TTL, so this is only the longest that it can be. */
  readonly isChosen: boolean;
}

/** The first marker of each request whose TTL is, or can be set to be, longer than that of one before it. */
export function ttlRisesIn(scene: Scene): TtlRise[] {
  if (scene.removes) return [];
  const all = [...scene.markers, ...baggedMarkers(scene)].filter((each) => fieldsOf(each.value) && isInTime(each));
  if (!all.some(({ value }) => fieldsOf(value)?.fields.has("ttl"))) return [];
  const placed = all.map((marker) => {
    const request = scene.run.invocations().find(({ options }) => options.some((each) => each === marker.holder));
    return request
      ? ({ marker: { ...marker, request }, section: "request" } as const)
      : { marker, section: sectionOf(scene.m, marker) };
  });
  return [...new Set(placed.map(({ marker }) => marker.request))].flatMap((request) => {
    const markers = placed.filter(({ marker }) => marker.request === request);
    const first = markers[0]?.marker;
    const destination = first && destinationOf(scene.context, first.key, first.at, request);
    if (!destination) return [];
    const timed = markers.flatMap(({ marker, section }) =>
      section && marker.key === first.key ? timesOf(scene.m, marker, section, destination) : [],
    );
    for (const later of timed) {
      const earlier = timed.find(
        (each) =>
          each.seconds < later.seconds &&
          precedes(each, later, destination) &&
          isAlwaysShort(each, later, timed) &&
          coexist(scene.m, each.marker, later.marker),
      );
      const ends = earlier && [earlier, later].map(({ marker: { at }, ttl }) => ({ at, ttl }));
      if (ends?.[0] && ends[1]) {
        const isSure = request !== undefined && !later.isChosen && isImplied(scene.m, later.marker, earlier?.marker);
        return [{ destination, earlier: ends[0], later: ends[1], isSure }];
      }
    }
    return [];
  });
}

/** Where no request is in sight, the name of the list that a marker goes into tells its section. */
function sectionOf(m: Machine, { section, holder, route }: Marker): Section | undefined {
  const nodes = [holder, ...route.map(({ parent }) => parent)];
  if (nodes.some((node) => labelOf(m, node, "role") === "system")) return "system";
  const names = nodes.flatMap((node) => (isOp(node, "param") || isOp(node, "member") ? node.key : [])).join(" ");
  return section ?? (["tools", "system", "messages"] as const).find((each) => names.toLowerCase().includes(each));
}

function timesOf(m: Machine, marker: Marker, section: Timed["section"], { surface }: Destination): Timed[] {
  const fields = fieldsOf(marker.value);
  const given = fields?.fields.get("ttl");
  if (!fields || fields.rest.length > 0) return [];
  const longest = surface.directive(marker.key)?.shape?.value.fields?.["ttl"]?.at(-1);
  const possible = given ? cases(m, given, 8).filter(({ when }) => isFeasible(m, [...marker.when, ...when])) : [];
  return (given ? possible.map(({ value }) => value) : [undefined]).flatMap((value) => {
    const isChosen = value?.kind === "term" && !isLeftOut(value);
    const ttl = isChosen ? longest : (stringOf(value) ?? surface.defaultTtl?.value);
    if (ttl === undefined) return [];
    return [{ marker, section, ttl, seconds: ttlSeconds(ttl) ?? NaN, isChosen: isChosen || possible.length > 1 }];
  });
}

/** A marker that can be long too may well follow the same option. */
function isAlwaysShort(earlier: Timed, later: Timed, all: readonly Timed[]): boolean {
  return !all.some(
    ({ marker, section, seconds }) =>
      section === earlier.section && seconds >= later.seconds && placeOf(marker.at) === placeOf(earlier.marker.at),
  );
}

function isImplied(m: Machine, some: Marker, by: Marker | undefined): boolean {
  return some.when.every(({ test }) => isShapeTest(m, test) || by?.when.some((each) => each.test === test));
}

/** A test that was not understood, or that reads the TTL, may keep the two apart. A plain switch or a list's length does not. */
function coexist(m: Machine, earlier: Marker, later: Marker): boolean {
  const isPlain = (test: Value): boolean => {
    const [inner] = isOp(test, "len") || isOp(test, "not") ? test.args : [];
    return inner ? isPlain(inner) : isOp(test, "param") || isOp(test, "member") || isShapeTest(m, test);
  };
  const readsTtl = (test: Value): boolean =>
    findTerm(m, test, ({ key }) => /ttl|long|retention/i.test(key)) !== undefined;
  const isOwn = ({ test }: Condition): boolean => !later.when.some((each) => each.test === test);
  return (
    compatible(earlier.when, later.when) &&
    earlier.when.filter(isOwn).every(({ test }) => isPlain(test) && !readsTtl(test))
  );
}

function precedes(one: Timed, other: Timed, { surface }: Destination): boolean {
  // The request's own marker goes on its last block.
  const order = [...(surface.prefixOrder?.value ?? []), "request"];
  const [first = [], second = []] = [one, other].map(({ section, marker }) => {
    const places = withinPrompt(marker.route).flatMap(({ index, kind }) => {
      if (index === undefined) return kind === "item" ? [NaN] : [];
      const place = typeof index === "number" ? index : (numberOf(index) ?? NaN);
      return [place < 0 ? Number.MAX_SAFE_INTEGER + place : place];
    });
    // Without a request, two lists of one section need not belong together.
    return [order.indexOf(section), ...(marker.request ? places.reverse() : [NaN])];
  });
  const differs = first.findIndex((place, depth) => place !== second[depth]);
  return (first[differs] ?? NaN) < (second[differs] ?? NaN);
}
