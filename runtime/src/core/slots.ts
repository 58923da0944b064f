import type { Slot, Tensor } from "../descriptor.ts";
import type { Device } from "../device.ts";
import { roundUp } from "../dtypes.ts";

/** A slot that grows once tends to grow again, so it gets spare room, unless it is large enough to near a limit. */
const SPARE_FACTOR = 1.25;
/** One that keeps its contents is copied each time, so it doubles until that gives it this much. */
const KEPT_SPARE_BYTES = 64 << 10;
const MOST_SPARE_BYTES = 16 << 20;

/** Knows which device has each slot and how large it is, and decides when it grows. */
export class Slots {
  /** Rises whenever a slot gets new storage. */
  version = 0;
  /** The version at which each slot last did. */
  readonly movedAt: number[];
  readonly #capacities: number[];
  readonly #slots: Slot[];
  readonly device: Device;
  /** The device with CPU memory: `device` itself, on the CPU backends. */
  readonly host: Device;

  constructor(slots: Slot[], device: Device, host: Device) {
    this.#slots = slots;
    this.device = device;
    this.host = host;
    this.movedAt = slots.map(() => 0);
    this.#capacities = slots.map(() => 0);
  }

  deviceOf(tensor: Tensor): Device {
    return "slot" in tensor ? this.#owner(tensor.slot) : tensor.host ? this.host : this.device;
  }

  reserve(slot: number, bytes: number, keep?: boolean): void {
    const capacity = this.#capacities[slot];
    if (capacity && bytes <= capacity) return;
    const most = Math.min(bytes + MOST_SPARE_BYTES, this.#owner(slot).mostSlotBytes ?? Infinity);
    const least = keep ? capacity + Math.min(capacity, KEPT_SPARE_BYTES) : 0;
    const roomy = Math.min(Math.max(capacity * SPARE_FACTOR, least), most);
    const size = roundUp(Math.max(bytes, roomy, 1), 16);
    // If the device refuses, the slot counts as empty.
    this.#capacities[slot] = 0;
    this.movedAt[slot] = ++this.version;
    this.#owner(slot).allocate(slot, size, keep ? capacity : 0);
    this.#capacities[slot] = size;
  }

  /** Lets the device pack a slot afresh, if it can do that cheaply. */
  release(slot: number): void {
    const owner = this.#owner(slot);
    if (!owner.release) return;
    owner.release(slot);
    this.#capacities[slot] = 0;
  }

  /** A GPU reports a failed allocation only later: then no slot that has moved since can be trusted. */
  distrustSince(version: number): void {
    this.movedAt.forEach((movedAt, slot) => {
      if (movedAt > version) this.#capacities[slot] = 0;
    });
  }

  #owner(slot: number): Device {
    return this.#slots[slot].host ? this.host : this.device;
  }
}
