// A model compiled by webkiln.

export interface Inputs {
@inputs@
}

export interface Outputs {
@outputs@
}

/** Downloads the model and prepares it on the best backend that works here. */
export function load(options?: LoadOptions): Promise<Model<Inputs, Outputs>@methods@>;

/** Reports what this browser or Node offers, without downloading anything. */
export function capabilities(): Promise<Capabilities>;

@api@
