/**
 * A module worker under its creator's Content-Security-Policy. One that starts from its own address gets the policy in
 * that file's headers instead, and a static host sends none. One that starts from a blob inherits.
 */
export class ConfinedWorker extends Worker {
  constructor(url: string | URL, options?: WorkerOptions) {
    const script = new Blob([`import ${JSON.stringify(url)};`], { type: "text/javascript" });
    const address = URL.createObjectURL(script);
    super(address, { ...options, type: "module" });
    for (const type of ["message", "error"]) {
      this.addEventListener(type, () => URL.revokeObjectURL(address), { once: true });
    }
  }
}
