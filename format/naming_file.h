#pragma once

#include "format/limits.h"
#include "seekless/error.h"
#include "seekless/text.h"
#include "system/file.h"

namespace seekless::format {

// Runs a parser of the manifest or the index, whose errors give the cause alone, and adds the file and the remedy.
template <typename Parse>
auto NamingFile(const Path& path, Parse parse) {
  try {
    return parse();
  } catch (const CorruptDataError& error) {
    throw CorruptDataError(Printable(path.native()) + ": " + error.what() +
                           ". verify-shards --repair rebuilds a pack's manifest and index from its shards");
  } catch (const UnsupportedError& error) {
    throw UnsupportedError(Printable(path.native()), error);
  }
}

}  // namespace seekless::format
