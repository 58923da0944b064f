var<workgroup> @function@_parts: array<@type@, @threads@>;

// Combines the values of the threads that share a row, and gives each of them the total. Two steps take less time than a tree,
// with its barrier for each level, and no more than subgroup operations.
fn @function@(thread: u32, member: u32, value: @type@) -> @type@ {
  const FEW = min(@members@u, 8);
  @function@_parts[thread] = value;
  workgroupBarrier();
  if (member < FEW) {
    var a = value;
    for (var i = 1u; i < @members@ / FEW; i++) {
      let b = @function@_parts[thread + i * FEW * @stride@];
      a = @combine@;
    }
    @function@_parts[thread] = a;
  }
  workgroupBarrier();
  let first = thread - member * @stride@;
  var a = @function@_parts[first];
  for (var i = 1u; i < FEW; i++) {
    let b = @function@_parts[first + i * @stride@];
    a = @combine@;
  }
  return a;
}
