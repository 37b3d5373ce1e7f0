#include "image/reduction.h"

#include "image/codecs/orientation.h"
#include "image/jpeg/frame.h"

namespace seekless::image {

int ChooseReduction(const Resampling& resampling, double gap) {
  // Reducing averages pixels, which the nearest filter must not.
  if (resampling.filter == Interpolation::kNearest) return 1;
  const auto leaves_gap = [&](int reduction) {
    return resampling.source.width() >= gap * reduction * resampling.scaled.width &&
           resampling.source.height() >= gap * reduction * resampling.scaled.height;
  };
  int reduction = kBlockSide;
  while (reduction > 1 && !leaves_gap(reduction)) reduction /= 2;
  return reduction;
}

Resampling ReducedResampling(Resampling resampling, int reduction, Size size, int orientation) {
  // Along a mirrored axis, the square that the image fills only in part comes first.
  const Turn turn = TurnOf(orientation);
  const Size reduced = ReducedSize(size, reduction);
  const int shift_x = turn.mirrors_x ? reduced.width * reduction - size.width : 0;
  const int shift_y = turn.mirrors_y ? reduced.height * reduction - size.height : 0;
  const Box& source = resampling.source;
  const Box box{source.left + shift_x, source.top + shift_y, source.right + shift_x, source.bottom + shift_y};

  const Box cells = CellsUnder(box, {reduction, reduction});
  const double scale = 1.0 / reduction;
  resampling.source = cells;
  resampling.across = {box.left * scale - cells.left, cells.right - box.right * scale};
  resampling.down = {box.top * scale - cells.top, cells.bottom - box.bottom * scale};
  return resampling;
}

}  // namespace seekless::image
