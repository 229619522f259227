import { parentOf, type BytePath } from '../base/paths.js';
import type { Span } from '../history/spans.js';
import type { Edit } from '../history/trails.js';
import { isBornBefore } from '../scan/stat.js';
import type { Arrival } from '../store/records.js';
import type { Decision, Decisions, Situation } from './decision.js';

export interface Origin {
  /** The edit that brought it. */
  edit: Edit;
  /** Undefined where no snapshot saw it leave. */
  from?: BytePath;
}

/** Tells what is older than the change that brought it, and so was moved and not made. */
export class Origins {
  private readonly windows: Span[];
  private readonly recorded = new Map<Span, Map<BytePath, Arrival>>();
  private readonly departures = new Map<Span, Map<BytePath | undefined, BytePath>>();

  constructor(
    private readonly situation: Situation,
    private readonly decisions: Decisions,
  ) {
    const taken = [...decisions.values()].flatMap(decision => decision.taken);
    this.windows = [...new Set(taken.map(({ span }) => span))];
  }

  /** Where what is at the path now came from. Undefined for what the changes made themselves. */
  of(decision: Decision): Origin | undefined {
    const own = this.turnsEdits(decision);
    for (const edit of own.toReversed()) {
      const origin = this.recordedFor(decision.path, edit);
      if (origin) return origin;
    }
    const made = own.findLast(({ before }) => before.kind === 'absent');
    const born = made && this.situation.facts.statOf(decision.path)?.born;
    return born !== undefined && this.predates(born, made!.span) ? { edit: made! } : undefined;
  }

  turnsEdits({ taken }: Decision): Edit[] {
    const { exact, choices } = this.situation;
    return exact && choices.all ? [] : taken.filter(({ by }) => by === 'turn');
  }

  /** Where what this edit brought came from, if a snapshot saw it arrive. */
  recordedFor(path: BytePath, edit: Edit): Origin | undefined {
    const arrival = edit.after.kind === 'absent' ? undefined : this.arrivalIn(edit.span, path);
    if (!arrival) return undefined;
    const origin = { edit, from: arrival.from && arrival.from + path.slice(arrival.path.length) };
    // A folder that the changes made may hold what they had moved into it.
    return this.predates(arrival.born, edit.span) || this.before(origin) ? origin : undefined;
  }

  /** The path that held it before all the changes, however often it was moved since. */
  homeOf(origin: Origin): Decision | undefined {
    const earlier = this.before(origin);
    return earlier ? this.homeOf(earlier) : this.decisions.get(origin.from ?? '');
  }

  /** True if the path was moved to another that snapshots see, during that span. */
  departs(path: BytePath, span: Span): boolean {
    const departures = this.departures.getOrInsertComputed(
      span,
      () => new Map(span.arrived?.map(one => [one.from, one.path])),
    );
    let moved = path;
    while (moved !== '' && !departures.has(moved)) moved = parentOf(moved);
    // A folder may have left without it.
    const destination = moved === '' ? undefined : this.decisions.get(departures.get(moved) + path.slice(moved.length));
    return destination?.edits.some(edit => edit.span === span && edit.after.kind !== 'absent') ?? false;
  }

  /** How it had come to the place that it left. */
  private before({ from = '', edit }: Origin): Origin | undefined {
    const source = this.decisions.get(from);
    const earlier = source ? this.turnsEdits(source).filter(({ span }) => span.start < edit.span.start) : [];
    for (const one of earlier.reverse()) {
      const origin = this.recordedFor(from, one);
      if (origin || one.before.kind === 'absent') return origin;
    }
    return undefined;
  }

  private predates(born: number, span: Span): boolean {
    const isMadeIn = ({ start, end }: Span): boolean => !isBornBefore(born, start) && born <= end;
    return isBornBefore(born, span.start) && !this.windows.some(isMadeIn);
  }

  private arrivalIn(span: Span, path: BytePath): Arrival | undefined {
    if (!span.arrived?.length) return undefined;
    const arrivals = this.recorded.getOrInsertComputed(span, () => new Map(span.arrived?.map(one => [one.path, one])));
    for (let above = path; above !== ''; above = parentOf(above)) if (arrivals.has(above)) return arrivals.get(above);
    return undefined;
  }
}
