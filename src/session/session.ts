import type { Threads } from '../codex/threads.js';
import type { Tui } from '../codex/tui.js';
import type { Layout } from '../base/layout.js';
import type { Follower } from './follower.js';
import type { Recorder } from './recorder.js';
import type { Engine } from '../engine/engine.js';
import type { Ui } from './ui.js';

/** What the commands in the composer work with. */
export interface Session {
  home: string;
  layout: Layout;
  engine: Engine;
  recorder: Recorder;
  follower: Follower;
  threads: Threads;
  tui: Tui;
  ui: Ui;
}
