/** Git cannot have both `a` and `a/b`, as refs or in the index. Gives the one of `names` that rules a name out. */
export function clashFinder(names: Iterable<string>): (name: string) => string | undefined {
  const holders = new Map<string, string>();
  const own = new Set<string>();
  for (const name of names) {
    own.add(name.replace(/\/$/, ''));
    for (let end = name.lastIndexOf('/'); end > 0; end = name.lastIndexOf('/', end - 1)) {
      if (holders.has(name.slice(0, end))) break;
      holders.set(name.slice(0, end), name);
    }
  }
  return name => {
    for (let end = name.indexOf('/'); end > 0; end = name.indexOf('/', end + 1))
      if (own.has(name.slice(0, end))) return name.slice(0, end);
    return holders.get(name.replace(/\/$/, ''));
  };
}
