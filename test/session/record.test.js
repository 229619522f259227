import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { record } from '../../src/session/record.ts';
import { actorOf, NOT_RECORDED } from '../../src/session/recording.ts';

const live = (...turns) => ({ turns, agents: false });
const AGENTS = { turns: [], agents: true };
const roots = '/project';
const enter = more => ({ type: 'submitted', roots, isCommand: false, sweep: false, bulk: false, ...more });
const started = (turn = '1') => ({ type: 'started', turn, roots });
const prompt = (turn = '1', time = 0) => ({ type: 'prompt', turn, roots, time });
const tool = more => ({ type: 'tool', turn: '1', roots, time: 0, activity: live('1'), bulk: false, ...more });
const quiet = more => ({ type: 'activity', activity: live(), ran: true, ...more });
const ended = more => ({ type: 'ended', turn: '1', activity: live(), ...more });
const [asked, answered] = [false, true].map(answered => ({ type: 'approval', answered }));
const failing = event => ({ ...event, fails: true });
const thinking = [enter(), started(), prompt()];
const interrupted = [...thinking, tool(), ended({ interrupted: true, activity: live('1') })];
const leftRunning = [...thinking, tool(), ended({ activity: live('1') })];

/** Plays the engine: each capture is taken, or fails, before the next event. */
function play(events, state = NOT_RECORDED) {
  const effects = [];
  for (const event of events) {
    const change = record(Object.freeze(state), event);
    state = change.state;
    for (const effect of change.effects) {
      effects.push(effect);
      if (effect.type !== 'capture') continue;
      const { moment, options } = effect;
      const taken = { id: moment.kind, time: 0, swept: options.sweep, late: moment.late, label: moment.label };
      ({ state } = record(state, { type: event.fails ? 'failed' : 'taken', moment, options, taken }));
      if (event.fails) break;
    }
  }
  return { state, effects };
}

/** `previous<kind>next`, then the options. */
function spell({ type, moment, options, recheck, fields, id }) {
  if (type === 'amend') return `amend ${fields.next ?? fields.label}`;
  if (type !== 'capture') return [type, id].join(' ').trim();
  const flags = Object.entries({ late: moment.late, ...options, recheck: recheck && !options.sweep })
    .filter(([, value]) => value)
    .map(([name, value]) => (value === true ? name : `${name}=${value}`));
  return [`${moment.previous ? `${moment.previous}<` : ''}${moment.kind}>${moment.next ?? 'turn'}`, ...flags].join(' ');
}

// prettier-ignore
test.each([
  ['an Enter that starts nothing leaves the time to the user', [], [enter({ isCommand: true })], ['draft>user']],
  ['a !command’s time is the turn’s once it starts', [enter({ isCommand: true })], [started()], ['amend turn']],
  ['an Enter in the middle of a turn is no start for the next', [...thinking, enter(), tool(), quiet(), ended()], [prompt('2')], ['turn>user recheck']],
  ['without hooks the whole turn is the turn’s', [enter()], [started(), quiet(), ended({ time: 9 })], ['amend turn', 'end>user asOf=9 recheck']],
  ['the prompt hook takes no snapshot of its own', [enter(), started()], [prompt()], ['amend user', 'recheck draft']],
  ['the hook may come before the rollout', [enter({ sweep: true })], [prompt(), started()], ['amend user']],
  ['steering changes nothing', thinking, [prompt('1', 9000)], []],
  ['a stale draft is replaced', [enter()], [prompt('1', 9000)], ['turn>user replaces=draft recheck']],
  ['a draft of other roots is not claimed', [enter({ roots: '/other' })], [prompt()], ['turn>user recheck']],
  ['a queued prompt’s late snapshot is replaced', [], [started(), prompt()], ['turn>turn late', 'turn>user replaces=turn recheck']],
  ['a turn with no prompt hook is swept before its tool', [enter(), started()], [tool()], ['turn>user sweep replaces=draft', 'step>turn']],
  ['a start is never replaced once a tool has run', [started(), quiet({ unannounced: true })], [tool()], ['step>turn']],
  ['nor that of a !command', [enter({ isCommand: true }), started()], [prompt('1', 9000), ended()], ['end>user recheck']],
  ['a step opens a window and its output closes it', thinking, [tool(), quiet({ time: 7 }), ended()], ['step>turn', 'pause>user asOf=7 recheck', 'end>user']],
  ['a command that yielded keeps it open', [...thinking, tool()], [quiet({ activity: live('1') })], []],
  ['only the first shell step saves bulk', thinking, [tool(), tool({ bulk: true }), tool({ bulk: true })], ['step>turn', 'step>turn bulk', 'step>turn']],
  ['a !command in a turn is a swept step', thinking, [tool({ typed: true, bulk: true })], ['step>turn sweep bulk']],
  ['the wait for an approval is the user’s', [...thinking, tool()], [asked, asked, answered, answered], ['pause>user recheck', 'pause>turn']],
  ['unless another tool runs', [...thinking, tool({ activity: live('1', '1') })], [asked], []],
  ['an approval that no key gave is corrected', [...thinking, tool(), asked], [quiet()], ['turn<pause>user recheck']],
  ['also where the command then yields', [...thinking, tool(), asked], [quiet({ activity: live('1') })], ['turn<pause>turn']],
  ['a refusal is not', [...thinking, tool(), asked], [quiet({ ran: false }), quiet()], []],
  ['a tool that no hook announced is corrected', thinking, [quiet({ unannounced: true })], ['turn<pause>user recheck']],
  ['after the turn it is unsure', [...thinking, ended()], [quiet({ unannounced: true })], ['unsure<pause>user recheck']],
  ['a turn that ran nothing changed nothing', [started()], [ended({ ranNothing: true })], ['user<end>user']],
  ['a command that outlives an interrupt is the turn’s', [...thinking, tool()], [interrupted.at(-1)], ['end>turn', 'start-grace']],
  ['until it ends', interrupted, [quiet({ time: 5 }), { type: 'grace-over', turn: '1' }], ['pause>user asOf=5 recheck']],
  ['or the grace does', interrupted, [{ type: 'grace-over', turn: '1' }], ['pause>unsure recheck']],
  ['or the next prompt comes', interrupted, [enter()], ['draft>unsure']],
  ['or it is stopped', interrupted, [{ type: 'stopped' }, { type: 'stopped' }], ['pause>user sweep']],
  ['a background command makes the time after its turn unsure', [...thinking, tool()], [leftRunning.at(-1), quiet()], ['end>unsure recheck', 'pause>user recheck']],
  ['and the time outside the next turn’s windows', [...leftRunning, enter({ sweep: true })], [prompt('2'), tool({ turn: '2', activity: live('1', '2') }), quiet({ activity: live('1') })], ['amend unsure', 'step>turn', 'pause>unsure recheck']],
  ['sub-agents keep the window open, and put off the end', [...thinking, tool()], [quiet({ activity: AGENTS }), ended({ activity: AGENTS }), quiet()], ['end>user recheck']],
  ['but not beyond the next prompt', [...thinking, tool(), ended({ activity: AGENTS })], [enter()], ['end>turn', 'draft>turn']],
  ['a turn whose end nothing reported ends with the next', thinking, [prompt('2')], ['end>user', 'turn>user recheck']],
  ['or with Codex', [...thinking, tool()], [{ type: 'stopped' }], ['end>user sweep']],
  ['a draft stands for a turn that nothing reported', [enter()], [{ type: 'stopped', claimDraft: true }], ['amend turn', 'end>user sweep']],
  ['a start without a label gets the prompt', [started()], [ended({ label: 'hello' })], ['amend hello', 'end>user recheck']],
  ['a failed start is tried again', [failing(prompt())], [tool()], ['turn>user sweep', 'step>turn']],
  ['a failed step saves bulk next time', [...thinking, failing(tool({ bulk: true }))], [tool({ bulk: true })], ['step>turn bulk']],
  ['a waived draft gives a turn with no snapshots', [failing(enter()), { type: 'waived', what: 'draft' }], [started(), prompt(), tool(), quiet(), ended(), enter()], ['unsure<draft>user']],
  ['the rest of a waived turn is the turn’s', [...thinking, failing(tool()), { type: 'waived', what: 'turn' }], [quiet(), tool(), ended()], ['turn<end>user recheck']],
  ['after a failed end nobody knows', [...thinking, tool(), failing(ended())], [enter()], ['unsure<draft>user']],
])('%s', (_, before, events, expected) => {
  expect(play(events, play(before).state).effects.map(spell)).toEqual(expected);
});

test('whatever the order of events, the store is told whose the present changes are', async () => {
  const activity = fc.constantFrom(live(), live('1'), AGENTS);
  const event = fc.oneof(
    fc.constantFrom(
      prompt(),
      started(),
      tool(),
      asked,
      answered,
      { type: 'stopped' },
      { type: 'grace-over', turn: '1' },
    ),
    fc.record({ activity, ran: fc.boolean(), unannounced: fc.boolean() }).map(quiet),
    fc.record({ activity, interrupted: fc.boolean() }).map(ended),
  );
  const property = fc.property(fc.array(event, { maxLength: 12 }), events => {
    const { state, effects } = play([...thinking, ...events]);
    const told = effects.flatMap(({ moment, fields }) => (moment ? (moment.next ?? 'turn') : (fields?.next ?? [])));
    expect(told.at(-1)).toBe(actorOf(state));
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
