
// A large weight is a stack of square layers, each 2^shift texels wide.
uvec4 texelAt(highp usampler2DArray from, int shift, int index) {
  int last = (1 << shift) - 1;
  return texelFetch(from, ivec3(index & last, (index >> shift) & last, index >> (2 * shift)), 0);
}

@readers@
