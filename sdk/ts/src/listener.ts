/** Calls code of the page, whose error must not stop the session. */
export function callListener<T>(listener: (value: T) => void, value: T): void {
  try {
    listener(value);
  } catch (thrown) {
    // It is reported as uncaught, like an error in any event handler, and the session goes on.
    queueMicrotask(() => {
      throw thrown;
    });
  }
}
