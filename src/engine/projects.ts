import fs from 'node:fs';
import { join } from 'node:path';
import { disk, makeFolders, removeFile, syncPath } from '../base/disk.js';
import { CodexrError, MISSING, toCodexrError, tolerate } from '../base/errors.js';
import { FORMAT_VERSION, projectLayoutOf, type Layout } from '../base/layout.js';
import { impatient, type Waiting } from '../base/lock.js';
import { isWithin, parentOf, type BytePath } from '../base/paths.js';
import { Ledger } from '../history/ledger.js';
import { inFamily } from '../history/lineage.js';
import { isHomeOrDrive } from '../scan/classify.js';
import { canonical } from '../scan/expand.js';
import { workTreeAround } from '../scan/git.js';
import { allProjects, enlist, formatOf, keepReserve, keyOf, projectsWith, writeFormat } from '../store/catalog.js';
import type { Snapshot } from '../store/records.js';
import { Store } from '../store/store.js';
import type { Place } from './api.js';

const SHORTEST_ID = 4;
export const DISCARDED = '.discarded';

export interface Project {
  key: string;
  store: Store;
  ledger: Ledger;
}

/** Finds and opens projects' stores. Nothing here looks at a project that has no bearing on the question. */
export class Projects {
  private readonly opened = new Map<string, Project>();
  private readonly named = new Set<string>();
  private lastPlace: { key: string; project: Project } | undefined;

  constructor(
    readonly layout: Layout,
    private readonly home: BytePath,
    private readonly waiting: Waiting,
    private readonly passedOver?: (problem: string) => void,
  ) {}

  open(key: string): Project {
    return this.opened.getOrInsertComputed(key, () => this.visit(key, this.waiting));
  }

  /** Frees the memory of one that is no longer of interest. */
  forget(key: string): void {
    if (this.lastPlace?.project.key !== key) this.opened.delete(key);
  }

  /** One at a time, and none is kept in memory. */
  *all(): Generator<Project> {
    for (const key of allProjects(this.layout)) yield this.opened.get(key) ?? this.visit(key, impatient(this.waiting));
  }

  /** One project's damage or locks fail no command about others: it is named, and passed over. */
  async unlessBroken<T>({ key }: Project, work: Promise<T>): Promise<T | undefined> {
    try {
      return await work;
    } catch (cause) {
      const { code, message } = toCodexrError(cause);
      if (code !== 'store-damaged' && code !== 'busy' && code !== 'io') throw cause;
      if (!this.named.has(key)) this.passedOver?.(`Passed over the snapshots of ${key}: ${message}.`);
      this.named.add(key);
      return undefined;
    }
  }

  /** By a rename first, since half a store would look like a damaged one. */
  async discard(key: string): Promise<void> {
    const [{ root }, discarded] = [projectLayoutOf(this.layout, key), join(this.layout.unused, key + DISCARDED)];
    fs.rmSync(discarded, { recursive: true, force: true });
    disk.rename(root, discarded);
    await syncPath(this.layout.projects);
    fs.rmSync(discarded, { recursive: true, force: true });
    this.opened.delete(key);
  }

  /** The repository around a root, or else the root itself. */
  folderOf(root: BytePath): BytePath {
    const workTree = workTreeAround(root);
    return workTree === undefined || isHomeOrDrive(workTree, this.home) || isWithin(this.home, workTree)
      ? root
      : workTree;
  }

  /** A conversation stays with the project in which it began, wherever it works now. */
  async of({ roots, conversation }: Place): Promise<Project> {
    const key = [conversation?.thread, ...roots].join('\0');
    if (this.lastPlace?.key === key) return this.lastPlace.project;
    const own = keyOf(this.folderOf(canonical(roots[0]!)));
    const folders = conversation ? [...(conversation.folders ?? []), roots[0]!] : [];
    const others = new Set(folders.flatMap(folder => projectsWith(this.layout, canonical(folder))));
    others.delete(own);
    let project = this.open(own);
    for (const other of [...others].map(known => this.open(known))) {
      const { ledger, store } = other;
      const knows = (): boolean =>
        ledger.branches.has(conversation!.thread) ||
        [...ledger.snapshots.values()].some(inFamily(ledger, conversation));
      if (await this.unlessBroken(other, store.read(knows))) project = other;
    }
    this.lastPlace = { key, project };
    return project;
  }

  /** The nearest folder, from this one up, that `has` something in a project, and the projects in which it has. */
  async nearest(folder: BytePath, has: (project: Project, root: BytePath) => boolean): Promise<[BytePath, Project[]]> {
    const own = keyOf(this.folderOf(folder));
    for (let root = folder; ; root = parentOf(root)) {
      const found: Project[] = [];
      for (const project of this.with(root)) {
        const reading = project.store.read(() => has(project, root));
        if (await (project.key === own ? reading : this.unlessBroken(project, reading))) found.push(project);
      }
      if (found.length > 0 || root === '') return [root, found];
    }
  }

  /** Those that work in this folder or in one above it. */
  around(folder: BytePath): Project[] {
    return [...new Set([...this.with(folder), ...(folder === '' ? [] : this.around(parentOf(folder)))])];
  }

  /** Looks near `place` first, then in each project whose log mentions the id. A unique beginning will do. */
  async withSnapshot(place: Place, id: string): Promise<[Project, Snapshot]> {
    const own = await this.of(place);
    const near = new Set([own, ...this.around(canonical(place.roots[0]!))]);
    const mentions = (key: string): boolean | undefined =>
      tolerate([...MISSING, 'EACCES', 'EIO', 'EISDIR'], () =>
        fs.readFileSync(projectLayoutOf(this.layout, key).log).includes(`"id":"${id}`),
      );
    const far = (): Project[] =>
      allProjects(this.layout)
        .filter(mentions)
        .map(key => this.open(key));
    const found: [Project, Snapshot][] = [];
    for (const projects of [() => near, far]) {
      for (const project of projects()) {
        const reading = project.store.read(() => matching(project.ledger, id));
        const snapshots = (await (project === own ? reading : this.unlessBroken(project, reading))) ?? [];
        if (snapshots[0]?.id === id) return [project, snapshots[0]];
        found.push(...snapshots.map((snapshot): [Project, Snapshot] => [project, snapshot]));
      }
      if (found.length === 1) return found[0]!;
      if (found.length > 1) break;
    }
    const problem = found.length === 0 ? `There is no snapshot ${id}` : `More than one snapshot begins with ${id}`;
    throw new CodexrError('not-found', problem, { hint: '`codexr snapshots list` shows the ids.' });
  }

  /** Creates whatever is missing for a project to be written and found from these roots. */
  async prepare(project: Project, roots: BytePath[]): Promise<void> {
    const { layout } = this;
    if (formatOf(layout) !== FORMAT_VERSION) await writeFormat(layout);
    if (!project.store.exists()) {
      await makeFolders(layout.unused);
      tolerate(['EEXIST'], () => fs.closeSync(disk.create(join(layout.unused, project.key))));
      await keepReserve(layout);
    }
    for (const root of roots) await enlist(layout, root, project.key);
  }

  /** It has a snapshot now, so it is no longer one of those that a launch alone has left behind. */
  markUsed({ key }: Project): void {
    const marker = join(this.layout.unused, key);
    if (fs.existsSync(marker)) removeFile(marker);
  }

  private with(root: BytePath): Project[] {
    return projectsWith(this.layout, root).map(key => this.open(key));
  }

  private visit(key: string, waiting: Waiting): Project {
    const ledger = new Ledger();
    return { key, ledger, store: new Store(projectLayoutOf(this.layout, key), ledger, waiting) };
  }
}

function matching({ snapshots }: Ledger, id: string): Snapshot[] {
  const exact = snapshots.get(id);
  const isMatch = (snapshot: Snapshot): boolean => id.length >= SHORTEST_ID && snapshot.id.startsWith(id);
  return (exact ? [exact] : [...snapshots.values()].filter(isMatch)).filter(({ deleted }) => !deleted);
}
