// A stage holds 64 keys 8 quads deep, or 32 values 16 quads wide. After it come 8 quads for each query: a part of the
// query, or its weights. A ninth quad of padding spreads the threads' reads over the banks.
const QUERIES = @tile_queries@u;
const NARROW = 64u * 9;
var<workgroup> staged: array<vec4f, NARROW + QUERIES * 9>;
var<workgroup> partial: array<f32, QUERIES * 16>;
// Each stage is fetched into registers while the one before is multiplied.
var<private> wide: array<vec4f, 4>;
var<private> narrow: array<vec4f, 2>;

fn fetch_keys(thread: u32, batch: i32, first_query: i32, first_key: i32, first_quad: i32) {
  let row = i32(thread / 8);
  let quad = first_quad + i32(thread % 8);
  @fetch_keys@
}

fn stash_keys(thread: u32) {
  let row = thread / 8;
  @stash_keys@
}

fn fetch_values(thread: u32, batch: i32, first_key: i32, first_quad: i32) {
  let row = i32(thread / 16);
  let quad = min(first_quad + i32(thread % 16), @last_quad@);
  @fetch_values@
}

fn stash_values(thread: u32) {
  @stash_values@
}
