// A restart that several stories take part in: the gateway is killed once each has reached its place.

export class Outage {
  #kill = Promise.withResolvers();
  #down = Promise.withResolvers();
  #over = Promise.withResolvers();
  #arrivals = [];
  #localRuns = [];
  /** Settles once the gateway is dead. */
  down = this.#down.promise;
  /** Settles once it is up again. */
  over = this.#over.promise;

  /** One story's view of the outage. The story must call `leave` when it ends, however it does. */
  join() {
    const [arrival, localRun] = [Promise.withResolvers(), Promise.withResolvers()];
    this.#arrivals.push(arrival.promise);
    return {
      down: this.down,
      over: this.over,
      /** Settles just before the kill. With `local`, the gateway stays down until `localDone`. */
      reached: ({ local } = {}) => {
        if (local) this.#localRuns.push(localRun.promise);
        arrival.resolve();
        return this.#kill.promise;
      },
      localDone: localRun.resolve,
      leave: () => [arrival, localRun].forEach(({ resolve }) => resolve()),
    };
  }

  async play(gateway) {
    await Promise.all(this.#arrivals);
    this.#kill.resolve();
    await gateway.kill();
    this.#down.resolve();
    await Promise.all(this.#localRuns);
    await gateway.start();
    this.#over.resolve();
  }
}
