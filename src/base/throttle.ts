const INTERVAL_MS = 100;
// Work that ends sooner than this needs no progress at all.
const QUIET_START_MS = 300;

/** Passes on a few calls a second, once calls have kept coming for a while. */
export function throttle<Args extends unknown[]>(report: (...args: Args) => void): (...args: Args) => void {
  let [last, next] = [0, 0];
  return (...args) => {
    const now = Date.now();
    if (now - last > 5 * QUIET_START_MS) next = now + QUIET_START_MS;
    last = now;
    if (now < next) return;
    next = now + INTERVAL_MS;
    report(...args);
  };
}
