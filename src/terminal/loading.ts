export type Loaded<Value> = { value: Value; error?: undefined } | { value?: undefined; error: string };

/** What a view needs in order to load something in the background. */
export interface Loader {
  redraw(): void;
  explain(error: unknown): string;
}

/** Loads one value at a time, always the one asked for last, so that scrolling fast leaves no backlog. */
export class Latest<Value> {
  private loaded: { key: unknown; result: Loaded<Value> } | undefined;
  private loading = false;

  constructor(private readonly loader: Loader) {}

  /** Undefined until it is there. The view is then drawn again, and asks again. */
  get(key: unknown, load: () => Promise<Value>): Loaded<Value> | undefined {
    if (this.loaded && this.loaded.key === key) return this.loaded.result;
    if (!this.loading) void this.load(key, load);
    return undefined;
  }

  private async load(key: unknown, load: () => Promise<Value>): Promise<void> {
    this.loading = true;
    const result = await new Promise<Value>(resolve => resolve(load())).then(
      value => ({ value }),
      (error: unknown) => ({ error: this.loader.explain(error) }),
    );
    [this.loaded, this.loading] = [{ key, result }, false];
    this.loader.redraw();
  }
}

/** Something for each row of a list, loaded when the row first shows, and kept. */
export class PerRow<Row, Value> {
  private readonly known = new Map<Row, Loaded<Value | undefined>>();
  private readonly batches: Latest<void>;

  constructor(
    private readonly loader: Loader,
    private readonly load: (rows: Row[]) => Promise<(Value | undefined)[]>,
  ) {
    this.batches = new Latest(loader);
  }

  request(visible: Row[]): void {
    const missing = [...new Set(visible)].filter(row => !this.known.has(row));
    if (missing.length === 0) return;
    this.batches.get(missing, async () => {
      try {
        const values = await this.load(missing);
        missing.forEach((row, i) => this.known.set(row, { value: values[i] }));
      } catch (error) {
        for (const row of missing) this.known.set(row, { error: this.loader.explain(error) });
      }
    });
  }

  get(row: Row): Loaded<Value | undefined> | undefined {
    return this.known.get(row);
  }
}

export const loaderFor = (host: Pick<Loader, 'redraw'>, source: Pick<Loader, 'explain'>): Loader => ({
  redraw: () => host.redraw(),
  explain: error => source.explain(error),
});
