/** Holds one task back for a moment. It runs after the delay, or as soon as anything has to come after it. */
export class Postponed<Task> {
  private held: { task: Task; timer: NodeJS.Timeout } | undefined;

  constructor(
    private readonly delayMs: () => number,
    private readonly run: (task: Task) => void,
  ) {}

  get task(): Task | undefined {
    return this.held?.task;
  }

  set(task: Task): void {
    this.flush();
    this.held = { task, timer: setTimeout(() => this.flush(), this.delayMs()) };
  }

  flush(): void {
    const { task } = this;
    this.cancel();
    if (task !== undefined) this.run(task);
  }

  cancel(): void {
    clearTimeout(this.held?.timer);
    this.held = undefined;
  }
}
