// The rounds of `contentHash` in runtime/src/core/hash.ts, whose four lanes are one vector here.
#include "kernel.h"

extern "C" EXPORTED(mix_words) void mix_words(u32* state, const u32* words, int count) {
  Words lanes = load(state);
  Words primes[] = {splat(0x9e3779b1U), splat(0x85ebca77U)};
  pin(primes[0]);
  pin(primes[1]);
  for (const u32* const stop = words + count; words != stop; words += kLanes) {
    lanes += load(words) * primes[1];
    lanes = (lanes << 13 | lanes >> 19) * primes[0];
  }
  store(state, lanes);
}
