import { Ledger } from '../../src/history/ledger.ts';

const KINDS = { m: 'manual', d: 'draft', t: 'turn', s: 'step', p: 'pause', e: 'end', r: 'safety' };

/**
 * Records from a line such as `t1 s1 e1 m1 t2`. The letter is the kind: turn, step, pause, end, draft, manual, or r for
 * a restore's safety snapshot. The digit is the turn. Each word is also its record's id and tree.
 */
export function snapshots(words, fields = {}) {
  return words.split(' ').map(id => {
    const kind = KINDS[id[0]];
    const isInTurn = 'tspe'.includes(id[0]);
    return {
      ...{ type: 'snapshot', id, kind, roots: ['/p'], tree: id },
      ...(kind !== 'manual' && { thread: 'A' }),
      ...(isInTurn && { turn: id[1] }),
      ...((isInTurn || kind === 'draft') && { next: 'pe'.includes(id[0]) ? 'user' : 'turn' }),
      ...(kind === 'safety' && { after: `${id}'` }),
      ...fields,
    };
  });
}

export const restore = (id, fields) => ({ type: 'restore', id, roots: ['/p'], ...fields });

/** Records come a second apart, unless they have a time. A function makes its records from the ledger so far. */
export function ledgerOf(...records) {
  const ledger = new Ledger();
  let time = 0;
  const accept = record => {
    if (typeof record === 'function') return record(ledger, (time += 1000)).forEach(one => ledger.accept(one));
    ledger.accept({ time: (time += 1000), ...record });
  };
  records
    .flat(2)
    .flatMap(record => (typeof record === 'string' ? snapshots(record) : record))
    .forEach(accept);
  return ledger;
}

export const idsOf = records => [...records].map(record => record.id ?? record).join(' ');
