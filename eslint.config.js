import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import typescript from "typescript-eslint";

const nodeGlobals = ["Buffer", "URL", "console", "performance", "process", "structuredClone"];

const readingFunctions =
  `closeSync constants createReadStream Dirent existsSync fstatSync lstatSync openSync readdirSync
  readFileSync readlinkSync readSync realpathSync Stats statSync`.split(/\s+/);
const writeElsewhere = "Write through src/files/write.ts, which sees to it that nothing is lost.";

export default defineConfig(
  // Demos and fixtures are input for the analyzer, with mistakes made on purpose.
  globalIgnores(["**/dist/", "demo/", "test/**/fixtures/"]),
  js.configs.recommended,
  typescript.configs.recommended,
  {
    languageOptions: { globals: Object.fromEntries(nodeGlobals.map((name) => [name, "readonly"])) },
    rules: {
      eqeqeq: ["error", "smart"],
      "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
    },
  },
  {
    files: ["src/**/*.ts", "rules/**/*.ts"],
    rules: {
      "no-console": "error",
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
    },
  },
  {
    files: ["src/**/*.ts", "rules/**/*.ts"],
    // The hooks run inside the recorded program, and write only to a folder that `record` has made for them.
    ignores: ["src/files/write.ts", "src/trace/record/hooks/**"],
    rules: {
      "no-restricted-imports": [
        "error",
        { name: "node:fs", allowImportNames: readingFunctions, message: writeElsewhere },
        ...["fs", "fs/promises", "node:fs/promises"].map((name) => ({ name, message: writeElsewhere })),
      ],
      "no-restricted-syntax": [
        "error",
        ...[
          "CallExpression[callee.name='openSync']:not([arguments.1.value='r'], :has(Identifier[name='O_RDONLY']))",
          ":matches(ImportExpression, CallExpression) > Literal[value=/^(node:)?fs($|\\W)/]",
        ].map((selector) => ({ selector, message: writeElsewhere })),
      ],
    },
  },
);
