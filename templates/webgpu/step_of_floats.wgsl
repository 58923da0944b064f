fn read_@product@(batch: i32, step: i32, panel: i32) -> mat2x4f {
  return mat2x4f(@product@_weights(batch, step, panel * 2), @product@_weights(batch, step, panel * 2 + 1));
}

fn add_@product@(sums: mat2x4f, weights: mat2x4f, left: f32) -> mat2x4f {
  return mat2x4f(fma(weights[0], vec4f(left), sums[0]), fma(weights[1], vec4f(left), sums[1]));
}
