/** A cache that forgets its oldest entries once their weights pass a limit. */
export class Recent<Key, Value> {
  private readonly entries = new Map<Key, { value: Value; weight: number }>();
  private weight = 0;

  constructor(private readonly limit: number) {}

  get(key: Key): Value | undefined {
    return this.entries.get(key)?.value;
  }

  set(key: Key, value: Value, weight: number): Value {
    this.delete(key);
    // Many at a time: finding a Map's first key takes longer with each one that was deleted before it.
    for (const oldest of this.weight + weight > this.limit ? this.entries.keys() : []) {
      if (this.weight + weight <= this.limit * 0.75) break;
      this.delete(oldest);
    }
    this.entries.set(key, { value, weight });
    this.weight += weight;
    return value;
  }

  clear(): void {
    this.entries.clear();
    this.weight = 0;
  }

  private delete(key: Key): void {
    this.weight -= this.entries.get(key)?.weight ?? 0;
    this.entries.delete(key);
  }
}
