// The part of a listing that comes from packs and from a caller's samples, which keep their order and their paths.
#pragma once

#include <span>
#include <vector>

#include "converter/source/listing.h"

namespace seekless::converter {

// The most classes that are made up from label numbers alone.
inline constexpr int64_t kMaxUnnamedClasses = 1'000'000;

// "0", "1" and so on.
std::vector<std::string> NumberedClasses(int64_t count);

// Notes the source and its classes in the listing, and adds its `files`, which are by key, to `samples`. Throws Error
// if a source without classes has both names and numbers.
void AddWholeSamples(std::span<const SourceFile> files, const SampleTraits& traits, Listing& listing,
                     std::vector<ListedImage>& samples);

// An image whose path an earlier source has too is renamed, as among folders.
void PutWholeSamplesFirst(std::vector<ListedImage> samples, Listing& listing);

}  // namespace seekless::converter
