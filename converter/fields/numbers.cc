#include "converter/fields/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "converter/plain_text.h"
#include "converter/source/names.h"
#include "format/bytes.h"

namespace seekless::converter {
namespace {

// As in 1,500 and 12.000.
bool CouldGroupThousands(std::string_view text, char mark) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const size_t at = text.find(mark);
  return at >= 1 && at <= 3 && text[0] != '0' && text.size() == at + 4 &&
         text.find_first_not_of("0123456789", at + 1) == std::string_view::npos;
}

// As pandas, R and spreadsheets write it.
bool MeansNoValue(std::string_view lower) {
  return lower.empty() || lower == "na" || lower == "n/a" || lower == "#n/a" || lower == "null" || lower == "none";
}

float ParseFloat(std::string plain, std::string_view text, bool has_decimal_comma) {
  if (MeansNoValue(plain)) return std::numeric_limits<float>::quiet_NaN();
  if (CouldGroupThousands(plain, has_decimal_comma ? '.' : ',')) {
    throw CorruptDataError(Quoted(text) +
                           " could be a fraction or count thousands. Write it with a decimal point only");
  }
  std::replace(plain.begin(), plain.end(), ',', '.');
  double number = 0;
  const char* const end = plain.data() + plain.size();
  const auto parsed = std::from_chars(plain.data(), end, number);
  if (parsed.ptr != end) throw CorruptDataError(Quoted(text) + " is no number");
  if (parsed.ec != std::errc() || (std::isfinite(number) && std::abs(number) > std::numeric_limits<float>::max())) {
    throw CorruptDataError(Quoted(text) + " is out of the range of a 32-bit float");
  }
  return std::isnan(number) ? std::numeric_limits<float>::quiet_NaN() : static_cast<float>(number);
}

}  // namespace

bool ShowsDecimalComma(std::string_view text) {
  return text.find(',') != std::string_view::npos && IsNumber(text) && !CouldGroupThousands(text, ',');
}

void PutNumber(FieldKind kind, std::string_view text, bool has_decimal_comma, std::vector<uint8_t>& out) {
  text = Trim(text);
  std::string plain = LowerCase(text.substr(text.starts_with('+') && text.size() > 1 ? 1 : 0));
  if (plain == "true" || plain == "false") plain = std::to_string(static_cast<int>(plain == "true"));
  if (kind == FieldKind::kFloat) return format::Put<float>(out, ParseFloat(std::move(plain), text, has_decimal_comma));
  const std::optional<int64_t> number = ParseWholeNumber(plain);
  if (!number) throw CorruptDataError(text.empty() ? "it is empty" : Quoted(text) + " is no whole number of 64 bits");
  format::Put<int64_t>(out, *number);
}

}  // namespace seekless::converter
