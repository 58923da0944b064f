/** Kernels read four words at a time, so every binding is a multiple of this. */
export const QUAD_BYTES = 16;
/** The coarsest alignment that a device may ask of a binding's offset. */
export const BINDING_ALIGNMENT = 256;
/** The largest binding that every device allows. Shaders read a larger weight in pieces of this size. */
export const PIECE_BYTES = 128 << 20;
