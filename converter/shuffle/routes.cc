#include "converter/shuffle/routes.h"

#include <algorithm>

namespace seekless::converter {

Routes::Routes(const Listing& listing, const ShardAssignment& assignment, Treatment of_images) {
  for (const ListedImage& image : listing.images) {
    if (!image.problem.empty()) continue;
    const uint32_t shard = assignment.ShardOf(image.key, image.name_hash).value_or(0);
    source_bytes_ += SourceBytes(image);
    routes_.push_back({image.key, shard, of_images});
    for (const std::optional<FieldFile>& file : image.field_files) {
      if (file) routes_.push_back({file->key, shard, Treatment::kFieldFile});
    }
  }
  std::ranges::sort(routes_, {}, &Route::key);
}

const Route* Routes::Find(FileKey key) const {
  const auto found = std::ranges::lower_bound(routes_, key, {}, &Route::key);
  return found != routes_.end() && found->key == key ? &*found : nullptr;
}

}  // namespace seekless::converter
