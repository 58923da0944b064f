import type { GlResident, Resident } from "../resident.ts";
import { longestSide, Texture } from "./texture.ts";

export function createResident(gl: WebGL2RenderingContext, size: number): GlResident<Texture> {
  return {
    gl,
    size,
    texture: new Texture(gl, longestSide(gl), size),
    destroy() {
      this.texture?.dispose();
      this.texture = undefined;
    },
  };
}

export function textureIn(gl: WebGL2RenderingContext, buffer: Resident): Texture {
  const { texture, gl: owner } = buffer as GlResident<Texture>;
  if (texture && owner === gl) return texture;
  throw new TypeError("the buffer has been destroyed, or belongs to another model or backend");
}
