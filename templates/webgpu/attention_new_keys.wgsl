// No workgroup reads the new keys from the cache, so any may store them. Each job starts at threads that are idle.
for (var at = i32(255 - thread); at < queries * DEPTH_QUADS; at += 256) {
  asked[DEPTH_QUADS + at] = new_keys(new_key_start(batch, at / DEPTH_QUADS) + at % DEPTH_QUADS);
}
for (var at = group * 128 + i32(thread) - 64; thread - 64 < 128 && at < @quads@; at += @groups@ * 128) {
  store_keys(at, new_keys(at));
}
