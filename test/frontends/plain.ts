/** The IR as plain data, with the given keys left out. */
export function plain(value: unknown, without: readonly string[] = []): unknown {
  if (Array.isArray(value)) return value.map((item) => plain(item, without));
  if (value instanceof Map) return plain([...value], without);
  if (typeof value !== "object" || value === null) return value;
  const kept = Object.keys(value).filter((key) => key !== "file" && !without.includes(key));
  return Object.fromEntries(kept.map((key) => [key, plain(Reflect.get(value, key), without)]));
}
