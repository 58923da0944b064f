#pragma once

#include <string>

#include "transpiler/onnx/model.h"
#include "transpiler/support/reader.h"

namespace webkiln {

/// Whether this is the decoder of an encoder-decoder.
bool reads_encoder(const Model& decoder);

/// Puts the encoder that lies beside a merged decoder inside it, where it runs only while the cache is empty. In place
/// of the encoder's output, the decoder then takes each of its inputs as encoder_NAME.
void join_encoder(const Reader& reader, const std::string& decoder_path, OnnxModel& decoder);

}  // namespace webkiln
