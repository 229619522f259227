/** A `total` of 0 means that it is not known. */
export type Progress = (task: string, done: number, total: number) => void;

/** Awaited now and then by long work, so that the thread can serve others. It throws to end that work. */
export type Pace = () => Promise<void> | void;
