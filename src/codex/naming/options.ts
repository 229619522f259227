/** A command line, split the way that getopt does. */
export interface Options {
  operands: string[];
  /** Each of `names` is spelt `-x` or `--name`, with spaces between them. */
  has: (names: string) => boolean;
  values: (names: string) => string[];
}

/**
 * `valued` lists the options that take a value. With `inOrder`, all from the first operand on is an operand, as for a
 * program that runs another.
 */
export function parseOptions(args: string[], valued = '', { inOrder = false } = {}): Options {
  const takesValue = new Set(valued.split(' '));
  const given: { name: string; value?: string }[] = [];
  const operands: string[] = [];
  let at = 0;
  for (; at < args.length; at++) {
    const word = args[at]!;
    if (word === '--' || (inOrder && !/^-./.test(word))) break;
    if (!/^-./.test(word)) operands.push(word);
    else if (takesValue.has(word)) given.push({ name: word, value: args[++at] });
    else if (word.startsWith('--')) {
      const [, name = '', value] = /^([^=]*)(?:=(.*))?$/s.exec(word)!;
      given.push({ name, value });
    } else {
      for (let i = 1; i < word.length; i++) {
        const name = `-${word[i]}`;
        given.push({ name, value: takesValue.has(name) ? word.slice(i + 1) || args[++at] : undefined });
        if (takesValue.has(name)) break;
      }
    }
  }
  const named = (names: string): typeof given => given.filter(({ name }) => ` ${names} `.includes(` ${name} `));
  return {
    operands: operands.concat(args.slice(args[at] === '--' ? at + 1 : at)),
    has: names => named(names).length > 0,
    values: names => named(names).flatMap(({ value }) => value ?? []),
  };
}
