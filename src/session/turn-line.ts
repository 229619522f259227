import { isCancelled } from '../base/errors.js';
import type { FileChange } from '../engine/changes.js';
import type { TurnReport } from '../engine/timeline.js';
import { textOf } from '../terminal/text.js';
import { summarizeChanges } from './picker-source.js';
import { Postponed } from './postponed.js';
import type { Session } from './session.js';
import type { Site } from './site.js';
import { nameSome } from './wording.js';

// A queued prompt starts within this time, and its snapshot must not wait for a count.
const SETTLE_MS = 150;

/** The line after a turn. Turns that follow each other at once are reported when the last has ended. */
export class TurnLine {
  private ended: { site: Site; turn: string }[] = [];
  private readonly postponed = new Postponed<Session>(
    () => SETTLE_MS,
    session => {
      this.show(session).catch((error: unknown) => isCancelled(error) || this.warn(error));
    },
  );

  constructor(private readonly warn: (error: unknown) => void) {}

  turnRecorded(session: Session, site: Site, turn: string): void {
    this.ended = [...this.ended.filter(one => one.turn !== turn), { site, turn }];
    this.postponed.set(session);
  }

  private async show({ engine, follower, ui }: Session): Promise<void> {
    const { ended } = this;
    const isWanted = (): boolean => this.ended === ended && !follower.current?.transcript.running;
    const prompts = follower.current?.transcript.turns.filter(({ prompt }) => prompt).reverse() ?? [];
    for (const one of ended) {
      if (!isWanted()) return;
      const isShown = one.site.thread === follower.current?.id;
      const report = isShown ? await engine.reportOn(one.site.place, one.turn) : undefined;
      if (!report?.files.length || (report.losses.length === 0 && one !== ended.at(-1))) continue;
      const { stats } = await summarizeChanges(engine, report);
      const number = prompts.findIndex(({ id }) => id === one.turn) + 1;
      if (isWanted())
        ui.say(lineFor(report, stats.map(textOf).join(''), number), report.losses.length > 0 ? 'caution' : 'quiet');
    }
    if (isWanted()) this.ended = [];
  }
}

/** `number` is 0 for a turn that had no prompt, such as a goal's. */
export function lineFor({ losses, roots }: TurnReport, counts: string, number: number): string {
  const which = number > 1 ? ` ${number}` : '';
  if (losses.length === 0) return `Changed ${counts}${number > 0 ? ` · /changes${which}` : ''}`;
  const names = (some: FileChange[]): string =>
    nameSome(
      some.map(({ path, before }) => ({ path, isFolder: before.kind === 'folder' })),
      roots[0]!,
    );
  const deeds = (some: FileChange[]): string => {
    const deleted = some.filter(({ after }) => after.kind === 'absent');
    const emptied = some.filter(({ after }) => after.kind !== 'absent');
    if (deleted.length === 0) return `Emptied ${names(emptied)}`;
    return `Deleted ${names(deleted)}${emptied.length > 0 ? `, and emptied ${names(emptied)}` : ''}`;
  };
  const saved = losses.filter(({ before }) => before.kind !== 'unknown');
  const unsaved = losses.filter(({ before }) => before.kind === 'unknown');
  const remedy = number > 0 ? `/undo${which}` : '/rewind';
  return [
    ...(saved.length > 0 ? [`${deeds(saved)}, which git cannot bring back. ${remedy} can.`] : []),
    ...(unsaved.length > 0 ? [`${deeds(unsaved)}, which no snapshot holds.`] : []),
  ].join(' ');
}
