import type { Platform } from "./types.js";

/** A model on a platform, before its facts are read. */
export interface Listing {
  readonly id: string;
  readonly platform: string;
  readonly ids: readonly string[];
}

/** Finds models by the ways code spells them. */
export class SpellingIndex {
  /** One index for each way to compare spellings, the strictest first. */
  private readonly levels: readonly { key: (spelling: string) => string; listings: Map<string, Listing[]> }[];
  private readonly routes: readonly (readonly [prefix: string, platform: string])[];
  private readonly regions: readonly string[];

  constructor(
    private readonly listings: readonly Listing[],
    platforms: readonly Platform[],
    private readonly alive: (listing: Listing) => boolean,
  ) {
    this.routes = platforms
      .flatMap(({ id, prefixes }) => prefixes.map((prefix) => [prefix, id] as const))
      .sort(([a], [b]) => b.length - a.length);
    this.regions = platforms.flatMap((platform) => platform.regions);
    const exact = (spelling: string): string => this.withoutRegion(spelling);
    this.levels = [exact, bareName, undated].map((key) => {
      const index = new Map<string, Listing[]>();
      for (const listing of listings) {
        for (const name of new Set(listing.ids.map((id) => key(id.toLowerCase())))) {
          index.set(name, [...(index.get(name) ?? []), listing]);
        }
      }
      return { key, listings: index };
    });
  }

  find(spelling: string, platform?: string): Listing | undefined {
    const text = spelling.trim().toLowerCase();
    const [prefix, routed] = this.routes.find(([candidate]) => text.startsWith(candidate)) ?? [];
    if (prefix === undefined) return this.lookUp(text, platform);

    // `anthropic/` is both a routing prefix and the start of an OpenRouter slug.
    const rest = text.slice(prefix.length);
    const slugs = this.levels[0]?.listings.get(text.replace(/:[a-z]+$/, "")) ?? [];
    const hinted = this.choose(slugs, platform);
    const native = this.choose(this.levels[0]?.listings.get(rest) ?? [], routed);
    const gateway = this.listings.some(
      (listing) => listing.platform === platform && listing.ids[0]?.startsWith(prefix),
    );
    if (gateway) return hinted ?? this.lookUp(rest, platform);
    return native ?? this.choose(slugs, slugs[0]?.platform) ?? this.lookUp(rest, routed);
  }

  /** The platform that a spelling's routing prefix names. */
  routeOf(spelling: string): string | undefined {
    return this.routes.find(([prefix]) => spelling.toLowerCase().startsWith(prefix))?.[1];
  }

  private lookUp(text: string, platform: string | undefined): Listing | undefined {
    // An ARN or resource name ends in the id.
    const name = /^(arn:|projects\/|publishers\/|models\/)/.test(text) ? text.slice(text.lastIndexOf("/") + 1) : text;
    for (const { key, listings } of this.levels) {
      const found = listings.get(key(name));
      if (!found) continue;
      const served = this.listings.filter((listing) => listing.id === found[0]?.id);
      // A model's own platform is listed first.
      const wanted = platform ?? this.platformOf(name) ?? served[0]?.platform;
      return this.choose(found, wanted) ?? this.choose(served, wanted);
    }
    return undefined;
  }

  /** Snapshots that share a name are listed newest first, so the first one alive is what the name meant that day. */
  private choose(candidates: readonly Listing[], platform: string | undefined): Listing | undefined {
    const served = candidates.filter((listing) => listing.platform === platform);
    return served.find(this.alive) ?? served[0];
  }

  /** The platform whose style of id this is, by a vendor part such as `anthropic.` or a version after `@`. */
  private platformOf(name: string): string | undefined {
    const exact = this.levels[0]?.listings.get(this.withoutRegion(name));
    if (exact) return exact[0]?.platform;
    const style = /^([a-z-]+[./](?=[a-z]))+/.exec(name)?.[1] ?? /@/.exec(name)?.[0];
    if (style === undefined) return undefined;
    return this.listings.find((listing) => listing.ids.some((id) => id.includes(style)))?.platform;
  }

  private withoutRegion(spelling: string): string {
    const region = this.regions.find((candidate) => spelling.startsWith(candidate));
    return spelling.slice(region?.length ?? 0);
  }
}

/** The name without what platforms add: `us.anthropic.claude-x-20250101-v1:0` gives `claude-x-20250101`. */
function bareName(spelling: string): string {
  return spelling
    .slice(spelling.lastIndexOf("/") + 1)
    .replace(/^([a-z-]+\.(?=[a-z]))+/, "")
    .replace(/(-v\d+)?(:\w+)+$|-v\d+(?=@)|(?<=\d)-v1$/, "")
    .replace(/[-@](latest|default)$/, "")
    .replace(/[.@]/g, "-");
}

/** The first word of a model's name: `bedrock/us.anthropic.claude-x` gives `claude`. */
export function brandOf(spelling: string): string {
  return /[a-z]*/.exec(bareName(spelling.toLowerCase().replace(/^[a-z_/-]+:/, "")))?.[0] ?? "";
}

function undated(spelling: string): string {
  return bareName(spelling).replace(/-20\d\d-?\d\d-?\d\d$/, "");
}
