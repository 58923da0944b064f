// What every generated kernel includes.
#pragma once

#include "math.h"

/// Marks a function that generated wasm calls by this name.
#ifdef __wasm__
#define EXPORTED(name) __attribute__((export_name(name)))
#else
#define EXPORTED(name)
#endif

/// Defines a kernel, which does the units from `begin` to `end`.
#define KERNEL(name) extern "C" void name(const i32* meta, int begin, int end, float* scratch)

/// The meta buffer starts with the operands' addresses in the model's memory, and is preceded by its own.
template <typename Element>
INLINE Element* operand(const i32* meta, int position) {
  return reinterpret_cast<Element*>(reinterpret_cast<u64>(meta) - u32(meta[-1]) + u32(meta[position]));
}

/// A copy of the rest of the meta buffer, which the compiler then knows that no store changes.
template <int Count>
struct Parameters {
  INLINE explicit Parameters(const i32* from) {
#pragma unroll
    for (int i = 0; i < Count; ++i) slots[i] = from[i];
  }
  INLINE i32 operator[](int slot) const { return slots[slot]; }
  i32 slots[Count + 1] = {};
};

/// Lends a kernel's function to the library, which is compiled once for all models. In C++ the closure is a lambda.
/// Generated wasm makes it the meta buffer, which holds all that a callback may capture.
template <typename... Arguments>
struct Callback {
  Callback() = default;
  template <typename Lambda>
  Callback(const Lambda& lambda)
      : closure(&lambda), function([](const void* erased, Arguments... arguments) {
          // The copy keeps what it captured in registers.
          const Lambda local = *static_cast<const Lambda*>(erased);
          [[clang::always_inline]] local(arguments...);
        }) {}

  explicit operator bool() const { return function != nullptr; }
  void operator()(Arguments... arguments) const { function(closure, arguments...); }

  const void* closure = nullptr;
  void (*function)(const void*, Arguments...) = nullptr;
};

/// Finishes a block of a template's output in place, while it is in cache: (batch, top, bottom, left, right).
/// `left` is a multiple of kWideLanes, and a row of up to kRowColumns comes whole.
using Epilogue = Callback<int, int, int, int, int>;

/// Bounds on a template's sums, applied while they are in registers.
struct Clamp {
  float low = -kInfinity;
  float high = kInfinity;
};

/// An image and the window that slides over it.
struct Patches {
  int height, width, channels;
  int output_height, output_width;
  int window_height, window_width;
  int stride_y, stride_x;
  int dilation_y, dilation_x;
  int pad_top, pad_left;
};

INLINE int ceil_div(int a, int b) { return (a + b - 1) / b; }
INLINE int round_up(int a, int multiple) { return ceil_div(a, multiple) * multiple; }
