#version 300 es
precision highp float;
precision highp int;
precision highp usampler2D;

// The texels to write, the output's shift, each input's shift, then the kernel's parameters.
// A texture holds four consecutive 32-bit words a texel, and is 2^shift texels wide.
uniform ivec4 meta[(@parameters_start@ + @meta_count@ + 3) / 4];
@inputs@
out uvec4 result;

uvec4 texelAt(usampler2D from, int shift, int index) {
  return texelFetch(from, ivec2(index & ((1 << shift) - 1), index >> shift), 0);
}

@readers@

// The compiler cannot know that the output's shift is small, so it cannot fold an infinity or a NaN away.
float floatFromBits(uint bits) { return uintBitsToFloat(bits ^ uint(meta[0].y >> 8)); }

// mix() has no integer form, and some drivers blend with it, which lets the other side's NaN through.
#define PICK(T) T pick(bvec4 c, T a, T b) { return T(c.x ? a.x : b.x, c.y ? a.y : b.y, c.z ? a.z : b.z, c.w ? a.w : b.w); }
PICK(vec4) PICK(ivec4) PICK(uvec4) PICK(bvec4)

// GLSL leaves a zero divisor and negative operands undefined.
uint quotient(uint a, uint b) { return b == 0u ? 0u : a / b; }
int quotient(int a, int b) { return int(quotient(uint(abs(a)), uint(abs(b)))) * ((a ^ b) < 0 ? -1 : 1); }
uint remainder(uint a, uint b) { return b == 0u ? 0u : a % b; }
int remainder(int a, int b) { return b == 0 ? 0 : a - quotient(a, b) * b; }

@definitions@
void main() {
  int texel = (int(gl_FragCoord.y) << meta[0].y) + int(gl_FragCoord.x);
  if (texel >= meta[0].x) discard;
  uvec4 words = uvec4(0);
  @body@
  result = words;
}
