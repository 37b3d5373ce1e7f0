// Undoes the filters that a PNG applies to each row before it is compressed.
#pragma once

#include <cstddef>
#include <cstdint>

namespace seekless::image {

// UnfilterPngRow may read and write this far beyond the bytes that it is asked for.
inline constexpr size_t kUnfilterSlackBytes = 4;

// Restores the first `bytes` of a row whose pixels take 1 to 4 bytes. `filtered` begins with the number of its filter,
// and `above` is the restored row before it, or zeros. Returns false if there is no filter of that number.
bool UnfilterPngRow(const uint8_t* filtered, const uint8_t* above, size_t pixel_bytes, size_t bytes, uint8_t* out);

}  // namespace seekless::image
