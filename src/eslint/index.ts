// The ESLint plugin, `cachelint/eslint`.
import type { ESLint, Linter, Rule } from "eslint";
import { allRules } from "../rules.js";
import { VERSION } from "../version.js";
import { cacheKey } from "./cache-key.js";
import { eslintRule } from "./rule.js";
import { ScriptLinter } from "./linter.js";

interface Plugin extends ESLint.Plugin {
  meta: { name: string; version: string; namespace: string };
  rules: Record<string, Rule.RuleModule>;
  configs: { recommended: Linter.Config };
}

const linter = new ScriptLinter();

const plugin: Plugin = {
  meta: { name: "cachelint", version: VERSION, namespace: "cachelint" },
  rules: Object.fromEntries(allRules.map((rule) => [rule.id, eslintRule(rule, linter)])),
  configs: {
    recommended: {
      name: "cachelint/recommended",
      rules: Object.fromEntries(allRules.map(({ id }) => [`cachelint/${id}`, "error"])),
    },
  },
};
plugin.configs.recommended.plugins = { cachelint: plugin };
// ESLint prefers this to `meta.version`, and reads it only to hash or print a configuration.
Object.defineProperty(plugin, "version", { get: () => `${VERSION}+${cacheKey(linter, process.cwd())}` });

export default plugin;
// What `require` gives in a CommonJS configuration.
export { plugin as "module.exports" };
