import { readFileSync } from "node:fs";
import { packageFile } from "../files/package.js";
import { shippedLibraries } from "./libraries.js";

/** How libraries and common usage spell the parts of a conversation: capabilities/conventions/turns.json. */
export interface TurnConventions {
  /** Words in the name of a list of earlier messages. */
  readonly histories: readonly string[];
  /** Names, in lower case and without underscores, that projects give their own wrapper around a request. */
  readonly senders: readonly string[];
  /** A call that is given messages beside tools or a system text is a wrapper too, if its name has one of these words. */
  readonly sendingWords: readonly string[];
  /** Words that tell a call which only measures or records such arguments. */
  readonly otherWords: readonly string[];
  /** The names of a wrapper's argument for the messages. */
  readonly messageArguments: readonly string[];
  /** Stems in the name of a call that picks what suits a query. */
  readonly searchWords: readonly string[];
  /** Stems in the name of a function that asks something about a conversation, and is no step of it. */
  readonly asides: readonly string[];
  /** Stems in the name of a function that makes a text shorter. */
  readonly clipWords: readonly string[];
  /** What a framework is given in order to delete one stored message. */
  readonly removers: readonly string[];
  /** The fields in which a message or a block keeps what the model reads. */
  readonly contentFields: readonly string[];
  readonly hooks: {
    /** The fields by which a hook replaces each section. */
    readonly messages: readonly string[];
    readonly tools: readonly string[];
    readonly system: readonly string[];
    /** What a hook is handed that grows with each step, and the state that steps may change. */
    readonly counters: readonly string[];
    readonly state: readonly string[];
    /** Hooks whose result is the system text. */
    readonly givingSystem: readonly string[];
    /** Hooks whose changes hold for one request and are never stored. */
    readonly transient: readonly string[];
    /** Hooks for which that is so only before a major version of their package. */
    readonly transientBefore: readonly { readonly hook: string; readonly package: string; readonly major: number }[];
    /** Options that list functions whose result is the messages. */
    readonly givingMessages: readonly string[];
    /** Hooks that run once for a user's turn, however many steps it takes. */
    readonly oncePerTurn: readonly string[];
  };
  readonly trimmers: readonly Trimmer[];
  /** Each spelling of a routing key, with its name on the wire. */
  readonly keys: Readonly<Record<string, string>>;
  /** The wire formats, and the libraries with a format of their own, in which tool results are not user messages. */
  readonly withToolRole: readonly string[];
  /** The wire formats whose requests are taken to accept a key wherever one of a project's adapters sends one. */
  readonly keyedFormats: readonly string[];
  /** Platforms whose `mode` fact notes that the key is presented as the way to turn caching on. */
  readonly askedByKey: readonly string[];
}

/** A library function that shortens a history by counting from its end. */
export interface Trimmer {
  readonly calls: readonly string[];
  readonly kind: "window" | "fit" | "stub";
  /** It does so only with this option, and only where the option's text fits `matches`. */
  readonly option?: string;
  /** The place of the limit, where it is no named option. */
  readonly argument?: number;
  readonly matches?: string;
  readonly unless?: Readonly<Record<string, string>>;
}

let loaded: TurnConventions | undefined;

export function turnConventions(): TurnConventions {
  return (loaded ??= load());
}

/** The shipped libraries add their own hooks of each kind. */
function load(): TurnConventions {
  const own = JSON.parse(
    readFileSync(packageFile("capabilities", "conventions", "turns.json"), "utf8"),
  ) as TurnConventions;
  const { givingMessages, oncePerTurn, transient } = own.hooks;
  const turnHooks = shippedLibraries().flatMap((library) => library.turnHooks ?? []);
  const hooks = {
    ...own.hooks,
    givingMessages: [...givingMessages, ...shippedLibraries().flatMap(({ historyHooks = [] }) => historyHooks)],
    oncePerTurn: [...oncePerTurn, ...turnHooks],
    transient: [...transient, ...turnHooks],
  };
  return { ...own, hooks };
}
