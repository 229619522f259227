/** Names in the order of their bytes. A scan asks for them in nearly that order, so it seldom has to search. */
export class SortedNames {
  private next = 0;

  constructor(readonly names: string[]) {}

  indexOf(name: string): number | undefined {
    const at = this.names[this.next] === name ? this.next : this.firstFrom(name);
    const found = this.names[at] === name;
    this.next = found ? at + 1 : at;
    return found ? at : undefined;
  }

  hasPrefix(prefix: string): boolean {
    return this.names[this.firstFrom(prefix)]?.startsWith(prefix) === true;
  }

  private firstFrom(name: string): number {
    let [low, high] = [0, this.names.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.names[middle]! < name) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
