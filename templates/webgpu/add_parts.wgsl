let line = quotient(unit, @quads@);
let quad = unit - line * @quads@;
let batch = quotient(line, @rows@);
let row = line - batch * @rows@;
// Adds up the sums over the parts of a product's depth, eight at a time so that the reads overlap.
let parts = @parts@;
var sum = vec4f();
for (var first = 0; first < parts; first += 8) {
  @read@
  @add@
}
put(batch, 0, row, quad, outcome(batch, row, quad, sum));
