#pragma once

#include <string>

#include "transpiler/onnx/model.h"
#include "transpiler/support/reader.h"

namespace webkiln {

/// Whether this is the decoder of an encoder-decoder.
bool reads_encoder(const Model& decoder);

/// The encoder that lies beside a merged decoder.
OnnxModel read_encoder(const Reader& reader, const std::string& decoder_path, const Model& decoder);

/// Puts the encoder inside its merged decoder, where it runs only while the cache is empty. In place of the encoder's
/// output, the decoder then takes each of its inputs as encoder_NAME.
void join_encoder(OnnxModel encoder, OnnxModel& decoder);

}  // namespace webkiln
