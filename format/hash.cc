#include "format/hash.h"

#include <xxhash.h>
#ifdef SEEKLESS_XXHASH_DISPATCHES
// Debian's build can choose AVX2 or AVX-512 at run time. A conda environment may load its own in that one's place,
// which lacks these functions.
#define XXH_DISPATCH_DISABLE_REPLACE
#include <xxh_x86dispatch.h>
#pragma weak XXH3_64bits_withSeed_dispatch
#pragma weak XXH3_128bits_dispatch
#pragma weak XXH3_128bits_update_dispatch
#define SEEKLESS_FASTEST(function) (function##_dispatch != nullptr ? function##_dispatch : (function))
#else
#define SEEKLESS_FASTEST(function) function
#endif

#include <new>

#include "seekless/internal/hex.h"

namespace seekless::format {
namespace {

Digest Canonical(XXH128_hash_t hash) {
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, hash);
  return {std::to_array(canonical.digest)};
}

}  // namespace

std::optional<Digest> Digest::FromHex(std::string_view hex) {
  Digest digest;
  const std::optional<std::string> parsed = internal::ParseHex(hex);
  if (!parsed || parsed->size() != digest.bytes.size()) return std::nullopt;
  std::memcpy(digest.bytes.data(), parsed->data(), digest.bytes.size());
  return digest;
}

std::string Digest::Hex() const { return internal::ToHex(AsText(bytes)); }

uint64_t Checksum(Bytes bytes, uint64_t seed) {
  return SEEKLESS_FASTEST(XXH3_64bits_withSeed)(bytes.data(), bytes.size(), seed);
}

Digest DigestOf(Bytes bytes) { return Canonical(SEEKLESS_FASTEST(XXH3_128bits)(bytes.data(), bytes.size())); }

Digester::Digester() : state_(XXH3_createState(), [](XXH3_state_t* state) { XXH3_freeState(state); }) {
  if (!state_) throw std::bad_alloc();
  XXH3_128bits_reset(state_.get());
}

void Digester::Update(Bytes bytes) { SEEKLESS_FASTEST(XXH3_128bits_update)(state_.get(), bytes.data(), bytes.size()); }

Digest Digester::Finish() const { return Canonical(XXH3_128bits_digest(state_.get())); }

}  // namespace seekless::format
