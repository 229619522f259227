import fs from 'node:fs';
import { join } from 'node:path';
import { disk, makeFolders } from '../base/disk.js';
import { MISSING, tolerate } from '../base/errors.js';
import { FORMAT_VERSION, type Layout } from '../base/layout.js';
import type { BytePath } from '../base/paths.js';
import { readFileEntry } from '../scan/read-entry.js';
import { allProjects, enlist, formatOf, withReserve, writeFormat } from '../store/catalog.js';
import { decodeFrames } from '../store/frames.js';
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

const LOSSLESS: Repair = { lostRecords: 0, abandonedRestores: [], healed: 0, losses: [] };
const NOTHING: Verdict = { snapshots: 0, objects: 0, damagedLog: [], damagedJournals: [], broken: [] };

/** Reads and checks every project. */
export async function verify(core: Core): Promise<(Verdict & { project: string; bytesOnDisk: number })[]> {
  const { layout, projects, events } = core;
  const verdicts = [];
  for (const project of projects.all()) {
    const { store, key } = project;
    const check = async (): Promise<Verdict & { bytesOnDisk: number }> => {
      const bytesOnDisk = store.bytesOnDisk();
      if (!hasLog(project) && store.exists()) return { ...NOTHING, damagedLog: [0], bytesOnDisk };
      return { ...(await store.read(() => verifyStore(store, events.progress))), bytesOnDisk };
    };
    const verdict = await projects.unlessBroken(project, check());
    verdicts.push({ project: key, ...(verdict ?? { ...NOTHING, bytesOnDisk: 0, unchecked: true }) });
  }
  const damagedLog = damageSetAside(layout);
  if (damagedLog?.length) verdicts.push({ ...NOTHING, project: layout.damaged, bytesOnDisk: 0, damagedLog });
  return verdicts;
}

/** The damaged places in the log of a store that an upgrade set aside. Undefined if there is no such store. */
function damageSetAside({ damaged }: Layout): number[] | undefined {
  if (!fs.existsSync(damaged)) return undefined;
  const log = tolerate(MISSING, () => fs.readFileSync(join(damaged, 'log'))) ?? Buffer.alloc(0);
  const { damagedAt, end } = decodeFrames(log);
  return end === 0 ? [0] : damagedAt;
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
export async function repair(core: Core): Promise<(Repair & { project: string; unchecked?: boolean })[]> {
  const { layout, projects } = core;
  const repairs = [];
  if (allProjects(layout).length > 0 && formatOf(layout) !== FORMAT_VERSION) {
    await writeFormat(layout);
    repairs.push({ ...LOSSLESS, project: layout.format });
  }
  for (const project of projects.all()) {
    const mend = withReserve(layout, async () => ({ mended: await repairProject(core, project) }));
    const { mended } = (await projects.unlessBroken(project, mend)) ?? { mended: { ...LOSSLESS, unchecked: true } };
    if (mended) repairs.push({ ...mended, project: project.key });
  }
  const damagedLog = damageSetAside(layout);
  if (damagedLog) repairs.push({ ...LOSSLESS, project: layout.damaged, lostRecords: damagedLog.length });
  fs.rmSync(layout.damaged, { recursive: true, force: true });
  return repairs;
}

async function repairProject(core: Core, project: Project): Promise<Repair | undefined> {
  const { layout, events } = core;
  const { store, ledger, key } = project;
  if (!store.exists()) return undefined;
  await makeFolders(store.layout.packs);
  // An empty log is a damaged one, so its loss is still named if this repair is cut short.
  if (!hasLog(project)) fs.closeSync(disk.create(store.layout.log));
  return store.own(async () => {
    let wasUnlisted = false;
    for (const root of new Set([...ledger.snapshots.values()].flatMap(({ roots }) => roots)))
      if (await enlist(layout, root, key)) wasUnlisted = true;
    const { broken, damagedLog, damagedJournals } = verifyStore(store, events.progress);
    const faults = broken.length + damagedLog.length + damagedJournals.length + store.objects.losses;
    if (faults === 0 && !store.log.lacksWrite) return wasUnlisted ? LOSSLESS : undefined;
    return repairStore(store, (snapshots, paths) => heal(core, project, snapshots, paths), events.progress);
  });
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
