// A thread that is opened again must have the permissions that it had, and no later thread may get them by that.
import { hasFlag, type Argument } from './arguments.js';
import { override, type Config } from './config.js';
import { sandboxPolicyOf } from './threads.js';
import type { Settings } from './transcript.js';

const SANDBOX_MODES = {
  dangerFullAccess: 'danger-full-access',
  workspaceWrite: 'workspace-write',
  readOnly: 'read-only',
  externalSandbox: 'read-only',
};
const BYPASSES = ['--yolo', '--dangerously-bypass-approvals-and-sandbox'];

const modeOf = (settings: Settings): string => SANDBOX_MODES[sandboxPolicyOf(settings, settings.cwd ?? '').type];

/** `/resume` gives a workspace-write thread that has no named profile the configured sandbox, even if that is none. */
export function wouldChangeSandbox({ merged }: Config, saved: Settings): boolean {
  const isUnnamed = !saved.active_permission_profile && modeOf(saved) === 'workspace-write';
  return isUnnamed && (merged.sandbox_mode !== 'workspace-write' || merged.default_permissions !== undefined);
}

/**
 * The flags under which a restarted Codex gives `settings` to a thread that was left with `saved`. A flag also outranks
 * the config of every project that `/cd` leads to. So there is none where the launch had none and the config will do.
 */
export function permissionFlags(launched: Argument[], config: Config, settings: Settings, saved: Settings): string[] {
  const { approval_policy: approval, approvals_reviewer: reviewer, active_permission_profile: profile } = settings;
  const { merged } = config;
  const mode = modeOf(settings);
  // This one holds for the first thread alone.
  if (hasFlag(launched, '--approve-for-me') && reviewer === 'auto_review' && mode === 'workspace-write' && !profile)
    return ['--approve-for-me'];

  const configured = merged.default_permissions ?? merged.sandbox_mode ?? ':workspace';
  const keepsSandbox = configured === profile?.id || configured === mode;
  const needsSandbox =
    hasFlag(launched, '--sandbox', ...BYPASSES) || !keepsSandbox || wouldChangeSandbox(config, saved);
  const needsApproval =
    hasFlag(launched, '--ask-for-approval', ...BYPASSES) || approval !== (merged.approval_policy ?? 'on-request');
  const sandbox =
    profile && !profile.id.startsWith(':') ? override('default_permissions', profile.id) : [`--sandbox=${mode}`];
  return [
    ...(needsApproval && typeof approval === 'string' ? override('approval_policy', approval) : []),
    ...(needsSandbox ? sandbox : []),
  ];
}
