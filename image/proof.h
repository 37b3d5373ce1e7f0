#pragma once

namespace seekless::image {

// When a JPEG's entry points are proved by decoding it both ways. The result is the same.
enum class Proof { kWhereInDoubt, kAlways };

}  // namespace seekless::image
