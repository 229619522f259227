import type { BytePath } from '../base/paths.js';
import type { Classifier } from './classify.js';
import type { Folder, Item, Model } from './model.js';
import type { Limits } from './scope.js';

/** A file that is new or has changed. */
export interface Candidate {
  folder: Folder;
  name: string;
  item: Item;
  size: number;
}

/**
 * Admits the files that git does not track, smallest first and git's objects last. Bulk never crowds out a small
 * file. It holds at most twice as many candidates as can fit.
 */
export class Budget {
  private candidates: Candidate[] = [];
  private readonly exempted: Candidate[] = [];
  private readonly builds = new Map<BytePath, Candidate[]>();

  constructor(
    private readonly model: Model,
    private readonly classifier: Classifier,
    private readonly limits: Limits,
    private readonly reject: (candidate: Candidate, reason: 'build' | 'over-budget') => void,
  ) {}

  offer(candidate: Candidate): void {
    const { build } = candidate.folder.rules;
    if (build === undefined) return this.enter(candidate);
    if (this.model.largeBuilds.has(build)) return this.leaveInBuild(candidate);
    if (this.builds.getOrInsert(build, []).push(candidate) >= this.limits.buildFiles) this.settleBuild(build);
  }

  /** Charges those that fit, and gives them in the order offered. */
  admit(): Candidate[] {
    for (const build of this.builds.keys()) this.settleBuild(build);
    this.trim();
    for (const candidate of this.candidates) this.model.charge(candidate.item, this.chargeOf(candidate));
    return [...this.exempted, ...this.candidates];
  }

  private enter(candidate: Candidate): void {
    if (this.model.tally.charged.exact && this.inGit(candidate.folder, candidate.item)) this.exempted.push(candidate);
    else if (this.candidates.push(candidate) >= this.limits.files * 2) this.trim();
  }

  private settleBuild(build: BytePath): void {
    const offered = this.builds.get(build)!;
    this.builds.delete(build);
    const saved = [...this.model.files(this.model.folderAt(build))].flatMap(([, { charge }]) => charge ?? []);
    const sizes = [...saved.map(Math.abs), ...offered.map(({ size }) => size)];
    const fits = sizes.length < this.limits.buildFiles && sizes.reduce((a, b) => a + b, 0) < this.limits.buildBytes;
    if (!fits) this.model.largeBuilds.add(build);
    for (const candidate of offered) {
      if (fits) this.enter(candidate);
      else this.leaveInBuild(candidate);
    }
  }

  private leaveInBuild(candidate: Candidate): void {
    if (this.inGit(candidate.folder, candidate.item)) this.exempted.push(candidate);
    else this.reject(candidate, 'build');
  }

  private trim(): void {
    const { limits } = this;
    const { charged } = this.model.tally;
    const offered = this.candidates.reduce((sum, { size }) => sum + size, 0);
    const hasRoom = charged.smallBytes + charged.bulkBytes + offered <= limits.bytes;
    if (this.candidates.length === 0 || (hasRoom && charged.files + this.candidates.length <= limits.files)) return;
    if (!charged.exact) this.exemptTracked();

    const rank = (candidate: Candidate): number => (candidate.folder.rules.git ? 1 : 0);
    const rejected = new Set<Candidate>();
    let { files, smallBytes, bulkBytes } = charged;
    for (const candidate of this.candidates.toSorted((a, b) => rank(a) - rank(b) || a.size - b.size)) {
      const isBulk = this.isBulk(candidate);
      if (files >= limits.files || smallBytes + (isBulk ? bulkBytes : 0) + candidate.size > limits.bytes) {
        rejected.add(candidate);
        this.reject(candidate, 'over-budget');
        continue;
      }
      files++;
      if (isBulk) bulkBytes += candidate.size;
      else smallBytes += candidate.size;
    }
    this.candidates = this.candidates.filter(candidate => !rejected.has(candidate));
  }

  private exemptTracked(): void {
    const { model } = this;
    model.tally.charged.exact = true;
    for (const [folder, item] of model.files())
      if (item.charge !== undefined && this.inGit(folder, item)) model.charge(item, undefined);
    for (const candidate of this.candidates.splice(0))
      (this.inGit(candidate.folder, candidate.item) ? this.exempted : this.candidates).push(candidate);
  }

  private isBulk({ folder, size }: Candidate): boolean {
    return size > this.limits.bulkBytes || folder.rules.git !== undefined;
  }

  private chargeOf(candidate: Candidate): number {
    return this.isBulk(candidate) ? -candidate.size : candidate.size;
  }

  private inGit(folder: Folder, item: Item): boolean {
    return this.classifier.inGit(this.model.stamps.paths[item.slot]!, folder.rules);
  }
}
