#include "common/problems.h"

#include <fmt/core.h>

#include "seekless/text.h"

namespace seekless::tools {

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

Json ProblemsJson(const std::vector<Problem>& problems) {
  const auto text_or_null = [](const std::string& bytes) { return bytes.empty() ? Json() : JsonText(bytes); };
  Json list = Json::array();
  for (const Problem& problem : problems) {
    list.push_back({{"kind", problem.kind},
                    {"file", text_or_null(problem.file)},
                    {"id", problem.id ? Json(*problem.id) : Json()},
                    {"path", text_or_null(problem.path)},
                    {"cause", JsonText(problem.cause)}});
  }
  return list;
}

}  // namespace seekless::tools
