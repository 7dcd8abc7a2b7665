import { readFileSync } from "node:fs";
import { packageFile } from "../files/package.js";
import { shippedLibraries } from "./libraries.js";

/** How libraries spell the parts of a conversation: capabilities/conversations.json. */
export interface ConversationFacts {
  /** Library functions that make a text shorter. */
  readonly clippers: readonly string[];
  /** The words of query builders: Django, SQLAlchemy, Prisma, Drizzle, Knex, Supabase, MongoDB and Redis. */
  readonly queries: {
    /** Methods and options that limit the rows, and those that order them. */
    readonly limits: readonly string[];
    readonly orders: readonly string[];
    /** Functions, options and values that put the highest first. */
    readonly descending: readonly string[];
    /** The fields of a result that hold its rows. */
    readonly rows: readonly string[];
    /** Commands that take a key, a first index and a last one. */
    readonly ranges: readonly string[];
  };
  /** What a framework is given in order to delete one stored message. */
  readonly removers: readonly string[];
  /** The fields in which a message or a block keeps what the model reads. */
  readonly contentFields: readonly string[];
  /** The fields whose lists hold the pieces of one message or reply, and so are no history. */
  readonly turnLists: readonly string[];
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
  /** It makes a list that drops its oldest item whenever it is full. */
  readonly isBound?: boolean;
  readonly matches?: string;
  readonly unless?: Readonly<Record<string, string>>;
}

let loaded: ConversationFacts | undefined;

export function conversationFacts(): ConversationFacts {
  return (loaded ??= load());
}

/** The shipped libraries add their own hooks of each kind. */
function load(): ConversationFacts {
  const own = JSON.parse(readFileSync(packageFile("capabilities", "conversations.json"), "utf8")) as ConversationFacts;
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
