fn add_slices(first: u32) -> vec4f {
  var sum = vec4f();
  for (var slice = 0u; slice < @slices@; slice++) { sum += @memory@[first + slice * @grid@]; }
  return sum;
}
