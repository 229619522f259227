import fs from 'node:fs';
import { join } from 'node:path';
import { listFolder, removeFile, replaceFile, syncPath } from '../base/disk.js';
import { MISSING, tolerate } from '../base/errors.js';
import type { ProjectLayout } from '../base/layout.js';
import { decodeFrames, encodeFrame } from './frames.js';
import { parseJournal, type Journal } from './records.js';

const NAME = /^journal-(\w+)$/;
const pathOf = ({ root }: ProjectLayout, id: string): string => join(root, `journal-${id}`);

/**
 * The restores that have begun and not ended. Each is a file of its own, so that no damage to the log can make a
 * finished restore look unfinished. A damaged one has no `journal`.
 */
export function openJournals(layout: ProjectLayout): { id: string; journal?: Journal }[] {
  return listFolder(layout.root).flatMap(name => {
    const id = NAME.exec(name)?.[1];
    const bytes = id && tolerate(MISSING, () => fs.readFileSync(pathOf(layout, id)));
    if (!bytes) return [];
    const [frame] = decodeFrames(bytes).frames;
    return [{ id, journal: frame && parseJournal(frame.payload) }];
  });
}

export function writeJournal(layout: ProjectLayout, journal: Journal): Promise<void> {
  const frame = encodeFrame({ type: 'J', payload: Buffer.from(JSON.stringify(journal)) });
  return replaceFile(pathOf(layout, journal.restore.id), [frame]);
}

export function closeJournal(layout: ProjectLayout, id: string): Promise<void> {
  removeFile(pathOf(layout, id));
  return syncPath(layout.root);
}
