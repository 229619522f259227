import type { BranchesSource } from '../terminal/branches-model.js';
import type { Conflict, Resolution } from '../terminal/conflicts.js';
import type { Question } from '../terminal/dialog.js';
import type { DiffMode, DiffSource, UndoTicks } from '../terminal/diff-model.js';
import type { Tone } from '../terminal/notes.js';
import type { Halves, Picked, PickedUndo, PickerSource } from '../terminal/picker-model.js';

/** Undefined from any of the questions means that the user cancelled. */
export interface Ui {
  /** Gives the index of the choice. */
  ask(question: Question): Promise<number | undefined>;
  /** Gives an answer for each, in order. */
  askConflicts(conflicts: Conflict[]): Promise<Resolution[] | undefined>;
  pick(source: PickerSource, halves: Halves): Promise<Picked | PickedUndo | undefined>;
  /** Gives the id of the attempt to switch to, which is never the current one. */
  pickBranch(source: BranchesSource): Promise<string | undefined>;
  /** Gives ticks only if the user chose to undo something. */
  showDiff(source: DiffSource, mode: DiffMode): Promise<UndoTicks | undefined>;
  say(message: string, tone?: Tone): void;
}
