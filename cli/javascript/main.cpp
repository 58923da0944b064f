#include "cli/program.h"
#include "host/javascript/call.h"

/// What npm/engine/program.ts calls, once for each instance of the module.
extern "C" int webkiln_main() { return webkiln::run_program(webkiln::os::call({"words"}).json()); }
