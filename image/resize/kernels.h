// The two passes of a resize, a row at a time, with Pillow's arithmetic. column_plan.h describes the row between them.
#pragma once

#include <cstdint>
#include <span>

#include "image/planes.h"
#include "image/resize/column_plan.h"

namespace seekless::image {

// Resizes row `y` of `in`, which lives in a PlaneBuffer. Writes plan.octets octets for each plane.
void FilterAcross(const ColumnPlan& plan, const Planes& in, int y, Octet* out);

// Writes row `y` of `out` as the weighted sum of `rows`, which FilterAcross wrote.
void FilterDown(std::span<const Octet* const> rows, const int32_t* weights, const Planes& out, int y);

// Whether the chosen instruction set has what DotFilter needs.
bool HasDotProducts();

// Copies `in`, mirrored if `flip`, to planes of the same size.
void CopyPlanes(const Planes& in, bool flip, const Planes& out);

}  // namespace seekless::image
