// manifest.json, and the description in a shard's head. What parses must survive a round trip.
#include <utility>

#include "format/limits.h"
#include "tests/fuzz/forgery.h"

namespace seekless::fuzz {
namespace {

template <typename Parse, typename Encode>
void RoundTrip(std::string_view text, Parse parse, Encode encode) {
  decltype(parse(text)) parsed;
  try {
    parsed = parse(text);
  } catch (const CorruptDataError&) {
    return;
  } catch (const format::UnsupportedError&) {
    return;
  }
  Require(parse(encode(parsed)) == parsed, "it parses to the same value after encoding");
}

// No manifest is written with a list of its holes any more, so only their count survives.
format::Manifest ParseAndCountHoles(std::string_view text) {
  format::Manifest manifest = format::ParseManifest(text);
  manifest.indexed_holes += std::exchange(manifest.holes, {}).size();
  return manifest;
}

// As the releases up to 0.2.0 wrote it.
std::string WithListedHoles(std::string text) {
  const auto replace = [&](std::string_view from, std::string_view to) {
    text.replace(text.find(from), from.size(), to);
  };
  replace(R"("indexed_holes")", "");
  replace(R"("indexed_holes": 2)", R"("left_out": [{"id": 1, "label": 0, "path": "a/1.jpg", "cause": "it is empty"},
    {"id": 4, "label": null, "path": "", "cause": "", "lost": {"offset": 900, "bytes": 60, "checksum": 31}}])");
  return text;
}

}  // namespace

std::vector<Buffer> Seeds() {
  const format::Manifest manifest = SeedPack().manifest;
  format::Description grown = manifest.description;
  grown.appends = {{grown.shard_count++, grown.id_count, 0, std::vector<uint32_t>(grown.fields.size())}};
  return {ToBuffer(format::EncodeManifest(manifest)), ToBuffer(format::EncodeDescription(manifest.description)),
          ToBuffer(format::EncodeDescription(grown)), ToBuffer(WithListedHoles(format::EncodeManifest(manifest)))};
}

void Fuzz(Bytes input) {
  RoundTrip(ResealManifest(input), ParseAndCountHoles, format::EncodeManifest);
  RoundTrip(format::AsText(input), format::ParseDescription, format::EncodeDescription);
}

}  // namespace seekless::fuzz
