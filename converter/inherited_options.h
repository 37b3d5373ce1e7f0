// Options that follow from a pack: one that is appended to, or those that are the sources.
#pragma once

#include "converter/notice.h"
#include "converter/source/source.h"
#include "format/manifest.h"
#include "seekless/convert.h"

namespace seekless::converter {

// Gives the options that an append leaves unset the pack's values. Throws UsageError for one that would store the new
// images otherwise than the old. `has_files` is whether any source is a folder or an archive.
void ContinueOptions(const format::Description& pack, bool has_files, ConvertOptions& options);

// Where all sources are packs that were made alike, the new pack says so too, so that appends and repairs treat their
// files alike.
void InheritPacking(const Sources& sources, format::Packing& packing);

// Throws UsageError if a source's upright images would lie sideways again. Tells of those that cannot be turned.
void CheckTurning(const Sources& sources, const format::Packing& packing, const Notice& notice);

}  // namespace seekless::converter
