#include "pack_imagenet/parquet.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "common/python.h"
#include "seekless/text.h"

namespace seekless::tools {
namespace {

// The working folder leaves the search path, since a dataset's own scripts may lie there.
constexpr const char* kProgram = R"(import sys
sys.path = [folder for folder in sys.path if folder]
try:
    from seekless._convert.child import main
except ImportError:
    sys.exit(1)
main())";

bool IsParquet(const std::filesystem::path& path) {
  std::error_code ignored;
  return path.extension() == ".parquet" && !std::filesystem::is_directory(path, ignored);
}

[[noreturn]] void FailWithoutPython(const std::string& cause) {
  throw Error(
      fmt::format("Parquet is read by Python, but {}. Run: pip install 'seekless[parquet]'. To use another "
                  "Python, set SEEKLESS_PYTHON",
                  cause));
}

}  // namespace

std::shared_ptr<ParquetSamples> ParquetSamples::TakeFrom(ConvertOptions& options, const std::string& allow_folder) {
  if (std::ranges::none_of(options.sources, IsParquet)) return nullptr;
  if (!std::ranges::all_of(options.sources, IsParquet))
    throw UsageError(
        "Parquet files cannot be packed with other sources. Pack the Parquet files first, and then --append the rest");
  std::vector<std::string> arguments = {std::exchange(options.image_column, {}),
                                        std::exchange(options.label_column, {}), allow_folder,
                                        std::to_string(options.fields.size())};
  for (const FieldOption& field : std::exchange(options.fields, {}))
    arguments.insert(arguments.end(), {field.name, FieldKindName(field.kind), field.from});
  for (const std::filesystem::path& file : std::exchange(options.sources, {})) arguments.push_back(file.native());
  auto samples = std::make_shared<ParquetSamples>(std::move(arguments));
  samples->on_notice = options.on_notice;
  options.samples = samples;
  return samples;
}

ParquetSamples::~ParquetSamples() {
  child_.reset();  // first, or it would complain of the closed socket
  if (socket_ != nullptr) std::fclose(socket_);
}

// The socket is the child's standard input, so that whatever a library prints cannot get among the samples.
SourceInfo ParquetSamples::Describe() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) throw IoError("cannot make a socket", errno);
  constexpr int kBufferBytes = 4 << 20;
  setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &kBufferBytes, sizeof kBufferBytes);
  socket_ = fdopen(ends[0], "r");
  if (socket_ == nullptr) throw std::bad_alloc();
  python_ = FindPython();
  std::vector<std::string> command = {python_, "-c", kProgram};
  command.insert(command.end(), arguments_.begin(), arguments_.end());
  try {
    child_.emplace(command, internal::ChildProcess::Streams{ends[1], STDERR_FILENO, STDERR_FILENO});
  } catch (const IoError& error) {
    close(ends[1]);
    FailWithoutPython(
        fmt::format("{} cannot be run: {}", Printable(python_), std::generic_category().message(error.code())));
  }
  close(ends[1]);
  return SampleStream::Describe();
}

void ParquetSamples::Start(uint64_t saved) {
  // If the child has gone, the next read says so.
  send(fileno(socket_), &saved, sizeof saved, MSG_NOSIGNAL);
}

void ParquetSamples::Read(std::span<uint8_t> out) {
  if (!out.empty() && std::fread(out.data(), 1, out.size(), socket_) != out.size()) {
    if (!has_spoken_) FailWithoutPython(Printable(python_) + " lacks the package seekless, or has an older one");
    throw Error("the Python process that reads the Parquet files has ended. Run the same command to resume");
  }
  has_spoken_ = true;
}

}  // namespace seekless::tools
