// A restart that several stories take part in: the gateway is killed once each has reached its place.

function latch() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

export class Outage {
  #kill = latch();
  #down = latch();
  #over = latch();
  #arrivals = [];
  #localRuns = [];
  /** Settles once the gateway is dead. */
  down = this.#down.opened;
  /** Settles once it is up again. */
  over = this.#over.opened;

  /** One story's view of the outage. The story must call `leave` when it ends, however it does. */
  join() {
    const [arrival, localRun] = [latch(), latch()];
    this.#arrivals.push(arrival.opened);
    return {
      down: this.down,
      over: this.over,
      /** Settles just before the kill. With `local`, the gateway stays down until `localDone`. */
      reached: ({ local } = {}) => {
        if (local) this.#localRuns.push(localRun.opened);
        arrival.open();
        return this.#kill.opened;
      },
      localDone: localRun.open,
      leave: () => [arrival, localRun].forEach(({ open }) => open()),
    };
  }

  async play(gateway) {
    await Promise.all(this.#arrivals);
    this.#kill.open();
    await gateway.kill();
    this.#down.open();
    await Promise.all(this.#localRuns);
    await gateway.start();
    this.#over.open();
  }
}
