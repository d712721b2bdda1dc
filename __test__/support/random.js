/** A seeded generator, so that a failing case comes again. `SEED=n` in the environment tries other cases. */
export function seeded(seed = Number(process.env.SEED ?? 1)) {
  let value = seed;
  const below = (limit) => {
    value = (Math.imul(value, 1664525) + 1013904223) >>> 0;
    return Math.floor((value / 2 ** 32) * limit);
  };
  const pick = (items) => items[below(items.length)];
  const text = (alphabet, length) => Array.from({ length }, () => pick(alphabet)).join("");
  const shuffled = (items) => {
    const left = [...items];
    return items.map(() => left.splice(below(left.length), 1)[0]);
  };
  return { below, pick, text, shuffled };
}
