import type { Limits } from './scope.js';

export interface Candidate {
  size: number;
  mtime: number;
}

/** Keeps the newest files that fit, in the order offered, and never holds more than twice the budget. */
export class Budget<T extends Candidate> {
  private candidates: T[] = [];
  private readonly exempted: T[] = [];

  constructor(
    private readonly limits: Limits,
    /** Asked only once the budget is short, since most workspaces fit anyway. */
    private readonly exempt: (candidate: T) => boolean,
    private readonly reject: (candidate: T) => void,
  ) {}

  offer(candidate: T): void {
    if (this.candidates.push(candidate) >= this.limits.files * 2) this.trim();
  }

  admitted(): T[] {
    this.trim();
    return [...this.exempted, ...this.candidates];
  }

  private trim(): void {
    let { files, bytes } = this.limits;
    if (this.candidates.length <= files && this.candidates.reduce((sum, { size }) => sum + size, 0) <= bytes) return;
    this.candidates = this.candidates.filter(candidate => !(this.exempt(candidate) && this.exempted.push(candidate)));
    const rejected = new Set<T>();
    for (const candidate of this.candidates.toSorted((a, b) => b.mtime - a.mtime)) {
      if (files > 0 && candidate.size <= bytes) {
        files--;
        bytes -= candidate.size;
      } else {
        rejected.add(candidate);
        this.reject(candidate);
      }
    }
    this.candidates = this.candidates.filter(candidate => !rejected.has(candidate));
  }
}
