#pragma once

namespace CLI {
class App;
}

namespace seekless::tools {

// Adds `seekless extract`, which writes a pack's files back to a folder.
void AddExtractCommand(CLI::App& app, int& status);

}  // namespace seekless::tools
