import { createSerial } from '../base/serial.js';
import { toBytePath } from '../base/paths.js';
import type { Place, SnapshotFields, Taken } from '../engine/workspace.js';
import { Postponed } from './postponed.js';
import type { RemoteEngine } from '../engine/remote-engine.js';

const LABEL_LENGTH = 200;
// The turn that an Enter starts is seen within milliseconds. After a longer wait its snapshot is taken again.
const DRAFT_FRESH_MS = 2000;
// A sweep takes two cores, and right after a hook or a tool Codex needs one to send its request.
const SWEEP_DELAY_MS = 80;

/** Where a turn runs, and whose it is. */
export interface Site extends Pick<SnapshotFields, 'thread' | 'keptBy'> {
  place: Place;
}

export interface Work {
  label?: string;
  /** Native paths that it names. */
  named?: string[];
}

export interface RecorderHost {
  /** Resolves true to go on without a snapshot. */
  failed(error: unknown): Promise<boolean>;
  warn(error: unknown): void;
}

interface TurnState {
  start?: Taken;
  /** A hook has held the turn since its snapshot was taken, so the snapshot is known to be in time. */
  barred: boolean;
  /** The user chose to go on without snapshots. */
  waived: boolean;
  /** Where it last ran, until its end is recorded. */
  open?: Site;
}

interface Sweep {
  site: Site;
  run: () => Promise<unknown>;
  /** Only a further tool needs it. */
  forNextTool?: boolean;
}

/**
 * Three sources report a turn: the Enter that submits it, Codex's hooks, and the rollout. Whichever come, it gets one
 * snapshot.
 */
export class Recorder {
  private readonly serial = createSerial();
  private readonly turns = new Map<string, TurnState>();
  private readonly kept = new Set<string>();
  private draft: { start?: Taken; roots: string; waived: boolean } | undefined;
  /** It runs while the model thinks or the user reads, and at the latest before the next snapshot. */
  private readonly owed = new Postponed<Sweep>(SWEEP_DELAY_MS, ({ site, run }) => this.inBackground(site, run));
  /** It has taken, or tried to take, a snapshot. */
  used = false;

  constructor(
    private readonly engine: RemoteEngine,
    private readonly switchedOn: boolean,
    private readonly host: RecorderHost,
  ) {}

  /** A conversation that has snapshots keeps getting them. */
  async covers({ place: { conversation } }: Site): Promise<boolean> {
    if (this.switchedOn || !conversation) return this.switchedOn;
    if (!this.kept.has(conversation.thread) && (await this.engine.hasSnapshots(conversation)))
      this.kept.add(conversation.thread);
    return this.kept.has(conversation.thread);
  }

  /** A failure here is met again by the next snapshot, where the user gets a say. */
  async warm(site: Site): Promise<void> {
    await Promise.allSettled([
      this.covers(site).then(
        async covered => covered && this.engine.warm(site.place).then(() => this.engine.saveCache()),
      ),
    ]);
  }

  sweep(site: Site): void {
    this.inBackground(site, () => this.engine.warm(site.place));
  }

  /** The Enter barrier. `sweep` is for work that no hook will hold, and so cannot wait for a recheck. */
  beforeSubmit(site: Site, work: Work, sweep: boolean): Promise<boolean> {
    const draft = { roots: site.place.roots.join('\0'), waived: false, start: undefined as Taken | undefined };
    return this.barrier(
      site,
      () => draft,
      async () => {
        this.draft = draft;
        draft.start = await this.capture(site, { kind: 'draft', ...fieldsOf(work) }, sweep);
      },
    );
  }

  /** From the rollout, after the fact. */
  turnStarted(site: Site, turn: string): void {
    this.inBackground(site, () => this.begin(site, turn));
  }

  promptSubmitted(site: Site, turn: string, prompt: string): Promise<boolean> {
    const go = this.barrier(
      site,
      () => this.stateOf(turn),
      () => this.bar(site, turn, { label: prompt }, false),
    );
    this.owed.set({ site, run: () => this.recheck(this.stateOf(turn).start) });
    return go;
  }

  beforeTool(site: Site, turn: string, work: Work): Promise<boolean> {
    return this.barrier(
      site,
      () => this.stateOf(turn),
      async () => {
        await this.bar(site, turn, {}, true);
        if (this.stateOf(turn).waived) return;
        this.stateOf(turn).open = site;
        await this.capture(site, { kind: 'step', turn, ...fieldsOf(work) }, false);
      },
    );
  }

  /** A tool may have written in ways that no watcher sees. */
  toolFinished(site: Site): void {
    if (!this.owed.task?.forNextTool)
      this.owed.set({ site, run: () => this.engine.warm(site.place), forNextTool: true });
  }

  turnEnded(site: Site, turn: string, prompt?: string): void {
    let end: Taken | undefined;
    if (this.owed.task?.forNextTool) this.owed.cancel();
    this.inBackground(site, async () => {
      const state = this.turns.get(turn);
      if (!state?.open || !state.start) return;
      state.open = undefined;
      end = await this.capture(site, { kind: 'end', turn }, false);
      if (prompt && !state.start.snapshot.label)
        await this.engine.amend(state.start.snapshot.id, fieldsOf({ label: prompt }));
    });
    this.owed.set({ site, run: () => this.recheck(end) });
  }

  /** For turns whose end no rollout will report. With `draft`, also for one that nothing reported at all. */
  async endAll({ thread, draft }: { thread?: string; draft?: Site } = {}): Promise<void> {
    await this.settled();
    for (const [turn, { open }] of this.turns)
      if (open && (!thread || open.thread === thread)) this.turnEnded(open, turn);
    const unclaimed = this.draft?.start?.snapshot.id;
    if (draft && unclaimed) this.inBackground(draft, () => this.capture(draft, { kind: 'end', turn: unclaimed }, true));
    await this.settled();
  }

  settled(): Promise<void> {
    this.owed.flush();
    return this.serial(() => undefined);
  }

  /** Without a hook, the draft is the only snapshot that is surely in time. */
  private async begin(site: Site, turn: string, atHook = false): Promise<void> {
    if (this.turns.has(turn)) return;
    const [state, draft] = [
      this.stateOf(turn),
      this.draft?.roots === site.place.roots.join('\0') ? this.draft : undefined,
    ];
    this.draft = undefined;
    [state.open, state.waived] = [site, draft?.waived ?? false];
    if (draft?.start) {
      const snapshot = await this.engine.amend(draft.start.snapshot.id, {
        kind: 'turn',
        turn,
        thread: site.thread,
        keptBy: site.keptBy,
      });
      state.start = { ...draft.start, snapshot };
    } else if (!state.waived && !atHook) {
      state.start = await this.capture(site, { kind: 'turn', turn, late: true }, false);
    }
  }

  /** The first hook of a turn: nothing has run yet, so a late or stale snapshot can still be replaced. */
  private async bar(site: Site, turn: string, work: Work, sweep: boolean): Promise<void> {
    await this.begin(site, turn, true);
    const state = this.stateOf(turn);
    if (state.barred || state.waived) return;
    const { snapshot: old, swept } = state.start ?? {};
    const { label = old?.label } = fieldsOf(work);
    if (!old || old.late || Date.now() - old.time > DRAFT_FRESH_MS || (sweep && !swept)) {
      state.start = await this.capture(site, { kind: 'turn', turn, label }, sweep, old?.id);
    } else if (label !== old.label) {
      state.start!.snapshot = await this.engine.amend(old.id, { label });
    }
    state.barred = true;
  }

  private capture(
    { place, thread, keptBy }: Site,
    fields: SnapshotFields,
    sweep: boolean,
    replaces?: string,
  ): Promise<Taken> {
    this.used = true;
    return this.engine.capture(place, { ...fields, thread, keptBy }, { sweep, replaces });
  }

  private barrier(site: Site, subject: () => { waived: boolean }, task: () => Promise<void>): Promise<boolean> {
    this.owed.flush();
    return this.serial(async () => {
      try {
        if (await this.covers(site)) await task();
        return true;
      } catch (error) {
        return (subject().waived = await this.host.failed(error));
      }
    });
  }

  private async recheck(taken: Taken | undefined): Promise<void> {
    if (!taken || taken.swept) return;
    taken.swept = true;
    await this.engine.recheck(taken.snapshot.id);
  }

  private inBackground(site: Site, task: () => Promise<unknown>): void {
    this.owed.flush();
    this.serial(async () => (await this.covers(site)) && task()).catch((error: unknown) => this.host.warn(error));
  }

  private stateOf(turn: string): TurnState {
    if (!this.turns.has(turn)) this.turns.set(turn, { barred: false, waived: false });
    return this.turns.get(turn)!;
  }
}

function fieldsOf({ label, named }: Work): Pick<SnapshotFields, 'label' | 'named'> {
  return { label: label?.trim().slice(0, LABEL_LENGTH), ...(named?.length ? { named: named.map(toBytePath) } : {}) };
}
