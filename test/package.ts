import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { inject } from "vitest";

/** The checkout. */
export const ROOT = fileURLToPath(new URL("..", import.meta.url));
/** The built package: see global-setup.ts. */
export const PACKAGE: string = inject("package");
export const CLI = join(PACKAGE, "dist/cli.js");
