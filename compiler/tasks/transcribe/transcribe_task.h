#pragma once

#include "compiler/tasks/tasks.h"

namespace webkiln {

/// One graph holds the spectrogram, the encoder and the decoder of Whisper.
TaskModel import_for_transcribe(const ModelFolder& folder, const ImportOptions& options);

}  // namespace webkiln
