// Keeping slow work in order, so that a late answer never replaces a later one.

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** One call of `work` at a time. Calls that come meanwhile are merged into one more, so none piles up. */
export function coalesced(work) {
  let running = null;
  let wanted = false;
  const drain = async () => {
    try {
      while (wanted) {
        wanted = false;
        // A failure of work that is out of date already is of no interest.
        await work().catch((error) => wanted || Promise.reject(error));
      }
    } finally {
      running = null;
    }
  };
  return () => {
    wanted = true;
    running ??= drain();
    return running;
  };
}

/** Gives a function that runs each piece of work after those before it. */
export function inTurn() {
  let last = Promise.resolve();
  return (work) => {
    last = last.then(work, work);
    return last;
  };
}
