// Each of the four has two steps of k, and a step is a word for each quad of columns.
struct @product@_Step { a: vec4u, b: vec4u, c: vec4u, d: vec4u, zeros: mat2x4f, scales: mat2x4f }

fn read_@product@(batch: i32, step: i32, panel: i32) -> @product@_Step {
  return @product@_Step(
    @product@_words(batch, step * 4, panel), @product@_words(batch, step * 4 + 1, panel),
    @product@_words(batch, step * 4 + 2, panel), @product@_words(batch, step * 4 + 3, panel),
    mat2x4f(@product@_zeros(batch, step, panel * 2), @product@_zeros(batch, step, panel * 2 + 1)),
    mat2x4f(@product@_scales(batch, step, panel * 2), @product@_scales(batch, step, panel * 2 + 1)));
}

fn @product@_bytes(word: u32, zeros: vec4f) -> vec4f {
  return vec4f(bitcast<vec4@integer@>(vec4u(word) << vec4u(24, 16, 8, 0)) >> vec4u(24)) - zeros;
}

fn @product@_four(sum: vec4f, words: vec4u, zeros: vec4f, left: vec4f) -> vec4f {
  return add_product(sum, left, mat4x4f(@product@_bytes(words.x, zeros), @product@_bytes(words.y, zeros), @product@_bytes(words.z, zeros), @product@_bytes(words.w, zeros)));
}

fn add_@product@(sums: mat2x4f, s: @product@_Step, left: mat2x4f) -> mat2x4f {
  let first = @product@_four(@product@_four(vec4f(), vec4u(s.a.xz, s.b.xz), s.zeros[0], left[0]), vec4u(s.c.xz, s.d.xz), s.zeros[0], left[1]);
  let second = @product@_four(@product@_four(vec4f(), vec4u(s.a.yw, s.b.yw), s.zeros[1], left[0]), vec4u(s.c.yw, s.d.yw), s.zeros[1], left[1]);
  return mat2x4f(fma(first, s.scales[0], sums[0]), fma(second, s.scales[1], sums[1]));
}
