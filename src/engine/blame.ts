import { CodexrError } from '../base/errors.js';
import { parentOf, toNative, type BytePath } from '../base/paths.js';
import { stagesOf } from '../history/stages.js';
import { splitLines } from '../restore/text/blame.js';
import { canonical } from '../scan/expand.js';
import { POLICIES } from '../scan/reasons.js';
import { statOf } from '../scan/stat.js';
import { putBytes } from '../store/content.js';
import type { Entry } from '../store/entry.js';
import type { Hash } from '../store/hash.js';
import type { Snapshot } from '../store/records.js';
import type { Place } from './api.js';
import { textOnDisk } from './changes.js';
import type { Core } from './core.js';
import { LineAuthors } from './line-authors.js';
import { projectsNear } from './lookups.js';
import type { Project } from './projects.js';
import { scan } from './workspace.js';
import { isAlive } from './writer.js';

export interface Blame {
  /** The file as it is on disk, one character a byte. */
  lines: string[];
  /** For each line, the prompt that last changed it, if one did. */
  authors: (Pick<Snapshot, 'id' | 'label' | 'time' | 'thread'> | undefined)[];
}

export async function blame(core: Core, place: Place, given: BytePath): Promise<Blame> {
  const path = canonical(given);
  const bytes = textOnDisk(path);
  if (!bytes && !statOf(path)) throw new CodexrError('not-found', `There is no file ${toNative(given)}`);
  if (!bytes) throw new CodexrError('usage', `${toNative(given)} is not a text file of at most 8 MB`);
  const { project, last, entry } = await latestWith(core, place, path);
  const { store, ledger } = project;
  // Only a look at the whole workspace tells whether a file that is new here was moved from elsewhere.
  const seen = entry.kind === 'absent' ? await lookAround(core, project, last) : undefined;
  return store.read(() => {
    const onDisk: Entry = {
      kind: 'file',
      mode: entry.kind === 'file' ? entry.mode : 0,
      ...putBytes(store.objects, bytes),
    };
    const tree = store.trees.patch(seen && store.objects.has(seen) ? seen : ledger.treeAfter(last), [[path, onDisk]]);
    const stages = stagesOf(ledger, { tree, time: Date.now() }, writer => isAlive(store.layout, writer));
    const prompts = new Map<string | undefined, Blame['authors'][number]>(
      ledger.turns().map(({ id: turn, before: { id, label, time, thread } }) => [turn, { id, label, time, thread }]),
    );
    return {
      lines: splitLines(bytes),
      authors: new LineAuthors(store, stages).of(path).map(turn => prompts.get(turn)),
    };
  });
}

/** The latest snapshot that knows whether the file was there. */
async function latestWith(
  core: Core,
  place: Place,
  path: BytePath,
): Promise<{ project: Project; last: Snapshot; entry: Entry }> {
  const found = [];
  let why = 'no snapshot covers it';
  const projects = await projectsNear(core, { roots: [parentOf(path), ...place.roots] });
  for (const project of projects) {
    const { store, ledger } = project;
    const reading = store.read(() => {
      for (const last of [...ledger.snapshots.values()].reverse()) {
        if (last.deleted) continue;
        const entry = store.trees.lookup(ledger.treeAfter(last), path);
        if (entry.kind !== 'unknown') return { project, last, entry };
        why = `it is ${POLICIES[entry.reason].wording}`;
        // What is outside one conversation's workspace may be in another's.
        if (entry.reason !== 'outside') break;
      }
      return undefined;
    });
    const latest = await (project === projects[0] ? reading : core.projects.unlessBroken(project, reading));
    if (latest) found.push(latest);
  }
  if (found.length === 0) throw new CodexrError('not-found', `${toNative(path)} has no history: ${why}`);
  return found.sort((a, b) => b.last.time - a.last.time)[0]!;
}

async function lookAround(core: Core, project: Project, { roots }: Snapshot): Promise<Hash> {
  const { orInMemory } = await import('./planning.js');
  return orInMemory(core, project, async () => (await scan(core.workspace.enter(project, { roots }, true), true)).tree);
}
