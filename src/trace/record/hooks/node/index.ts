// Preloaded into each Node process of a recorded command. It copies model calls, and changes nothing about them.
// It comes in by `--require`: `--import` would run a CommonJS program inside a promise job, which reorders its callbacks.
import { SETTINGS_VARIABLE, type Settings } from "../protocol.js";
import { Exchanges } from "./exchange.js";
import { observeHttp, observeHttp2 } from "./http.js";
import { quietly } from "./tap.js";
import { observeUndici } from "./undici.js";

const settings = process.env[SETTINGS_VARIABLE];
if (settings) {
  const exchanges = new Exchanges(JSON.parse(settings) as Settings);
  for (const observe of [observeUndici, observeHttp, observeHttp2]) quietly(observe)(exchanges);
}
