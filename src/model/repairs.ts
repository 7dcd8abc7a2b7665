// Words a repair for one request: its library's option as code, in its language, at the project's version.
import { type Goal, type Snippet, shippedRepairs } from "../capabilities/repairs.js";
import type { Surface } from "../capabilities/table.js";
import type { Span } from "../files/source.js";
import type { Program } from "../program/program.js";
import { isBefore } from "../program/versions.js";

/** The request that is to be repaired. */
export interface Repairable {
  readonly at: Span;
  readonly library: string;
  readonly surface?: Partial<Pick<Surface, "id" | "platform">> | undefined;
  /** The dotted name of the call that sends it. */
  readonly call?: string | undefined;
}

const PLACEHOLDERS = { PROMPT: "the fixed text", CONVERSATION_ID: "the conversation's id" };

export class Repairs {
  constructor(private readonly program: Program) {}

  /** The first repair that the project's versions can take, or else the first with its upgrade. */
  help(goal: Goal, { at, library, surface, call = "" }: Repairable): string | undefined {
    const isPython = at.file.language === "python";
    const offers = shippedRepairs()
      .filter(({ libraries }) => libraries.includes(library))
      .flatMap(({ repairs, verified }) =>
        repairs.flatMap(({ for: goals, on, calls, help, python, typescript }) => {
          const snippet = isPython ? python : typescript;
          const fits =
            goals.includes(goal) &&
            (on?.some((id) => id === surface?.id || id === surface?.platform) ?? true) &&
            (calls?.some((name) => `.${call}`.endsWith(`.${name}`)) ?? true);
          const checked = verified[isPython ? "pypi" : "npm"] ?? {};
          return snippet && fits ? [{ help, snippet, ...this.versionNotes(at, snippet, checked) }] : [];
        }),
      );
    const offer = offers.find(({ upgrade }) => !upgrade) ?? offers[0];
    if (!offer) return undefined;
    const { help, snippet, upgrade = "", caveat = "" } = offer;
    const legend = Object.entries(PLACEHOLDERS).flatMap(([name, meaning]) =>
      snippet.code.includes(name) ? `, where ${name} is ${meaning}` : [],
    );
    const imported = snippet.import ? `, with \`${snippet.import}\`` : "";
    return `${upgrade}${help.replace("{}", () => `\`${snippet.code}\``)}${legend.join("")}${imported}${caveat}`;
  }

  private versionNotes(
    { file }: Span,
    { packages = [], from }: Snippet,
    checked: Readonly<Record<string, string>>,
  ): { upgrade?: string; caveat?: string } {
    const checkedWith = packages.map((name) => /^\d+\.\d+\.\d+/.exec(checked[name] ?? "")?.[0]).find(Boolean);
    for (const name of packages) {
      const version = this.program.libraryVersion(file.path, name);
      if (version === undefined) continue;
      if (from) return isBefore(version, from) ? { upgrade: `upgrade ${name} to ${from} or later, and ` } : {};
      if (checkedWith && isBefore(version, checkedWith))
        return { caveat: ` (checked with ${name} ${checkedWith}; this project allows ${version})` };
    }
    return {};
  }
}
