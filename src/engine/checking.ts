import fs from 'node:fs';
import { listFolder } from '../base/disk.js';
import { FORMAT_VERSION } from '../base/layout.js';
import type { BytePath } from '../base/paths.js';
import { readFileEntry } from '../scan/read-entry.js';
import { allProjects, enlist, formatOf, withReserve, writeFormat } from '../store/catalog.js';
import type { Snapshot } from '../store/records.js';
import { repair as repairStore, type Repair } from '../store/repair.js';
import { verify as verifyStore, type Verdict } from '../store/verify.js';
import { inotifyLimit } from '../scan/watcher.js';
import { topOf } from '../store/trees.js';
import type { Place } from './api.js';
import type { Core } from './core.js';
import type { Project } from './projects.js';

export type { Repair, Verdict };

const hasLog = ({ store }: Project): boolean => fs.existsSync(store.layout.log);

/** Reads and checks every project. */
export async function verify(core: Core): Promise<(Verdict & { project: string; bytesOnDisk: number })[]> {
  const verdicts = [];
  for (const project of core.projects.all()) {
    const { store, key } = project;
    const logless = { snapshots: 0, objects: 0, damagedLog: [0], damagedJournals: [], broken: [] };
    const isReadable = hasLog(project) || !store.exists();
    verdicts.push({
      project: key,
      bytesOnDisk: store.bytesOnDisk(),
      ...(isReadable ? await store.read(() => verifyStore(store, core.events.progress)) : logless),
    });
  }
  return verdicts;
}

/** How many folders the latest snapshot here would have watched, and how many the system allows, if it watches. */
export async function watches(core: Core, place: Place): Promise<{ limit?: number; folders: number }> {
  const { store, ledger } = await core.projects.of(place);
  let folders = 0;
  await store.read(() => {
    const latest = [...ledger.snapshots.values()].at(-1);
    if (latest) store.trees.walk('', topOf(latest.tree), (_, entry) => void (entry.kind === 'folder' && folders++));
  });
  return { limit: inotifyLimit('max_user_watches'), folders };
}

/** Mends every project that needs it, and says what each has lost. */
export async function repair(core: Core): Promise<(Repair & { project: string })[]> {
  const { layout, projects, events } = core;
  if (allProjects(layout).length > 0 && formatOf(layout) !== FORMAT_VERSION) await writeFormat(layout);
  const repairs = [];
  for (const project of projects.all()) {
    const { store, ledger, key } = project;
    if (!store.exists()) continue;
    const lostLog = !hasLog(project) && listFolder(store.layout.packs).length > 0;
    if (lostLog) await store.log.rewrite([]);
    const mend = async (): Promise<Repair | undefined> => {
      for (const root of new Set([...ledger.snapshots.values()].flatMap(({ roots }) => roots)))
        await enlist(layout, root, key);
      const { broken, damagedLog, damagedJournals } = verifyStore(store, events.progress);
      if (broken.length + damagedLog.length + damagedJournals.length + store.objects.losses === 0 && !lostLog)
        return undefined;
      return repairStore(store, (snapshots, paths) => heal(core, project, snapshots, paths), events.progress);
    };
    const mended = await withReserve(layout, () => store.own(mend));
    if (mended) repairs.push({ ...mended, project: key, lostRecords: mended.lostRecords + Number(lostLog) });
  }
  return repairs;
}

/** Objects are named by their content, so saving the same files and folders again brings back the very same objects. */
async function heal(core: Core, project: Project, snapshots: Snapshot[], paths: Set<BytePath>): Promise<void> {
  const { store } = project;
  const places = new Map(snapshots.map(({ roots }) => [roots.join('\0'), roots]));
  const pins = new Set<BytePath>();
  for (const roots of places.values()) {
    const scanner = core.workspace.scannerFor(project, roots);
    try {
      await scanner.scan(true);
      await scanner.saveBulk();
      for (const path of paths) if (!scanner.classifier.barsPath(path, false)) pins.add(path);
    } finally {
      scanner.close();
    }
  }
  for (const path of pins) await readFileEntry(path, store.objects);
}
