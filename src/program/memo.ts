import { checkMemory } from "./effort.js";

interface Store<Key, Value> {
  get(key: Key): Value | undefined;
  has(key: Key): boolean;
  set(key: Key, value: Value): unknown;
}

/** The value stored under `key`, computed on first use. */
export function memo<Key, Value>(store: Store<Key, Value>, key: Key, compute: () => Value): Value {
  const stored = store.get(key);
  if (stored !== undefined || store.has(key)) return stored as Value;
  checkMemory();
  const value = compute();
  store.set(key, value);
  return value;
}
