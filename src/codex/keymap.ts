import { bytesOf, parseStroke } from '../terminal/strokes.js';
import { setting, stringsOf, type Table } from './config.js';

/** Each action's bindings. A binding is a stroke, or two with a space between them. */
export type Keymap = Record<'submit' | 'queue' | 'interrupt' | 'editor', string[]>;

export function readKeymap(config: Table): Keymap {
  const written = (path: string): string[] | undefined => {
    const value = setting(config, 'tui', 'keymap', ...path.split('.'));
    return typeof value === 'string' ? [value] : stringsOf(value);
  };
  const leaders = written('global.leader') ?? ['ctrl-x'];
  const bindings = (fallback: string, ...paths: string[]): string[] =>
    (paths.map(written).find(Boolean) ?? [fallback]).flatMap(binding => {
      const [first = '', ...rest] = binding.trim().split(/\s+/);
      const starts = first.toLowerCase() === 'leader' ? leaders : [first];
      return starts.map(start => [start, ...rest].map(parseStroke).join(' '));
    });
  return {
    submit: bindings('enter', 'composer.submit', 'global.submit'),
    queue: bindings('tab', 'composer.queue', 'global.queue'),
    interrupt: bindings('esc', 'chat.interrupt_turn'),
    editor: bindings('ctrl-g', 'global.open_external_editor'),
  };
}

/** The bytes that press one of the bindings. A single stroke is surer than two, which must come in time. */
export function keysFor(bindings: string[]): string | undefined {
  return (bindings.find(binding => !binding.includes(' ')) ?? bindings[0])?.split(' ').map(bytesOf).join('');
}
