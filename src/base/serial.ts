export type Serial = <T>(task: () => Promise<T> | T) => Promise<T>;

/** A queue that runs tasks one after another. A failure goes to that task's caller and stops no other. */
export function createSerial(): Serial {
  let last: Promise<unknown> = Promise.resolve();
  return task => {
    const result = last.then(task);
    last = Promise.allSettled([result]);
    return result;
  };
}
