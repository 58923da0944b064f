fn left(batch: i32, window: vec3i, quad: i32) -> vec4f {
  let slice = 0;
  var sum = vec4f();
  @taps@
  @outcome@
}
