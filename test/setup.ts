import { vi } from "vitest";

// Tests hold what a rule proves. Whether its kind has earned a warning changes with each batch: see test/evidence.
vi.mock("../src/evidence/record.js", () => ({ trackRecord: () => ({}) }));
