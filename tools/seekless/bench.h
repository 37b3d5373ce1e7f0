#pragma once

namespace CLI {
class App;
}

namespace seekless::tools {

// Adds `seekless bench`, which measures a pack's disk and this machine's cores.
void AddBenchCommand(CLI::App& app);

}  // namespace seekless::tools
