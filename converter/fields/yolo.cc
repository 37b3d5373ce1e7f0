#include "converter/fields/yolo.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "converter/encoding.h"
#include "converter/plain_text.h"
#include "seekless/error.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"

namespace seekless::converter {
namespace {

constexpr size_t kBoxWords = 5;

double ParseFraction(std::string_view word, uint32_t line) {
  // A box may reach outside the picture, but a number beyond these counts pixels.
  constexpr double kLeast = -1;
  constexpr double kMost = 2;
  double number = 0;
  const auto parsed = std::from_chars(word.data(), word.data() + word.size(), number);
  if (parsed.ec != std::errc() || parsed.ptr != word.data() + word.size() || !(number >= kLeast && number <= kMost)) {
    FailAtLine(line, Quoted(word) + " is no fraction of the picture, as YOLO's form has");
  }
  return number;
}

LabelledBox ParseYoloLine(std::span<const std::string_view> words, std::string_view form, uint32_t line) {
  constexpr size_t kMostPredictedWords = kBoxWords + 2;  // the confidence, and a tracker's id
  if (form == "prediction" && words.size() > kMostPredictedWords) {
    FailAtLine(line, fmt::format("a predicted box has 6 or 7 numbers, but this line has {}", words.size()));
  }
  if (form == "pose" || form == "prediction") words = words.first(std::min(words.size(), kBoxWords));
  const int64_t label = ParseWholeNumber(words[0]).value_or(-1);
  if (label < 0) FailAtLine(line, Quoted(words[0]) + " is no class number, with which a line in YOLO's form starts");
  if (words.size() < kBoxWords || words.size() % 2 == 0) {
    FailAtLine(
        line, fmt::format("expected 4 numbers after the class, or an outline's pairs, but found {}", words.size() - 1));
  }
  std::vector<double> across;
  std::vector<double> down;
  for (size_t i = 1; i < words.size(); ++i) (i % 2 == 1 ? across : down).push_back(ParseFraction(words[i], line));
  const auto edges = [&](const std::vector<double>& numbers) -> std::pair<float, float> {
    if (numbers.size() > 2) return {std::ranges::min(numbers), std::ranges::max(numbers)};
    if (numbers[1] < 0) FailAtLine(line, "a box has a negative width or height");
    return {numbers[0] - numbers[1] / 2, numbers[0] + numbers[1] / 2};
  };
  const auto [left, right] = edges(across);
  const auto [top, bottom] = edges(down);
  return {left, top, right, bottom, label};
}

}  // namespace

std::vector<LabelledBox> ParseYolo(std::string_view bytes, const TextReading& reading, std::string_view path) try {
  if (bytes.size() > kMaxYoloFileBytes) throw Error("the file is over the limit of 64 MiB");
  const std::string text = DecodeLines(bytes, reading.encoding);
  std::vector<LabelledBox> boxes;
  uint32_t number = 0;
  for (const std::string_view line : SplitLines(text)) {
    ++number;
    const std::vector<std::string_view> words = SplitWords(Trim(line.substr(0, line.find('#'))));
    if (words.size() > kBoxWords && reading.yolo.empty() && std::ranges::all_of(words, IsNumber)) {
      throw UnusableSourceError(fmt::format(
          "{0}: line {1}: its {2} numbers could be an outline, a box with key points, or a box with a confidence. Say "
          "which, with {3} polygon, {3} pose or {3} prediction",
          Printable(path), number, words.size(), internal::Option("yolo")));
    }
    if (!words.empty()) boxes.push_back(ParseYoloLine(words, reading.yolo, number));
  }
  return boxes;
} catch (const UnusableSourceError&) {
  throw;
} catch (const Error& error) {
  throw CorruptDataError(error.what());
}

std::string EncodeYolo(std::span<const LabelledBox> boxes, Size size) {
  std::string text;
  for (const LabelledBox& box : boxes) {
    const double width = double{box.right} - box.left;
    const double height = double{box.bottom} - box.top;
    text += fmt::format("{} {:.7g} {:.7g} {:.7g} {:.7g}\n", box.label, (box.left + width / 2) / size.width,
                        (box.top + height / 2) / size.height, width / size.width, height / size.height);
  }
  return text;
}

}  // namespace seekless::converter
