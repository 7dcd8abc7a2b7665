/** Effort is counted in evaluated expressions, never in time, so that results repeat. */
export const LIMITS = {
  /** For an entry point and the calls that it makes at once. Each call may use half of what is left. */
  entrySteps: 8_000,
  /** For one value whose computation was put off. */
  forceSteps: 3_000,
  /** For all the values that one collector asks for after a run. */
  readerSteps: 8_000,
  /** Past this, the run is given up and reported. */
  hardSteps: 400_000,
  /** The same for looks at a value. Walks over values evaluate nothing, and one within another can cost far more. */
  hardLooks: 30_000_000,
  /** The same for conditions that hold at once, and for requests in one run: each is compared with all the others. */
  hardConditions: 1_000,
  hardRequests: 300,
  /** The same for statements with a site at one module's top level. */
  hardStatements: 1_000,
  /** The same for conditions copied from one list's items to another's. */
  hardCopies: 1_000_000,
  /** The same for all that a run makes: values, items, fields, choices and pieces of a prompt. */
  hardMade: 2_000_000,
  /** The same for the items of one list, which can double with each statement. */
  hardItems: 20_000,
  /** For one loop over known items, after which one more pass stands for the rest. */
  unrollSteps: 3_000,
  callDepth: 12,
  forceDepth: 48,
  /** Alternatives that are each followed into a call or a store. */
  cases: 8,
  /** Alternatives that are kept apart in a lookup, such as the rows of a table of models. */
  lookupCases: 400,
  items: 600,
  /** The longest statement of a method that is run to find what it stores in a field, in characters. */
  writerSize: 800,
  /** How many fields deep one field's value is followed through others. */
  fieldDepth: 3,
} as const;

export { EffortExceeded } from "../program/effort.js";

/** In a run with an oracle: a call has used up its steps. */
export class CallGivenUp extends Error {}
