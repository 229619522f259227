import type { BytePath } from '../base/paths.js';
import type { RemoteEngine } from '../engine/remote-engine.js';

export type Actor = 'turn' | 'user' | 'unsure';
export interface Place {
  roots: BytePath[];
  conversation?: { thread: string; turns?: string[]; folders?: BytePath[] };
  denied?: string[];
}
export type Moment = { thread?: string; keptBy?: string; next?: Actor; previous?: Actor } & (
  | { kind: 'draft'; label?: string; named?: BytePath[] }
  | { kind: 'turn'; turn: string; label?: string; named?: BytePath[]; late?: boolean }
  | { kind: 'step'; turn: string; label?: string; named?: BytePath[] }
  | { kind: 'pause'; turn: string }
  | { kind: 'end'; turn: string }
);
export interface CaptureOptions {
  sweep?: boolean;
  replaces?: string;
  asOf?: number;
  bulk?: boolean;
}
export interface Taken {
  id: string;
  time: number;
  swept: boolean;
  label?: string;
  late?: boolean;
}

/** The calls that the recorder makes. */
export interface RecorderEngine {
  warm(place: Place): Promise<{ notice?: string }>;
  capture(place: Place, moment: Moment, options: CaptureOptions): Promise<Taken>;
  amend(
    id: string,
    fields: { turn?: string; thread?: string; keptBy?: string; label?: string; next?: Actor },
  ): Promise<void>;
  recheck(id: string): Promise<void>;
  hasSnapshots(place: Place): Promise<boolean>;
  skipBulk(): Promise<void>;
  cancel(): Promise<void>;
}

/** This engine knows no pauses and no bulk, and its waits cannot be ended. */
export function recorderEngine(engine: RemoteEngine): RecorderEngine {
  return {
    warm: place => engine.warm(place).then(() => engine.saveCache().then(() => ({}))),
    async capture(place, { kind, ...moment }, options) {
      if (kind === 'pause') return engine.warm(place).then(id => ({ id, time: Date.now(), swept: true }));
      const { snapshot, swept } = await engine.capture(place, { ...moment, kind }, options);
      return { id: snapshot.id, time: snapshot.time, label: snapshot.label, late: snapshot.late, swept };
    },
    amend: async (id, fields) => void (await engine.amend(id, { ...fields, kind: 'turn' })),
    recheck: id => engine.recheck(id),
    hasSnapshots: place => engine.hasSnapshots(place.conversation!),
    skipBulk: () => Promise.resolve(),
    cancel: () => Promise.resolve(),
  };
}
