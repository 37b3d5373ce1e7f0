#include "converter/fields/value_source.h"

#include <fmt/core.h>

namespace seekless::converter {

std::vector<SourcedValue> ValuesOf(const ValueSources& sources, const ListedImage& image, size_t id) {
  std::vector<SourcedValue> values;
  values.reserve(sources.size());
  for (const auto& source : sources) values.push_back(source->ValueOf(image, id));
  return values;
}

std::string FaultInField(const Field& field, std::string_view origin, std::string_view cause) {
  if (origin.empty()) return fmt::format("field {}: {}", field.name, cause);
  return fmt::format("field {} ({}): {}", field.name, origin, cause);
}

void FailInField(const Field& field, std::string_view origin, std::string_view cause) {
  throw CorruptDataError(FaultInField(field, origin, cause));
}

}  // namespace seekless::converter
