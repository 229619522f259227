import type { Rollout } from '../codex/rollout.js';
import type { Threads } from '../codex/threads.js';
import type { Tui } from '../codex/tui.js';
import type { Layout } from '../base/layout.js';
import type { Conversation } from '../history/lineage.js';
import type { Follower } from './follower.js';
import type { Recorder } from './recorder.js';
import type { RemoteEngine } from '../engine/remote-engine.js';
import type { Ui } from './ui.js';

/** What the commands in the composer work with. */
export interface Session {
  home: string;
  layout: Layout;
  engine: RemoteEngine;
  recorder: Recorder;
  follower: Follower;
  threads: Threads;
  tui: Tui;
  ui: Ui;
}

export const conversationOf = (rollout: Rollout): Conversation => ({
  thread: rollout.id,
  turns: rollout.transcript.turns.map(turn => turn.id),
});
