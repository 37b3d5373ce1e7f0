#pragma once

namespace CLI {
class App;
}

namespace seekless::tools {

// Adds `seekless info`, which summarises a pack.
void AddInfoCommand(CLI::App& app);

}  // namespace seekless::tools
