import type { BytePath } from '../../base/paths.js';
import type { GitView } from './types.js';
import { textOf } from './views.js';

/** `rest` is who, when and why. */
export type LogLine = { from: string; to: string; rest: string };

export const isNull = (id: string): boolean => /^0+$/.test(id);
export const keyOf = ({ to, rest }: LogLine): string => `${to} ${rest}`;
export const timeOf = ({ rest }: LogLine): number => Number(/> (\d+) [+-]\d+/.exec(rest)?.[1] ?? 0);

export const readLog = (view: GitView, path: BytePath): LogLine[] => parseLog(textOf(view, path) ?? '');

export function parseLog(text: string): LogLine[] {
  const lines = text.matchAll(/(?<=^|\n)([0-9a-f]{40,64}) ([0-9a-f]{40,64}) ([^\n]*)/g);
  return Array.from(lines, ([, from, to, rest]) => ({ from: from!, to: to!, rest: rest! }));
}

export const formatLog = (lines: LogLine[]): string => lines.map(line => `${line.from} ${keyOf(line)}\n`).join('');

export function newLine(from: string | undefined, to: string, message: string): LogLine {
  const seconds = Math.floor(Date.now() / 1000);
  return { from: from ?? '0'.repeat(to.length), to, rest: `codexr <> ${seconds} +0000\tcodexr: ${message}` };
}

export function linesNotIn(lines: LogLine[], others: LogLine[]): LogLine[] {
  const known = new Set(others.map(keyOf));
  return lines.filter(line => !known.has(keyOf(line)));
}

/** `lines`, with those of `lost` back where they were in `old`: behind the nearest earlier line that is still there. */
export function reinsert(lines: LogLine[], old: LogLine[], lost: LogLine[]): LogLine[] {
  const present = new Set(lines.map(keyOf));
  const returning = new Set(lost);
  const behind = new Map<string, LogLine[]>([['', []]]);
  let anchor = '';
  for (const line of old) {
    if (present.has(keyOf(line))) behind.set((anchor = keyOf(line)), behind.get(anchor) ?? []);
    else if (returning.has(line)) behind.get(anchor)!.push(line);
  }
  const take = (key: string): LogLine[] => behind.get(key)?.splice(0) ?? [];
  return [...take(''), ...lines.flatMap(line => [line, ...take(keyOf(line))])];
}
