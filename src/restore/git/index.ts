export { followPointer, gitFoldersOf } from './folders.js';
export { planRepository } from './plan.js';
export type { GitEdit, GitFolders, GitPlan, GitSpan, GitView } from './types.js';
