struct @product@_Quad { words: vec4i, zeros: vec4f, scales: vec4f }

fn @product@_quad(batch: i32, step: i32, quad: i32) -> @product@_Quad {
  return @product@_Quad(@product@_words(batch, step, quad), @product@_zeros(batch, step, quad), @product@_scales(batch, step, quad));
}

fn read_@product@(batch: i32, step: i32, panel: i32) -> array<@product@_Quad, 2> {
  return array(@product@_quad(batch, step, panel * 2), @product@_quad(batch, step, panel * 2 + 1));
}

// The codes are masked where they lie, and the row's elements scaled to match, which spares each code a shift.
fn @product@_four(sum: vec4f, words: vec4i, left: vec4f) -> vec4f {
  let codes = mat4x4f(vec4f(words & vec4i(0xf)), vec4f(words & vec4i(0xf0)), vec4f(words & vec4i(0xf00)), vec4f(words & vec4i(0xf000)));
  return add_product(sum, left * vec4f(1, 0x1p-4, 0x1p-8, 0x1p-12), codes);
}

fn @product@_eight(sum: vec4f, quad: @product@_Quad, left: mat2x4f) -> vec4f {
  let early = @product@_four(quad.zeros * -dot(left[0] + left[1], vec4f(1)), quad.words, left[0]);
  return fma(@product@_four(early, quad.words >> vec4u(16), left[1]), quad.scales, sum);
}

fn add_@product@(sums: mat2x4f, quads: array<@product@_Quad, 2>, left: mat2x4f) -> mat2x4f {
  return mat2x4f(@product@_eight(sums[0], quads[0], left), @product@_eight(sums[1], quads[1], left));
}
