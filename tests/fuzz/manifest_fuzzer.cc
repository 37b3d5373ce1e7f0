// manifest.json, and the description in a shard's head. What parses must survive a round trip.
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

}  // namespace

std::vector<Buffer> Seeds() {
  const format::Manifest manifest = SeedPack().manifest;
  format::Description grown = manifest.description;
  grown.appends = {{grown.shard_count++, grown.id_count, 0, std::vector<uint32_t>(grown.fields.size())}};
  return {ToBuffer(format::EncodeManifest(manifest)), ToBuffer(format::EncodeDescription(manifest.description)),
          ToBuffer(format::EncodeDescription(grown))};
}

void Fuzz(Bytes input) {
  RoundTrip(ResealManifest(input), format::ParseManifest, format::EncodeManifest);
  RoundTrip(format::AsText(input), format::ParseDescription, format::EncodeDescription);
}

}  // namespace seekless::fuzz
