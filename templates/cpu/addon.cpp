// The native backend's Node-API module. It exports each kernel as `(memory, meta, begin, end, scratch)`, where `memory`
// is a typed array that starts at the model's address 0. On a processor that could not run them it exports nothing.
#include "addon.h"

// Node-API is a stable binary interface, so stating the little that is used spares a user Node's headers.
using Environment = struct OpaqueEnvironment*;
using JsValue = struct OpaqueValue*;
using CallInfo = struct OpaqueCallInfo*;
using Size = decltype(sizeof(0));

#pragma GCC visibility push(default)
extern "C" {
int napi_create_function(Environment, const char* name, Size length, JsValue (*)(Environment, CallInfo),
                         const void* data, JsValue* result);
int napi_get_cb_info(Environment, CallInfo, Size* count, JsValue* arguments, JsValue* receiver, void** data);
int napi_get_typedarray_info(Environment, JsValue, int* type, Size* length, void** data, JsValue* buffer, Size* offset);
int napi_get_value_uint32(Environment, JsValue, u32* result);
int napi_set_named_property(Environment, JsValue object, const char* name, JsValue value);
int napi_throw_type_error(Environment, const char* code, const char* message);
JsValue napi_register_module_v1(Environment, JsValue exports);
}
#pragma GCC visibility pop

namespace {

#ifdef __x86_64__
// Node calls into the addon before anything is known of the processor.
#define ON_ANY_PROCESSOR __attribute__((target("no-avx")))

ON_ANY_PROCESSOR bool has_all(u32 bits, u32 wanted) { return (bits & wanted) == wanted; }

ON_ANY_PROCESSOR bool is_supported() {
  constexpr u32 kFmaOsxsaveAvx = 1U << 12 | 1U << 27 | 1U << 28;
  constexpr u32 kAvx2 = 1U << 5;
  constexpr u32 kAvx512FDqBwVl = 1U << 16 | 1U << 17 | 1U << 30 | 1U << 31;
  constexpr bool kIsWidest = kMostLanes == 16;
  // The registers that the operating system must preserve.
  constexpr u32 kState = kIsWidest ? 0xe6 : 0x06;
  u32 a, b, c, d;
  asm volatile("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(1), "c"(0));
  if (!has_all(c, kFmaOsxsaveAvx)) return false;
  asm volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  if (!has_all(a, kState)) return false;
  asm volatile("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(7), "c"(0));
#ifdef __AVX512F__
  constexpr u32 kVnni = 1U << 11;
  has_vnni = has_all(c, kVnni);
#endif
  return has_all(b, kAvx2 | (kIsWidest ? kAvx512FDqBwVl : 0));
}
#else
#define ON_ANY_PROCESSOR
bool is_supported() { return true; }
#endif

JsValue call_kernel(Environment environment, CallInfo call) {
  constexpr Size kNumbers = 4;
  Size count = 1 + kNumbers;
  JsValue arguments[1 + kNumbers];
  void* kernel = nullptr;
  void* memory = nullptr;
  u32 numbers[kNumbers];
  int failure = napi_get_cb_info(environment, call, &count, arguments, nullptr, &kernel);
  failure |= napi_get_typedarray_info(environment, arguments[0], nullptr, nullptr, &memory, nullptr, nullptr);
  for (Size i = 0; i < kNumbers; ++i) failure |= napi_get_value_uint32(environment, arguments[1 + i], &numbers[i]);
  if (failure != 0) {
    napi_throw_type_error(environment, nullptr, "a kernel takes a typed array and four numbers");
    return nullptr;
  }
  const auto [meta, begin, end, scratch] = numbers;
  u8* const base = static_cast<u8*>(memory);
  static_cast<const NamedKernel*>(kernel)->run(reinterpret_cast<const i32*>(base + meta), begin, end,
                                               reinterpret_cast<float*>(base + scratch));
  return nullptr;
}

}  // namespace

ON_ANY_PROCESSOR JsValue napi_register_module_v1(Environment environment, JsValue exports) {
  if (!is_supported()) return exports;
  for (const NamedKernel* kernel = kKernels; kernel->name != nullptr; ++kernel) {
    constexpr Size kUntilZero = -1;
    JsValue function = nullptr;
    napi_create_function(environment, kernel->name, kUntilZero, call_kernel, kernel, &function);
    napi_set_named_property(environment, exports, kernel->name, function);
  }
  return exports;
}
