#pragma once

namespace CLI {
class App;
}

namespace seekless::tools {

// Adds `seekless ls`, which lists a pack's samples.
void AddLsCommand(CLI::App& app);

}  // namespace seekless::tools
