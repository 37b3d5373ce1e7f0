// From where a pack is, to its volume and its index.
#pragma once

#include <memory>

#include "format/index.h"
#include "seekless/pack.h"

namespace seekless::format {

// Throws UsageError for a URL that cannot work. It sends no request.
std::shared_ptr<const system::Volume> VolumeAtUrl(const Path& url);

// `location` is a folder or a URL.
std::shared_ptr<const Index> OpenIndex(const Path& location, const PackOptions& options = {});
std::shared_ptr<const Index> OpenIndex(std::shared_ptr<const Store> store, const PackOptions& options);

}  // namespace seekless::format
