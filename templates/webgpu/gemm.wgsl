// A quad is four neighbours in a row. The workgroup is a grid of ACROSS by DOWN threads for each of SLICES parts of
// the depth. A thread's rows and quads are interleaved with its neighbours', so that they read memory side by side.
const ACROSS = @across@u;
const DOWN = @down@u;
const SLICES = @slices@u;
const GRID = ACROSS * DOWN;
const THREADS = GRID * SLICES;
const TILE_ROWS = DOWN * @thread_rows@;
const TILE_QUADS = ACROSS * @thread_quads@;
// Each four threads form a square, so that every read of an operand serves two of them.
const PAIR = min(DOWN, 2);
let x = thread / PAIR % ACROSS;
let y = thread % GRID / (PAIR * ACROSS) * PAIR + thread % PAIR;
let slice = thread / GRID % SLICES;

let rows = @rows@;
let quads = @quads@;
let row_tiles = (rows + i32(TILE_ROWS) - 1) / i32(TILE_ROWS);
let column_tiles = (quads + i32(TILE_QUADS) - 1) / i32(TILE_QUADS);
let band = quotient(group, column_tiles);
let matrix = quotient(band, row_tiles);
let first_quad = (group - band * column_tiles) * i32(TILE_QUADS);
let first_row = (band - matrix * row_tiles) * i32(TILE_ROWS);
// Where workgroups share out the depth, each part counts as a matrix. Its bounds are in quads.
let parts = @parts@;
let batch = quotient(matrix, parts);
let part = matrix - batch * parts;
let part_quads = @part_quads@;
let begin = part * part_quads;
let end = min(begin + part_quads, @depth_quads@);

@declare_sums@
@multiply@

// The slices' sums meet in workgroup memory, and the slices take turns at finishing them.
@add_slices@
@finish@
