#include "common/command.h"

#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <new>
#include <typeinfo>

#include "common/units.h"
#include "seekless/error.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"

namespace seekless::tools {
namespace {

std::atomic<const char*> interrupt_message = "";

// Dies of the signal itself, so that a shell loop around the command stops too.
void OnInterrupt(int signal) {
  const char* const message = interrupt_message.load();
  for (const char* text : {"\n", message, "\n"}) {
    if (write(STDERR_FILENO, text, std::strlen(text)) < 0) break;
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

std::string FlagOf(std::string_view member) {
  if (member == "shard_bytes") return "--shard-size";
  if (member == "memory_bytes") return "--memory";
  if (member == "sources") return "--source";
  if (member == "fields") return "--field";
  if (member == "part") return "the I of --part I/N";
  if (member == "parts") return "the N of --part I/N";
  std::string flag = "--" + std::string(member);
  std::replace(flag.begin(), flag.end(), '_', '-');
  return flag;
}

ExitStatus Fail(const CLI::App& app, ExitStatus status, const std::string& message) {
  std::fflush(stdout);
  std::fputs(fmt::format("{}: {}\n", app.get_name(), message).c_str(), stderr);
  return status;
}

ExitStatus ParseAndRun(CLI::App& app, int argc, char** argv, const std::function<ExitStatus()>& body) {
  try {
    app.parse(argc, argv);
    return body();
  } catch (const CLI::Success& request) {
    app.exit(request);
    return ExitStatus::kClean;
  } catch (const CLI::ParseError& error) {
    return Fail(app, ExitStatus::kWrongUsage,
                fmt::format("{}\nRun `{} --help` for the usage.", error.what(), app.get_name()));
  } catch (const UsageError& error) {
    return Fail(app, ExitStatus::kWrongUsage, error.what());
  } catch (const std::bad_alloc& error) {
    return Fail(app, ExitStatus::kFailed, typeid(error) == typeid(std::bad_alloc) ? "out of memory" : error.what());
  } catch (const std::exception& error) {
    return Fail(app, ExitStatus::kFailed, error.what());
  }
}

}  // namespace

int RunCommand(CLI::App& app, int argc, char** argv, const std::function<ExitStatus()>& body) {
  std::signal(SIGPIPE, SIG_DFL);  // a parent process may have left it ignored
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file sizes then fails the write, with a message
  internal::wording.option = FlagOf;
  internal::wording.setting = [](std::string_view member, bool) { return FlagOf(member); };
  app.set_version_flag("--version", app.get_name() + " " SEEKLESS_VERSION);
  ExitStatus status = ParseAndRun(app, argc, argv, body);
  if (std::fflush(stdout) != 0) {
    status = Fail(app, ExitStatus::kFailed, fmt::format("cannot write the output: {}", std::strerror(errno)));
  }
  return static_cast<int>(status);
}

void SayOnInterrupt(const char* message) {
  interrupt_message = message;
  for (const int signal : {SIGINT, SIGTERM}) {
    if (std::signal(signal, OnInterrupt) == SIG_IGN) std::signal(signal, SIG_IGN);  // a background job stays deaf
  }
}

std::string AsDecimal(const std::string& text) {
  uint64_t value = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  if (parsed.ec == std::errc() && parsed.ptr == text.data() + text.size()) return std::to_string(value);
  throw CLI::ValidationError(fmt::format("\"{}\" is not a whole number from 0 to 2^64 - 1", Printable(text)));
}

CLI::Option* AddBytesOption(CLI::App& app, const std::string& name, uint64_t& bytes, const std::string& help) {
  const auto parse = [name, &bytes](const std::string& text) {
    const std::optional<uint64_t> parsed = ParseBytes(text);
    if (!parsed) throw CLI::ValidationError(name, fmt::format("\"{}\" is not a size such as 512MiB or 2GB", text));
    bytes = *parsed;
  };
  std::string shown = FormatBytes(bytes);
  std::erase(shown, ' ');
  return app.add_option_function<std::string>(name, parse, help)->type_name("SIZE")->default_str(shown);
}

}  // namespace seekless::tools
