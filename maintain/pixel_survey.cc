// SurveyPixels: the bands and types of a pack's images.
#include <algorithm>

#include "format/index.h"
#include "format/open.h"
#include "image/band_decoder.h"
#include "seekless/verify.h"

namespace seekless {
namespace {

constexpr uint64_t kMostSurveyedRecords = 100;
constexpr uint64_t kMostSurveyedBytes = 256 << 20;
constexpr int kMostSurveyFailures = 3;  // so that a missing shard or a dead server is not asked a hundred times

void CountInSurvey(const image::BandInfo& bands, PixelSurvey& survey) {
  const PixelType type = bands.obstacle.empty() ? bands.type : PixelType();
  auto kind = std::ranges::find_if(survey.kinds, [&](const PixelSurvey::Kind& each) {
    return each.type == type && each.obstacle == bands.obstacle && each.is_deep == bands.is_deep;
  });
  if (kind == survey.kinds.end()) kind = survey.kinds.insert(kind, {type, std::string(bands.obstacle), bands.is_deep});
  ++kind->samples;
  ++survey.examined;
}

}  // namespace

PixelSurvey SurveyPixels(const std::filesystem::path& pack) {
  const std::shared_ptr<const format::Index> index = format::OpenIndex(pack);
  std::vector<uint32_t> positions;
  uint64_t bytes = 0;
  for (uint32_t shard = 0, position = 0; shard < index->manifest().shards.size(); ++shard) {
    for (const format::Details& details : index->ReadDetails(shard)) {
      if (details.codec != Codec::kJpeg) {
        positions.push_back(position);
        bytes += index->record_bytes()[position];
      }
      ++position;
    }
  }
  PixelSurvey survey{.candidates = positions.size()};
  if (positions.empty()) return survey;

  const uint64_t count = std::clamp<uint64_t>(kMostSurveyedBytes / (bytes / positions.size() + 1), 1,
                                              std::min<uint64_t>(kMostSurveyedRecords, positions.size()));
  std::vector<uint8_t> buffer;
  std::vector<uint8_t> scratch;
  int failures = 0;
  for (uint64_t i = 0; i < count && failures < kMostSurveyFailures; ++i) {
    try {
      const format::Record record = index->ReadRecord(positions[i * positions.size() / count], buffer);
      CountInSurvey(image::BandsOf({.codec = record.codec, .data = record.File(scratch)}), survey);
    } catch (const Error&) {
      ++failures;
    }
  }
  std::ranges::stable_sort(survey.kinds, std::greater(), &PixelSurvey::Kind::samples);
  return survey;
}

}  // namespace seekless
