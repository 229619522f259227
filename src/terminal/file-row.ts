import type { DiffFile, LineCounts } from './diff-model.js';
import { clip, clipStart, justify, widthOf } from './layout.js';
import { grouped, type Line, type Style } from './text.js';

const STYLES: Record<DiffFile['change'], Style> = {
  added: 'added',
  removed: 'removed',
  changed: 'dim',
  moved: 'accent',
};
const VERB_COLUMNS = 8;

/** `lead` comes first: the selection's mark, and a box. */
export function fileRow(lead: string, file: DiffFile, counts: LineCounts | undefined, width: number): Line {
  const facts: Line = [];
  if (file.detail) facts.push([` ${file.detail}`, file.lost ? 'warning' : 'dim']);
  if (counts?.added) facts.push([` +${grouped(counts.added)}`, 'added']);
  if (counts?.removed) facts.push([` -${grouped(counts.removed)}`, 'removed']);
  const right = clip(facts, Math.floor(width * 0.4));
  const name = clipStart(nameOf(file), width - lead.length - VERB_COLUMNS - widthOf(right) - 2);
  return justify([lead, [file.change.padEnd(VERB_COLUMNS), STYLES[file.change]], name], right, width);
}

/** A move within one folder names the folder once. */
function nameOf({ name, from }: DiffFile): string {
  if (from === undefined) return name;
  const folder = from.slice(0, from.lastIndexOf('/', from.length - 2) + 1);
  return folder && name.startsWith(folder)
    ? `${folder}{${from.slice(folder.length)} → ${name.slice(folder.length)}}`
    : `${from} → ${name}`;
}
