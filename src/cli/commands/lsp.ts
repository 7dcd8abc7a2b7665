import { resolve } from "node:path";
import { serve, type ServerOptions } from "../../lsp/server.js";

export async function runLsp({ config, asOf, minSeverity }: ServerOptions): Promise<void> {
  await serve({ config: config && resolve(config), asOf, minSeverity });
}
