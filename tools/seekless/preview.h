// seekless preview: a contact sheet of what a model would see.
#pragma once

namespace CLI {
class App;
}

namespace seekless::tools {

// Sets `status` if a sample was damaged.
void AddPreviewCommand(CLI::App& app, int& status);

}  // namespace seekless::tools
