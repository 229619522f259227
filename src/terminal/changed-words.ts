import { createRequire } from 'node:module';
import type * as Diff from 'diff';

// Past these, everything between the lines' common start and end is marked.
const LONGEST_COMPARED = 4000;
const MOST_WORD_EDITS = 100;
// Lines with less than this in common are not two versions of one line.
const LEAST_LIKENESS = 0.4;
const SAMPLE_LENGTH = 300;
const LOOK_AHEAD_LINES = 12;

export interface Piece {
  text: string;
  changed: boolean;
}

const WORD = /[\p{L}\p{M}\p{N}_\ud800-\udfff]/u;
// Han and kana are written without spaces, so each sign is a word.
const TOKEN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{M}\p{N}_]+|\s+|./gsu;
const wordsOf = (text: string): string[] => text.match(TOKEN) ?? [];

/** Pairs of indexes, in order: which removed line became which added line. */
export function pairLines(removed: string[], added: string[]): [number, number][] {
  const pairs: [number, number][] = [];
  let next = 0;
  removed.forEach((line, from) => {
    const scores = added.slice(next, next + LOOK_AHEAD_LINES).map(candidate => likeness(line, candidate));
    const inPlace = removed.length === added.length && (scores[from - next] ?? 0) >= LEAST_LIKENESS;
    const best = inPlace ? from - next : scores.indexOf(Math.max(LEAST_LIKENESS, ...scores));
    if (best < 0) return;
    pairs.push([from, next + best]);
    next += best + 1;
  });
  return pairs;
}

function likeness(a: string, b: string): number {
  const sample = (line: string): string[] => wordsOf(line.slice(0, SAMPLE_LENGTH)).filter(word => word.trim());
  const [ours, theirs] = [sample(a), sample(b)];
  const shared = (words: string[], others: Set<string>): number => words.filter(word => others.has(word)).length;
  const total = ours.length + theirs.length;
  return total === 0 ? 1 : (shared(ours, new Set(theirs)) + shared(theirs, new Set(ours))) / total;
}

/** Each of the two lines, cut into what changed and what did not. */
export function changedWords(before: string, after: string): [Piece[], Piece[]] {
  const [head, tail] = commonEnds(before, after);
  const middles = [before, after].map(line => line.slice(head, line.length - tail)) as [string, string];
  const parts = compareWords(...middles);
  const piecesOf = (line: string, other: 'added' | 'removed'): Piece[] => [
    { text: line.slice(0, head), changed: false },
    ...parts
      .filter(part => !part[other])
      .map(part => ({ text: part.value.join(''), changed: part.added || part.removed })),
    { text: line.slice(line.length - tail), changed: false },
  ];
  return [joinAcrossSpaces(piecesOf(before, 'added')), joinAcrossSpaces(piecesOf(after, 'removed'))];
}

/** Their lengths, cut back so that they split no word of ordinary length. */
function commonEnds(a: string, b: string): [number, number] {
  const shorter = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shorter && a[head] === b[head]) head++;
  for (const least = Math.max(0, head - 40); head > least && WORD.test(a[head - 1]!);) head--;
  while (head + tail < shorter && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;
  for (const least = Math.max(0, tail - 40); tail > least && WORD.test(a[a.length - tail]!);) tail--;
  return [head, tail];
}

function compareWords(before: string, after: string): { value: string[]; added: boolean; removed: boolean }[] {
  // Loaded here, since most sessions never open a diff.
  const { diffArrays } = createRequire(import.meta.url)('diff') as typeof Diff;
  const parts =
    before.length + after.length <= LONGEST_COMPARED
      ? diffArrays(wordsOf(before), wordsOf(after), { maxEditLength: MOST_WORD_EDITS })
      : undefined;
  return (
    parts ?? [
      { value: [before], added: false, removed: true },
      { value: [after], added: true, removed: false },
    ]
  );
}

/** A changed phrase reads better as one mark than as one for each word. */
function joinAcrossSpaces(pieces: Piece[]): Piece[] {
  const joined: Piece[] = [];
  const present = pieces.filter(piece => piece.text);
  present.forEach(({ text, changed }, i) => {
    const marked = changed || (text === ' ' && !!present[i - 1]?.changed && !!present[i + 1]?.changed);
    if (joined.at(-1)?.changed === marked) joined.at(-1)!.text += text;
    else joined.push({ text, changed: marked });
  });
  return joined;
}
