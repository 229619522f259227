/** A word keeps its quotes. A group is what stands in `(…)`, `@(…)`, `$(…)` or `{…}`. */
export type Token = { type: 'word' | 'operator'; text: string } | { type: 'group' | 'block'; tokens: Token[] };

const TOKEN = new RegExp(
  [
    /(?<skipped>`\r?\n|<#.*?(?:#>|$)|#[^\n]*)/,
    /(?<text>@'\r?\n.*?(?:\n'@|$)|@"\r?\n.*?(?:\n"@|$))/,
    /(?<open>[@$]?\(|@?\{)|(?<close>[)}])/,
    /(?<operator>[\d*]?>>?(?:&\d)?|&&|\|\||[;\n|&,]|=(?=[\s'"@$(]))/,
    /\$\w+(?=\s*=)|(?:'[^']*'?|"(?:`.|[^"`])*"?|\$\{[^}]*\}|`.|[^\s'"(){};|&,>])+/,
  ]
    .map(part => part.source)
    .join('|'),
  'gs',
);

export function tokenize(script: string): Token[] {
  const open: Token[][] = [[]];
  for (const { 0: text, groups = {} } of script.matchAll(TOKEN)) {
    const tokens = open.at(-1)!;
    // A line that ends in `|` or `,` goes on.
    if (groups.skipped || (text === '\n' && /^[|,]$/.test(textOf(tokens.at(-1))))) continue;
    if (groups.open) {
      const inner: Token[] = [];
      tokens.push({ type: text.endsWith('{') ? 'block' : 'group', tokens: inner });
      open.push(inner);
    } else if (groups.close) {
      if (open.length > 1) open.pop();
    } else tokens.push({ type: groups.operator ? 'operator' : 'word', text: groups.text ? "''" : text });
  }
  return open[0]!;
}

export const textOf = (token: Token | undefined): string => (token && 'text' in token ? token.text : '');

export function splitAt(tokens: Token[], operators: string[]): Token[][] {
  const pieces: Token[][] = [[]];
  for (const token of tokens) {
    if (token.type === 'operator' && operators.includes(token.text)) pieces.push([]);
    else pieces.at(-1)!.push(token);
  }
  return pieces.filter(piece => piece.length > 0);
}
