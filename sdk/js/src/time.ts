export type Timer = ReturnType<typeof setTimeout>;

/** Milliseconds before a retry: doubling from half a second up to 30 s, less up to half at random. */
export function backoff(failures: number): number {
  return Math.min(30_000, 500 * 2 ** failures) * (1 - Math.random() / 2);
}

/** Settles as `work` does, or rejects with the signal's reason as soon as that is aborted. */
export function until<T>(signal: AbortSignal, work: T | Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}
