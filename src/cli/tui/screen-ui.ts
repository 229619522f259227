import { rowsOfPane, type Composer } from '../../codex/composer.js';
import { explain } from '../../base/errors.js';
import type { Ui } from '../../session/ui.js';
import { createSerial } from '../../base/serial.js';
import type { BranchesSource } from '../../terminal/branches-model.js';
import { branchesView } from '../../terminal/branches.js';
import { conflictsDialog, type Conflict, type Resolution } from '../../terminal/conflicts.js';
import { dialog, type Question } from '../../terminal/dialog.js';
import type { DiffMode, DiffSource, UndoTicks } from '../../terminal/diff-model.js';
import { diffViewer } from '../../terminal/diff-viewer.js';
import type { Display, Overlay } from '../../terminal/display.js';
import type { Keyboard } from '../../terminal/keyboard.js';
import { indent, wrap } from '../../terminal/layout.js';
import type { Screen } from '../../terminal/mirror.js';
import { Notes, type Tone } from '../../terminal/notes.js';
import type { PanelFactory, PanelHost } from '../../terminal/panel.js';
import type { Halves, Picked, PickedUndo, PickerSource } from '../../terminal/picker-model.js';
import { picker } from '../../terminal/picker.js';
import type { Size } from '../../terminal/pty.js';
import type { Line } from '../../terminal/text.js';
import { terminalSize } from '../../terminal/tty.js';
import { complain } from '../report.js';
import { COMMANDS, completionsOf } from './commands.js';

const FRAME_PATIENCE_MS = 500;
const LABEL_COLUMNS = 17;

/** Everything that codexr shows inside Codex's screen. */
export class ScreenUi implements Ui {
  private readonly notes = new Notes();
  private status: { rows?: [string, string][] } | undefined;
  private panel: PanelHost<never> | undefined;
  private activity: string | undefined;
  private closed = false;
  private readonly panels = createSerial();

  constructor(
    private readonly display: Display,
    private readonly keyboard: Keyboard,
    private readonly resizeCodex: (size: Size) => void,
    private readonly composer: () => Composer | undefined,
  ) {
    display.setOverlay((screen, size) => this.overlay(screen, size));
  }

  ask(question: Question): Promise<number | undefined> {
    return this.run(dialog(question));
  }

  askConflicts(conflicts: Conflict[]): Promise<Resolution[] | undefined> {
    return conflicts.length > 0 ? this.run(conflictsDialog(conflicts)) : Promise.resolve([]);
  }

  pick(source: PickerSource, halves: Halves): Promise<Picked | PickedUndo | undefined> {
    return this.run(picker(source, halves));
  }

  pickBranch(source: BranchesSource): Promise<string | undefined> {
    return this.run(branchesView(source));
  }

  showDiff(source: DiffSource, mode: DiffMode): Promise<UndoTicks | undefined> {
    return this.run(diffViewer(source, mode));
  }

  say(message: string, tone?: Tone): void {
    this.notes.add(message, tone, Boolean(this.composer()?.text));
    this.display.refreshOverlay();
  }

  /** What the engine is at, beside the composer or in the top row of an open view. Undefined takes it away. */
  showActivity(text: string | undefined): void {
    if (text === this.activity) return;
    this.activity = text;
    if (text) this.say(text, 'busy');
    else this.dismiss('busy');
    this.panel?.redraw();
  }

  warn(error: unknown): void {
    if (this.closed) complain(error);
    else this.say(explain(error), 'warning');
  }

  /** Codex has ended: every question is cancelled, and the terminal goes back to the shell. */
  async close(): Promise<void> {
    this.closed = true;
    this.panel?.finish(undefined);
    this.display.setOverlay(undefined);
    await this.display.reset();
  }

  /** The rows may have to wait for a first capture. By then the user may have moved on. */
  showStatus(rows: Promise<[string, string][]>): void {
    const status: typeof this.status = (this.status = {});
    rows.then(
      ready => {
        status.rows = ready;
        this.display.refreshOverlay();
      },
      (error: unknown) => this.warn(error),
    );
  }

  /** With a tone, only a note of that tone goes. */
  dismiss(tone?: Tone): void {
    if (this.notes.isEmpty && !this.status) return;
    this.notes.dismiss(tone);
    if (!tone) this.status = undefined;
    this.display.refreshOverlay();
  }

  /** Codex learns of a new size only once a panel is closed: its answer to a resize cannot wait. */
  resized(): void {
    if (this.closed) return;
    if (this.panel) return this.panel.redraw();
    const [size, { mirror }] = [terminalSize(), this.display];
    if (size.columns === mirror.size.columns && size.rows === mirror.size.rows) return;
    this.display.resize(size);
    this.resizeCodex(size);
  }

  private run<Result>(create: PanelFactory<Result>): Promise<Result | undefined> {
    return this.panels(async () => {
      const { display, keyboard } = this;
      await display.until(() => true, FRAME_PATIENCE_MS);
      if (this.closed) return undefined;
      const { screen } = display.mirror;
      const transcriptRows = screen.rows.slice(0, this.composer()?.top).findLastIndex(Boolean) + 1;
      display.coverUp();
      return new Promise<Result | undefined>(resolve => {
        let open = true;
        const redraw = (): void => {
          if (!open) return;
          const lines = panel.render(terminalSize());
          if (this.activity) lines[0] = [[`• ${this.activity}`, 'accent']];
          display.drawPanel(lines, terminalSize(), transcriptRows);
        };
        const finish = (result: Result | undefined): void => {
          [open, this.panel] = [false, undefined];
          release();
          display.uncover();
          this.resized();
          resolve(result);
        };
        const panel = create({ finish, redraw });
        const release = keyboard.take(key => {
          // The Enter that opened the panel may still be down.
          if (key.name === 'passive' || key.name === 'report' || (key.repeat && key.name === 'enter')) return;
          panel.press(key);
          redraw();
        });
        this.panel = { finish, redraw };
        redraw();
      });
    });
  }

  private overlay(screen: Screen, { columns }: Size): ReturnType<Overlay> {
    // Above Codex's first row there may be shell history, which could not be drawn again.
    const first = this.display.mirror.alternate ? 0 : Math.max(0, screen.rows.findIndex(Boolean));
    if (this.status?.rows) return placeStatus(screen, first, statusLines(this.status.rows, columns));
    const composer = this.composer();
    const names = composer && !composer.side ? completionsOf(composer.text) : [];
    // This runs after every frame, and reading a pane takes a millisecond that Codex could use.
    if (names.length === 0 && this.notes.isEmpty) return undefined;
    const rows = composer ? rowsOfPane(screen, composer) : screen.rows;
    if (names.length === 0 || !this.notes.canWait) {
      const placed = this.notes.place({
        rows,
        columns: composer ? composer.right - composer.left : columns,
        first,
        composer,
      });
      return placed && { ...placed, within: composer };
    }
    const lines = names.map((name): Line => ['  ', [name.padEnd(9), 'accent'], [` ${COMMANDS[name]}`, 'dim']]);
    // Codex's own list lies above the composer, and leaves the footer free.
    const below = rows.findIndex((row, y) => y > composer!.bottom && row !== '');
    return { y: below < 0 ? composer!.bottom + 1 : below, lines, within: composer };
  }
}

function statusLines(rows: [string, string][], columns: number): Line[] {
  const lines = rows.flatMap(([label, value]) =>
    wrap(value, columns - LABEL_COLUMNS - 3).map((line, i): Line => [
      [(label && i === 0 ? `${label}:` : '').padEnd(LABEL_COLUMNS), 'dim'],
      ...line,
    ]),
  );
  return [[], ...indent(lines), []];
}

/** Right above Codex's own status if that leaves room, and otherwise wherever the least of it is hidden. */
function placeStatus({ rows }: Screen, first: number, lines: Line[]): ReturnType<Overlay> {
  const heading = rows.findLastIndex(row => />_ (Session status|OpenAI Codex)/.test(row));
  const above = heading - lines.length - Number(rows[heading - 1]?.startsWith('╭') ?? false);
  return { y: Math.max(first, above), lines: above >= first ? lines : lines.slice(1, -1) };
}
