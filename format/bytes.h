// Little-endian integers in byte strings.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "seekless/error.h"

namespace seekless::format {

static_assert(std::endian::native == std::endian::little);

using Bytes = std::span<const uint8_t>;

inline Bytes AsBytes(std::string_view text) { return {reinterpret_cast<const uint8_t*>(text.data()), text.size()}; }
inline std::string_view AsText(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

inline void PutBytes(std::vector<uint8_t>& out, Bytes bytes) { out.insert(out.end(), bytes.begin(), bytes.end()); }

template <typename T>
void Put(std::vector<uint8_t>& out, std::type_identity_t<T> value) {
  out.resize(out.size() + sizeof value);
  std::memcpy(out.data() + out.size() - sizeof value, &value, sizeof value);
}

// Takes values from the front of untrusted bytes. Throws CorruptDataError where they run out.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes) : rest_(bytes) {}

  Bytes Take(uint64_t count) {
    if (count > rest_.size()) throw CorruptDataError("a length reaches past the end of the data");
    const Bytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  template <typename T>
  T Get() {
    T value;
    std::memcpy(&value, Take(sizeof value).data(), sizeof value);
    return value;
  }

  // Splits off an array of `count` values.
  template <typename T>
  ByteReader Column(uint32_t count) {
    return ByteReader(Take(uint64_t{count} * sizeof(T)));
  }

  bool empty() const { return rest_.empty(); }

 private:
  Bytes rest_;
};

}  // namespace seekless::format
