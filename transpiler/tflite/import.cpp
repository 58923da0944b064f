#include "transpiler/tflite/import.h"

#include "transpiler/import/file_kind.h"
#include "transpiler/import/import_model.h"
#include "transpiler/tflite/archive.h"
#include "transpiler/tflite/model_file.h"
#include "transpiler/tflite/operators/table.h"

namespace webkiln {

bool is_tflite_model(const Reader& reader, const std::string& path) {
  if (!reader.is_file(path)) return false;
  const FileRef file = reader.open(path);
  return path.ends_with(".tflite") || path.ends_with(".task") || tflite::is_flatbuffer(read_head(*file)) ||
         tflite::is_archive_of_models(file);
}

FileRef open_tflite(const Reader& reader, const std::string& path, const std::string& member) {
  FileRef file = reader.open(path);
  if (tflite::is_archive_of_models(file)) return tflite::model_in_archive(file, member);
  if (!member.empty()) fail(Fault::Usage, "--member: {} is not an archive of models", path);
  return file;
}

Graph import_tflite(const Reader& reader, const std::string& path, const ImportOptions& options,
                    const TfliteChoice& choice) {
  return import_model(tflite::read_model(open_tflite(reader, path, choice.member), choice.signature),
                      tflite::tflite_operators(), options);
}

}  // namespace webkiln
