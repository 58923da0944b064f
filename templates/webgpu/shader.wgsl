@group(0) @binding(0) var<uniform> numbers: array<vec4i, @meta_count@ / 4 + 1>;
@operands@

@helpers@

@declarations@

@compute @workgroup_size(@threads@)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u,
        @builtin(local_invocation_index) thread: u32) {
  // More workgroups than one dimension allows come as a rectangle, with a few to spare.
  let group = i32(id.y * grid.x + id.x);
  if (group >= @groups@) { return; }
  @body@
}
