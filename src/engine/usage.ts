import { tolerate } from '../base/errors.js';
import { projectLayoutOf } from '../base/layout.js';
import { isMilestone } from '../history/ledger.js';
import { families } from '../history/lineage.js';
import { allProjects } from '../store/catalog.js';
import { bytesOnDisk } from '../store/store.js';
import type { Place } from './api.js';
import type { Core } from './core.js';
import { nearestWithSnapshots } from './listing.js';

/** Each list has the largest first. */
export interface Usage {
  projects: { project: string; bytes: number; current: boolean }[];
  /** Of the current projects. `bytes` is what its snapshots added, and `prompt` its first. */
  conversations: { conversation: string; bytes: number; prompts: number; prompt?: string }[];
}

/** Reads no tree, and no other project's log. */
export async function usage(core: Core, place: Place): Promise<Usage> {
  const [, near] = await nearestWithSnapshots(core, place);
  const current = near.length > 0 ? near : [await core.projects.of(place)];
  const conversations = new Map<string, Usage['conversations'][number]>();
  for (const { store, ledger } of current)
    await store.read(() => {
      const familyOf = families(ledger);
      for (const { thread, keptBy = thread, added = 0, kind, label, deleted } of ledger.snapshots.values()) {
        if (!keptBy) continue;
        const conversation = familyOf(keptBy);
        const use = conversations.get(conversation) ?? { conversation, bytes: 0, prompts: 0 };
        conversations.set(conversation, use);
        use.bytes += added;
        if (kind !== 'turn' || deleted) continue;
        use.prompts++;
        use.prompt ??= label;
      }
    });
  const projects = allProjects(core.layout).map(project => ({
    project,
    bytes: tolerate(['EACCES', 'EIO'], () => bytesOnDisk(projectLayoutOf(core.layout, project))) ?? 0,
    current: current.some(({ key }) => key === project),
  }));
  const bySize = (a: { bytes: number }, b: { bytes: number }): number => b.bytes - a.bytes;
  return { projects: projects.sort(bySize), conversations: [...conversations.values()].sort(bySize) };
}

/** Opens every project's log. One that cannot be read counts for none: `verify` reports it. */
export async function countAllSnapshots(core: Core): Promise<number> {
  let total = 0;
  for (const project of core.projects.all()) {
    const counting = project.store.read(() => [...project.ledger.snapshots.values()].filter(isMilestone).length);
    total += (await core.projects.unlessBroken(project, counting)) ?? 0;
  }
  return total;
}
