import { nameOf, parentOf, type BytePath } from '../base/paths.js';

/** For a file both mean "save it". A folder to `list` gives its names; one to `save` is treated like a root. */
export type Pin = 'list' | 'save';

/** Paths that are tracked whatever the scope says, and the folders that lead to them. */
export class Pins {
  private readonly pins = new Map<BytePath, Pin>();
  private readonly leads = new Map<BytePath, Set<string>>();

  get size(): number {
    return this.pins.size;
  }

  get(path: BytePath): Pin | undefined {
    return this.pins.size === 0 ? undefined : this.pins.get(path);
  }

  paths(): Iterable<BytePath> {
    return this.pins.keys();
  }

  /** True if this is news. */
  add(path: BytePath, pin: Pin): boolean {
    const known = this.pins.get(path);
    if (known === pin || known === 'save') return false;
    this.pins.set(path, pin);
    this.leadTo(path);
    return true;
  }

  leadTo(path: BytePath): void {
    for (let child = path; child !== ''; child = parentOf(child)) {
      const names = this.leads.get(parentOf(child));
      if (names) return void names.add(nameOf(child));
      this.leads.set(parentOf(child), new Set([nameOf(child)]));
    }
  }

  namesIn(folder: BytePath): Set<string> | undefined {
    return this.leads.get(folder);
  }
}
