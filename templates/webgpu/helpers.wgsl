// Each function is one line, and a shader gets those that it calls.

// The last of the numbers is spare, and zero. The compiler cannot know that, so it never sees an infinity or a NaN, with
// which fast math may do as it likes.
fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits ^ u32(numbers[@meta_count@ / 4].w)); }

// A constant expression may not divide by zero. Calls are never constant expressions.
fn quotient(a: i32, b: i32) -> i32 { return i32(u32(a) / u32(b)); }

// WGSL's own division by zero gives the dividend. Some drivers get the remainder of a negative number wrong.
fn div_i32(a: i32, b: i32) -> i32 { return select(a / b, 0, b == 0); }
fn div_u32(a: u32, b: u32) -> u32 { return select(a / b, 0, b == 0); }
fn rem_i32(a: i32, b: i32) -> i32 { return select(a - a / b * b, 0, b == 0); }
fn rem_u32(a: u32, b: u32) -> u32 { return a % b; }

// Four float16s in two words. Packing a number past their range is undefined, so it saturates.
fn from_halves(words: vec2u) -> vec4f { return vec4f(unpack2x16float(words.x), unpack2x16float(words.y)); }
fn to_halves(a: vec4f) -> vec2u { let b = select(a, sign(a) * 65504, abs(a) > vec4f(65504)); return vec2u(pack2x16float(b.xy), pack2x16float(b.zw)); }

// Adds a row of four times a block of four by four.
fn add_product(sum: vec4f, a: vec4f, b: mat4x4f) -> vec4f { return fma(a.wwww, b[3], fma(a.zzzz, b[2], fma(a.yyyy, b[1], fma(a.xxxx, b[0], sum)))); }
fn add_half_product(sum: vec4<half>, a: vec4<half>, b: mat4x4<half>) -> vec4<half> { return fma(a.wwww, b[3], fma(a.zzzz, b[2], fma(a.yyyy, b[1], fma(a.xxxx, b[0], sum)))); }
fn largest(a: vec4f) -> f32 { return max(max(a.x, a.y), max(a.z, a.w)); }
