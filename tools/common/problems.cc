#include "common/problems.h"

#include <fmt/core.h>

#include "common/abridged.h"
#include "common/json_output.h"
#include "seekless/text.h"

namespace seekless::tools {
namespace {

std::string ProblemLine(const Problem& problem) {
  std::string line = problem.file.empty() ? "" : Printable(problem.file) + ": ";
  if (problem.id) {
    line +=
        fmt::format("sample {} ({}): ", *problem.id, problem.path.empty() ? "path unknown" : Printable(problem.path));
  } else if (!problem.path.empty()) {
    line += Printable(problem.path) + ": ";
  }
  return line + problem.cause;
}

}  // namespace

void PrintProblemLines(std::FILE* out, const std::vector<Problem>& problems, std::string_view prefix) {
  const auto cause_of = [&](size_t i) -> std::string_view { return problems[i].cause; };
  const auto line_of = [&](size_t i) { return fmt::format("{}{}", prefix, ProblemLine(problems[i])); };
  for (const std::string& line : AbridgedLines(problems.size(), cause_of, line_of, "--json lists them all.")) {
    fmt::print(out, "{}\n", line);
  }
}

void PrintProblemsJson(const std::vector<Problem>& problems) {
  const auto text_or_null = [](const std::string& bytes) { return bytes.empty() ? "null" : EncodeJsonText(bytes); };
  PrintJsonRows(problems.size(), [&](size_t i) {
    const Problem& problem = problems[i];
    return fmt::format(R"(    {{"kind": "{}", "file": {}, "id": {}, "path": {}, "cause": {}}})", problem.kind,
                       text_or_null(problem.file), problem.id ? std::to_string(*problem.id) : "null",
                       text_or_null(problem.path), EncodeJsonText(problem.cause));
  });
}

}  // namespace seekless::tools
