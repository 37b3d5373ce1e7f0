// What every command does around its work: arguments, errors, signals and the exit status.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace seekless::tools {

enum class ExitStatus {
  kClean = 0,
  kFailed = 1,  // or damage found
  kWrongUsage = 2,
  kSamplesLeftOut = 3,
};

// Adds --version to `app`, parses the arguments, runs `body` and returns main's result. An exception becomes one line
// on stderr, with kWrongUsage for a UsageError and kFailed for any other. A closed pipe ends the process quietly.
int RunCommand(CLI::App& app, int argc, char** argv, const std::function<ExitStatus()>& body);

// Ctrl-C and SIGTERM end a command at once, which is safe because our writers survive a crash. From now on they first
// print `message`, which must be a string literal.
void SayOnInterrupt(const char* message);

// For Option::transform. Alone, CLI11 would read 010 as 8 and 0x10 as 16, and -1 as a large unsigned number.
std::string AsDecimal(const std::string& text);

// Adds an option that takes a size such as 512MiB. The present value of `bytes` is its default.
CLI::Option* AddBytesOption(CLI::App& app, const std::string& name, uint64_t& bytes, const std::string& help);

}  // namespace seekless::tools
