uint wordAt(@sampler@ from, int shift, int offset) {
  // Indexing a vector by a variable would send it through memory on many GPUs.
  uvec4 words = texelAt(from, shift, offset >> 2);
  uvec2 pair = (offset & 2) == 0 ? words.xy : words.zw;
  return (offset & 1) == 0 ? pair.x : pair.y;
}

uvec4 wordsAt(@sampler@ from, int shift, int offset) {
  uvec4 low = texelAt(from, shift, offset >> 2), high = texelAt(from, shift, (offset + 3) >> 2);
  uvec4 even = (offset & 2) == 0 ? low : uvec4(low.zw, high.xy);
  return (offset & 1) == 0 ? even : uvec4(even.yzw, (offset & 2) == 0 ? high.x : high.z);
}

float halfAt(@sampler@ from, int shift, int offset) {
  return unpackHalf2x16(wordAt(from, shift, offset >> 1) >> ((offset & 1) * 16)).x;
}

vec4 alignedHalvesAt(@sampler@ from, int shift, int offset) {
  uvec4 words = texelAt(from, shift, offset >> 3);
  uvec2 pair = (offset & 4) == 0 ? words.xy : words.zw;
  return vec4(unpackHalf2x16(pair.x), unpackHalf2x16(pair.y));
}
