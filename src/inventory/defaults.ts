// The models and providers that a project's settings fall back on. They choose among what the code can reach, and speak
// where a setting is read in a way that flow does not follow.
import type { Table } from "../capabilities/table.js";
import type { Span } from "../files/source.js";
import { memo } from "../program/memo.js";
import type { Program } from "../program/program.js";
import { isModelId, platformNamedIn, platformOfId, providerAt } from "./providers.js";
import { CONFIGURATION, OTHER_USE, RANKS, type Setting, settingsInCode, settingsInConfiguration } from "./settings.js";

export interface Fallbacks {
  /** The likeliest first. */
  readonly models: readonly string[];
  /** Without those that are set for one provider, as in `OPENAI_MODEL`. */
  readonly generalModels: readonly string[];
  readonly providers: readonly string[];
  /** Whose address the project declares for OpenAI's format. */
  readonly host: string | undefined;
}

export class Defaults {
  private readonly found = new Map<string, Fallbacks>();

  constructor(
    private readonly program: Program,
    private readonly table: Table,
  ) {}

  /** Those in the configuration files, and in the product's files of the same language. */
  near({ file: { language } }: Span): Fallbacks {
    return memo(this.found, language, () => {
      const { project, facts } = this.program;
      const shipped = project.assets.flatMap((path) => (CONFIGURATION.test(path) && project.read(path)) || []);
      const inCode = project.sources.flatMap((path) => {
        const file = project.read(path);
        const settings = file?.language === language ? settingsInCode(file) : [];
        return settings.length > 0 && !facts.auxiliary.has(path) ? settings : [];
      });
      return this.fallbacksOf([...shipped.flatMap(settingsInConfiguration), ...inCode]);
    });
  }

  private fallbacksOf(settings: readonly Setting[]): Fallbacks {
    const { table } = this;
    const isGeneral = ({ name }: Setting): boolean => !platformNamedIn(name);
    const general = settings.filter(isGeneral);
    const models = settings.filter(isModel);
    const generalModels = firmest(models.filter(isGeneral));
    const named = firmest(
      mapped(
        general,
        ({ name, value }) => /provider|gateway/i.test(name) && !isAddress(value) && providerCalled(value),
      ),
    );
    const hosts = mapped(
      general.filter(({ rank, value }) => rank >= RANKS.declared && isAddress(value) && /\/v\d/.test(value)),
      ({ value }) => providerAt(value, "openai-chat", table),
    );
    const known = firmest(hosts.filter(({ value }) => table.platform(value)));
    const ofModels = mapped(generalModels, ({ rank, value }) => rank >= RANKS.declared && platformOfId(value, table));
    // `provider: openai` beside another's address names only the format.
    const isFormat = named.every(({ value }) => value === "openai");
    const grounds = isFormat ? [known, named, ofModels] : [named, known, ofModels];
    const top = Math.max(...grounds.flat().map(({ rank }) => rank));
    const providers = commonestFirst(grounds.find(([first]) => first?.rank === top) ?? []);
    return {
      models: commonestFirst([...generalModels, ...firmest(models, RANKS.fallback)]),
      generalModels: commonestFirst(generalModels),
      providers,
      host: known.find(({ value }) => value === providers[0])?.value,
    };
  }
}

function providerCalled(name: string): string | undefined {
  return name === "vercel" ? name : platformNamedIn(name);
}

function isAddress(value: string): boolean {
  return value.includes("//");
}

function isModel({ name, value }: Setting): boolean {
  const isId = isModelId(value) && /[\d/-]/.test(value) && !OTHER_USE.test(value);
  return isId && /model|llm/i.test(name) && !/provider/i.test(name);
}

function mapped(settings: readonly Setting[], valueOf: (setting: Setting) => string | false | undefined): Setting[] {
  return settings.flatMap((setting) => {
    const value = valueOf(setting);
    return value ? { ...setting, value } : [];
  });
}

/** Those of the highest rank among them, or all from the rank `enough` up. */
function firmest(settings: readonly Setting[], enough: number = RANKS.shipped): Setting[] {
  const top = settings.reduce((most, { rank }) => Math.max(most, rank), 0);
  return settings.filter(({ rank }) => rank >= Math.min(top, enough));
}

/** By rank, and then by how often each is given. */
function commonestFirst(settings: readonly Setting[]): string[] {
  const counts = new Map<string, number>();
  for (const { value } of settings) counts.set(value, (counts.get(value) ?? 0) + 1);
  const sorted = settings.toSorted((a, b) => b.rank - a.rank || counts.get(b.value)! - counts.get(a.value)!);
  return [...new Set(sorted.map(({ value }) => value))];
}
