import { vi } from "vitest";

// Tests hold what a rule proves. Whether its kind has earned a warning changes with each batch: see test/evidence.
vi.mock("../src/evidence/record.js", () => ({ trackRecord: () => ({}) }));

// Node reads these at each start, for a tenth of a second. Of the programs that tests start, only npm goes online.
if (!process.env.CACHELINT_TEST_INSTALL) delete process.env.NODE_EXTRA_CA_CERTS;
