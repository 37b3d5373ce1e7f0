// XXH3 checksums.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "format/bytes.h"

struct XXH3_state_s;

namespace seekless::format {

// An XXH3-128 value, most significant byte first, as `xxhsum -H2` prints it.
struct Digest {
  std::array<uint8_t, 16> bytes{};

  static std::optional<Digest> FromHex(std::string_view hex);
  std::string Hex() const;
  // Seeds the checksums that tie records and blocks to their pack.
  uint64_t Seed() const { return ByteReader(bytes).Get<uint64_t>(); }

  friend bool operator==(const Digest&, const Digest&) = default;
};

uint64_t Checksum(Bytes bytes, uint64_t seed = 0);

Digest DigestOf(Bytes bytes);

// DigestOf, for bytes that come in pieces.
class Digester {
 public:
  Digester();

  void Update(Bytes bytes);
  Digest Finish() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

}  // namespace seekless::format
