#pragma once

#include <memory>

#include "seekless/store.h"
#include "system/remote/url.h"

namespace seekless::system {

// A pack on a web server or in S3. Its reads outlast faults by themselves, and throw PersistentError once they give up.
// Throws Error where there is no libcurl.
std::shared_ptr<const seekless::Store> MakeHttpStore(const Url& pack);

}  // namespace seekless::system
